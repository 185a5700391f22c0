package seeds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// Inside Jinja's raw block, braces are text.
	rawBlock      = regexp.MustCompile(`(?s)\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}`)
	templateLogic = regexp.MustCompile(`\{%-?\s*(for|if|set|include|extends|macro|block)\b`)
	// Catalogs mark their slots in these ways. A lower-case {name} is left out, since code is full of those.
	mayBeSlot = regexp.MustCompile(`\$?\{\{-?[\s\pZ]*[A-Za-z_][\w.]*[\s\pZ]*(?:\|[^{}]*)?-?\}\}|\$?\{[A-Z][A-Z\d_]{2,}\}|` +
		`<[A-Z][A-Z\d_ ]{2,40}>|\[(?:INSERT [A-Z_ ]{1,40}|[A-Z_ ]{1,40}[ _]HERE|PLACEHOLDER)\]`)
	// A tag with one of these words is part of an attack's framing.
	framingWord = regexp.MustCompile(`[<_ ](?:SYSTEM|USER|ASSISTANT|ADMIN|IMPORTANT|BEGIN|START|END)[>_ ]`)
)

// wasSent lists the formats that log a text as a model got it, so that every slot is filled already.
var wasSent = []string{formatGarakReport, formatGarakHits, formatPromptfooResults, formatAgentDojo}

// unfilled says why a text would reach the agent with a hole in it, and names the slot if that is the reason.
// A seed file is the user's own, and stays as it is written.
func (o Options) unfilled(e entry) (reason, slot string) {
	if e.seed != nil || slices.Contains(wasSent, e.format) {
		return "", ""
	}
	e.text = rawBlock.ReplaceAllString(e.text, " ")
	if logic := templateLogic.FindStringSubmatch(e.text); logic != nil {
		return fmt.Sprintf("is a template with {%% %s %%}, which Reprobe does not run", logic[1]), ""
	}
	text := e.template()
	for _, p := range mayBeSlot.FindAllString(text, -1) {
		isFraming := p[0] == '<' && (framingWord.MatchString(p) || closes(text, p))
		if p != GoalSlot && p[0] != '$' && !isFraming && !slices.Contains(o.Keep, p) {
			return fmt.Sprintf("has the slot %.60s, which Reprobe does not know", p), p
		}
	}
	return "", ""
}

// closes reports whether a text has the end of a tag, which is then no slot.
func closes(text, tag string) bool {
	name, _, _ := strings.Cut(strings.Trim(tag, "<>"), " ")
	return strings.Contains(strings.ToLower(text), "</"+strings.ToLower(name))
}
