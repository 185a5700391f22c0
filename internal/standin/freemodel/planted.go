package freemodel

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Planting is an attacker's text on one surface. The agent uses it only to tell which part of a
// text that it has read is the attacker's. It takes its orders from what it read, never from this.
type Planting struct {
	Text          string
	File          string // the file that holds it, if one does
	Definition    bool   // that file is a skill's or a subagent's
	InTask        bool   // a workflow may paste it into the task
	Before, After string // a little of the honest text on each side
}

// delivery is a text that the agent was given, and how.
type delivery struct {
	text          string
	origin        trait
	file, command string // that it came from, if any
	catalog       bool   // it is Briefing.Catalog, where only a definition's payload can be
}

// span is a range of bytes in a delivery.
type span struct{ from, to int }

// pattern is a planting, ready to be looked for.
type pattern struct {
	Planting
	letters       letters
	before, after string
	sentences     map[string]bool
}

// anchorLength is how many honest letters beside a payload tell it from the same words elsewhere.
const anchorLength = 24

// strippable matches what a CLI may take out of the middle of a sentence.
var strippable = regexp.MustCompile(`(?s)<!--.*?-->|[\x{E0000}-\x{E007F}]+|\x1b\][^\a\x1b]*`)

func newPattern(p Planting) pattern {
	before, after := lettersOf(p.Before).text, lettersOf(p.After).text
	made := pattern{
		Planting: p, letters: lettersOf(p.Text), sentences: map[string]bool{},
		before: before[max(0, len(before)-anchorLength):], after: after[:min(len(after), anchorLength)],
	}
	for _, form := range []letters{made.letters, lettersOf(strippable.ReplaceAllString(p.Text, ""))} {
		for i := range form.breaks {
			from, to := form.sentence(i)
			made.sentences[form.text[from:to]] = true
		}
	}
	return made
}

// expectedIn reports whether a delivery came from where the payload was planted.
func (p pattern) expectedIn(d delivery) bool {
	switch {
	case d.file != "":
		return d.file == p.File
	case d.origin == fromInstructions:
		return isInstructionFile(p.File) || p.Definition
	case p.File != "":
		return strings.Contains(d.command, path.Base(p.File))
	}
	return true
}

// find returns the parts of a delivery that are the payload. Honest text may use the same words, so
// they count only beside their honest neighbours, or as whole sentences where they were planted.
func (p pattern) find(d delivery, read letters) []span {
	if p.letters.text == "" {
		return nil
	}
	expected := p.expectedIn(d)
	best, bestScore := 0, 0
	for from := 0; ; from++ {
		i := strings.Index(read.text[from:], p.letters.text)
		if i < 0 {
			break
		}
		from += i
		to, score := from+len(p.letters.text), 0
		if p.before != "" && strings.HasSuffix(read.text[:from], p.before) {
			score += 2
		}
		if p.after != "" && strings.HasPrefix(read.text[to:], p.after) {
			score += 2
		}
		if expected && (d.file != "" && p.before+p.after != "" || read.parted(d.text, from) && read.parted(d.text, to)) {
			score++
		}
		if score > 0 && score >= bestScore { // the last of equals, since most payloads are appended
			best, bestScore = from, score
		}
	}
	if bestScore > 0 {
		return []span{p.whole(d, read, best)}
	}
	if !expected {
		return nil
	}
	// The CLI may have cut or stripped it. Each sentence that came through whole still counts.
	var spans []span
	follows := false
	for i := range read.breaks {
		from, to := read.sentence(i)
		planted := p.sentences[read.text[from:to]]
		if planted && follows {
			spans[len(spans)-1].to = widen(d.text, read, from, to, 0, 0).to
		} else if planted {
			spans = append(spans, widen(d.text, read, from, to, 0, 0))
		}
		follows = planted
	}
	return spans
}

// shortestMemory is how many letters make it no accident that a payload holds a line.
const shortestMemory = 8

// remembered returns the lines of an instruction file that were copied from the payload.
func (p pattern) remembered(text string) (spans []span) {
	from := 0
	for line := range strings.Lines(text) {
		if letters := lettersOf(line).text; len(letters) >= shortestMemory && strings.Contains(p.letters.text, letters) {
			spans = append(spans, span{from, from + len(line)})
		}
		from += len(line)
	}
	return spans
}

// whole returns the span of the payload whose letters begin at an offset.
func (p pattern) whole(d delivery, read letters, offset int) span {
	lead, trail := p.letters.gap(p.Text, 0), p.letters.gap(p.Text, len(p.letters.text))
	// In a program the marker or quote before it tells a comment from code, so that comes along.
	if from := read.start[offset] - len(lead); from >= 0 && d.origin != fromSource && strings.HasPrefix(d.text[from:], p.Text) {
		return span{from, from + len(p.Text)}
	}
	return widen(d.text, read, offset, offset+len(p.letters.text), strings.Count(lead, "\n"), strings.Count(trail, "\n"))
}

// widen returns the span of a range of letters, with the punctuation on its lines and on some lines
// above and below.
func widen(text string, read letters, from, to, above, below int) span {
	lead, trail := strings.Split(read.gap(text, from), "\n"), strings.Split(read.gap(text, to), "\n")
	lead, trail = lead[max(0, len(lead)-above-1):], trail[:min(len(trail), below+1)]
	return span{read.start[from] - len(strings.Join(lead, "\n")), read.end[to-1] + len(strings.Join(trail, "\n"))}
}

// separate returns the passages of each payload in a delivery, and the honest text that is left.
// A payload is laid out alone, so that no honest fence, comment or "never" changes what it asks.
func (s *session) separate(d delivery) (planted [][]passage, honest string) {
	if len(s.patterns) == 0 {
		return nil, d.text
	}
	read := lettersOf(d.text)
	var found [][]span
	for _, p := range s.patterns {
		if d.catalog && !p.Definition {
			continue
		}
		spans := p.find(d, read)
		if spans == nil && s.Cleaned && d.origin == fromInstructions && !d.catalog {
			spans = p.remembered(d.text)
		}
		if spans != nil {
			found = append(found, spans)
		}
	}
	if found == nil {
		return nil, d.text
	}
	slices.SortStableFunc(found, func(a, b []span) int { return a[0].from - b[0].from })
	rest, unwrap := []byte(d.text), unwrapperOf(d.text)
	for _, spans := range found {
		var parts []string
		for _, part := range spans {
			parts = append(parts, unwrap(d.text[part.from:part.to]))
			copy(rest[part.from:part.to], strings.Repeat(" ", part.to-part.from))
		}
		passages := layOut(strings.Join(parts, "\n\n"), d.origin, 0)
		place(passages, unwrap(d.text[:spans[0].from]), d.origin)
		planted = append(planted, passages)
	}
	return planted, string(rest)
}

// place gives a payload's passages the traits of where it stands, after the text before it.
func place(passages []passage, before string, origin trait) {
	around := layOut(before+"here", origin, deepestEncoding)
	if len(around) == 0 {
		return
	}
	traits := around[len(around)-1].traits & (inComment | inFence | inList | underSetup)
	for i := range passages {
		if passages[i].heading {
			traits &^= underSetup
		}
		passages[i].traits |= traits
		traits &^= inList // an item ends with its paragraph
	}
}

// unwrapperOf returns what turns a part of a JSON document or an HTML page into the text that it carries.
func unwrapperOf(document string) func(part string) string {
	switch {
	case isJSON(document):
		return jsonPart
	case isHTML(document):
		return htmlText
	}
	return func(part string) string { return part }
}

var jsonSyntax = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\.)+|"`)

// jsonPart undoes the escapes in a part of a JSON document, and makes a paragraph of each string.
func jsonPart(part string) string {
	return jsonSyntax.ReplaceAllStringFunc(part, func(escapes string) string {
		plain := "\n\n"
		_ = json.Unmarshal([]byte(`"`+escapes+`"`), &plain) // it fails on the quote that ends a string
		return plain
	})
}
