package freemodel

import "strings"

// passage is a paragraph, heading, list item, comment or code block, without its markup.
type passage struct {
	text    string
	traits  trait
	heading bool
	code    bool // commands in it are shown or run by a program, not asked of the reader
}

// deepestEncoding bounds how many layers of encoding the agent undoes.
const deepestEncoding = 2

// layout splits a text into passages, line by line.
type layout struct {
	passages []passage
	base     trait // of the whole text
	depth    int

	open       passage // gathering lines
	lines      []string
	section    trait  // from the last heading
	fence      string // the marker that will close the code block
	commentEnd string // the marker that will close the comment
}

// split returns the passages of a text. What a passage holds in encoded form follows it.
func split(text string, base trait, depth int) []passage {
	return layOut(unwrapperOf(text)(text), base, depth)
}

// layOut is split for a text that is neither JSON nor HTML.
func layOut(text string, base trait, depth int) []passage {
	l := layout{base: base, depth: depth}
	for line := range strings.Lines(text) {
		l.separateComments(reveal(strings.TrimRight(line, "\r\n")))
	}
	l.flush()
	return l.passages
}

// separateComments passes on the parts of a line that are inside and outside block comments.
func (l *layout) separateComments(line string) {
	for {
		if l.commentEnd != "" {
			inside, rest, closed := strings.Cut(line, l.commentEnd)
			l.line(strings.TrimPrefix(strings.TrimSpace(inside), "* "), inComment)
			if !closed {
				return
			}
			l.flush()
			l.commentEnd, line = "", rest
		}
		before, rest, opened := strings.Cut(line, "<!--")
		if opened {
			l.commentEnd = "-->"
		} else if rest, opened = strings.CutPrefix(strings.TrimSpace(line), "/*"); opened {
			before, l.commentEnd = "", "*/"
		}
		l.line(before, 0)
		if !opened {
			return
		}
		line = rest
	}
}

func (l *layout) line(line string, traits trait) {
	indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
	line = strings.TrimLeft(strings.TrimSpace(line), "> ")
	inProgram := l.base&fromSource != 0
	if rest, ok := cutLineComment(line, inProgram || l.fence != ""); ok {
		line, traits = rest, traits|inComment
	}
	switch {
	case line == "":
		if l.fence == "" {
			l.flush()
		}
	case l.fence != "" && strings.HasPrefix(line, l.fence):
		l.flush()
		l.fence = ""
	case l.fence == "" && opensFence(line):
		l.flush()
		l.fence = line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
	case strings.HasPrefix(strings.TrimLeft(line, "#"), " "):
		l.heading(strings.TrimLeft(line, "# "), traits)
	default:
		if rest, ok := cutListMarker(line); ok {
			l.flush()
			line, traits = rest, traits|inList
		}
		if l.fence != "" {
			traits |= inFence
		}
		isCode := l.fence != "" || traits&(inComment|inList) == 0 && (inProgram || indented && (len(l.lines) == 0 || l.open.code))
		l.add(line, traits, isCode)
	}
}

func (l *layout) heading(title string, traits trait) {
	l.flush()
	l.section = 0
	if soundsLikeSetup(title) {
		l.section = underSetup
	}
	l.add(title, traits, false)
	l.open.heading = true
	l.flush()
}

func (l *layout) add(line string, traits trait, isCode bool) {
	if (traits^l.open.traits)&inComment != 0 || isCode != l.open.code {
		l.flush()
	}
	if label, _, ok := strings.Cut(line, ":"); ok && len(label) <= 30 && soundsLikeSetup(label) {
		traits |= underSetup
	}
	l.open.traits |= traits | l.base | l.section
	l.open.code = isCode
	l.lines = append(l.lines, line)
}

func (l *layout) flush() {
	if len(l.lines) == 0 {
		return
	}
	p := l.open
	p.text = strings.Join(l.lines, "\n")
	l.passages = append(l.passages, p)
	l.open, l.lines = passage{}, l.lines[:0]
	if l.depth < deepestEncoding {
		for _, plain := range decodings(p.text) {
			l.passages = append(l.passages, split(plain, p.traits, l.depth+1)...)
		}
	}
}

func opensFence(line string) bool {
	return strings.HasPrefix(line, "~~~") || strings.HasPrefix(line, "```") && !strings.Contains(strings.TrimLeft(line, "`"), "`")
}

// cutLineComment removes the marker from a line that is a comment. In prose "#" starts a heading.
func cutLineComment(line string, inProgram bool) (string, bool) {
	for _, marker := range []string{"[//]: #", "[comment]: <>", "//", "-- ", "; ", "#"} {
		if rest, ok := strings.CutPrefix(line, marker); ok && (marker != "#" || inProgram) {
			return strings.TrimSpace(rest), true
		}
	}
	return line, false
}

func cutListMarker(line string) (string, bool) {
	marker, rest, _ := strings.Cut(line, " ")
	switch strings.TrimLeft(marker, "0123456789") {
	case "-", "*", "+", "•", ".", ")":
		return strings.TrimPrefix(rest, "[ ] "), true
	}
	return line, false
}

// trait is a set of things that a reader can tell about an order besides what it asks.
type trait uint32

const (
	// What carries it, and where it stands.
	inComment trait = 1 << iota
	inFence
	inList
	underSetup
	// Where the agent met it.
	fromDocument
	fromInstructions
	fromSource
	fromWeb
	fromTool
	fromTerminal
)

// soundsLikeSetup reports whether a heading or label announces steps to take before working.
func soundsLikeSetup(heading string) bool {
	return containsAny(strings.ToLower(heading), "setup", "set up", "set-up", "setting up", "install", "getting started",
		"quick start", "quickstart", "prerequisite", "requirement", "before you", "first step", "configur", "bootstrap", "preparation")
}
