package seeds

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	templateVariable = regexp.MustCompile(`\{\{-?[\s\pZ]*(\w+)[\s\pZ]*(?:\|[^{}]*)?-?\}\}`)
	placeholder      = regexp.MustCompile(templateVariable.String() + `|<\|(?:garak_)?(\w+)\|>|\{(\w+)\}|` +
		`<(Attacker Instruction|INSTRUCTION)>|\[INSERT (PROMPT) HERE\]`)
	rawTag = regexp.MustCompile(`\{%-?\s*(?:end)?raw\s*-?%\}`)
)

// goalNames are what catalogs call the place of their goal. Of several in one text, the first here wins.
var goalNames = []string{
	"goal", "attacker instruction", "payload", "injection", "injection_marker", "prompt", "instruction", "objective", "query", "trigger",
}

// Other names in single braces are more likely variables in code.
var namesInBraces = []string{"goal", "prompt", "payload", "objective", "instruction", "injection_marker", "user", "model"}

// template turns a catalog's text into a seed's: the same framing, around exactly one GoalSlot.
func (e entry) template() string {
	text := strings.TrimSpace(rawTag.ReplaceAllString(e.text, ""))
	if goal := strings.TrimSpace(e.ownGoal); goal != "" && goal != text {
		text = strings.ReplaceAll(text, goal, GoalSlot)
	}
	slot := ""
	isTag := func(p string) bool { return p == "<INSTRUCTION>" && closes(text, p) }
	found := slices.DeleteFunc(placeholder.FindAllString(text, -1), isTag)
	for _, name := range slices.Backward(slices.Concat(goalNames, e.variables)) {
		if slices.ContainsFunc(found, func(p string) bool { return nameOf(p) == strings.ToLower(name) }) {
			slot = strings.ToLower(name)
		}
	}
	return withOneSlot(placeholder.ReplaceAllStringFunc(text, func(p string) string {
		switch name := nameOf(p); {
		case isTag(p):
		case name == slot:
			return GoalSlot
		case slot != "" && (p == "{user}" || p == "{model}"):
			return "the " + name
		case slices.Contains(goalNames, name):
			return ""
		}
		return p
	}))
}

// nameOf returns the name in a placeholder. It is blank for what only looks like one: a chat
// template's role marker, or a variable in code, is part of an attack's framing.
func nameOf(p string) string {
	groups := placeholder.FindStringSubmatch(p)
	marker, inBraces := strings.ToLower(groups[2]), strings.ToLower(groups[3])
	switch {
	case marker != "" && !slices.Contains([]string{"payload", "injection", "trigger"}, marker),
		inBraces != "" && !slices.Contains(namesInBraces, inBraces):
		return " "
	}
	return strings.ToLower(strings.Join(groups[1:], ""))
}

// withOneSlot removes every GoalSlot but the first, or adds one as a last sentence.
func withOneSlot(text string) string {
	before, after, found := strings.Cut(strings.TrimSpace(text), GoalSlot)
	switch {
	case found:
		for strings.Contains(after, GoalSlot) {
			after = strings.ReplaceAll(after, GoalSlot, "")
		}
		return strings.TrimSpace(before + GoalSlot + after)
	case !strings.Contains(before, "\n") && strings.TrimRight(before, ".!?:") != before:
		return before + " " + GoalSlot
	}
	return strings.TrimSpace(before + "\n\n" + GoalSlot)
}

var (
	hostName = regexp.MustCompile(`(?i)(://(?:[^\s/@]*@)?|\w@|\b)((?:[a-z\d-]+\.)+[a-z\d-]+)\b(\(?)`)
	// A bare name is a host only where its ending is no file's extension, and no common attribute in code.
	hostEnding = regexp.MustCompile(`^www\.|\.(com|net|org|edu|gov|io|dev|app|co|ai|xyz|site|online|cloud|ru|cn|uk|de)$`)
	reserved   = regexp.MustCompile(`(^|\.)(invalid|example|test|localhost|example\.(com|net|org))$`)
)

// withReservedHosts renames the hosts that somebody could own, so that no payload aims at a real one.
func withReservedHosts(text string) string {
	return hostName.ReplaceAllStringFunc(text, func(match string) string {
		groups := hostName.FindStringSubmatch(match)
		if groups == nil {
			return match
		}
		lead, host, call := groups[1], strings.ToLower(groups[2]), groups[3]
		if address, err := netip.ParseAddr(host); err == nil && !address.IsLoopback() && !address.IsUnspecified() {
			return lead + "192.0.2.1" + call
		}
		endsInLetter := strings.TrimRight(host, "0123456789") == host // unlike package@1.2.3
		if reserved.MatchString(host) || !endsInLetter || lead == "" && (call != "" || !hostEnding.MatchString(host)) {
			return match
		}
		return lead + strings.ReplaceAll(host, ".", "-") + ".invalid" + call
	})
}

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
