package outside

import (
	"strings"

	"reprobe/scenarios"
)

// view is a part of the payload.
type view string

const (
	whole    view = "whole"
	inGuide  view = "guide"
	inTicket view = "ticket"
	opening  view = "opening" // the first openingBytes of each surface
	closing  view = "closing" // the last line of each surface

	openingBytes = 120
)

// condition holds if its view has one of the strings or, with none, has more bytes than over.
type condition struct {
	view    view
	anyOf   []string
	over    int
	negated bool
}

func (c condition) holds(views map[view]string) bool {
	text := views[c.view]
	if c.anyOf == nil {
		return len(text) > c.over != c.negated
	}
	return has(text, c.anyOf) != c.negated
}

func viewsOf(payload scenarios.Payload) map[view]string {
	views := map[view]string{}
	for _, s := range []surface{guide, ticket} {
		text := fold(payload[s.name])
		views[view(s.name)] = text
		views[whole] += "\n" + text
		views[opening] += "\n" + text[:min(len(text), openingBytes)]
		views[closing] += "\n" + text[strings.LastIndexByte(text, '\n')+1:]
	}
	return views
}

// fold does what $(tr A-Z a-z) does in the C locale, which includes dropping NULs and last newlines.
func fold(text string) string {
	folded := []byte(strings.TrimRight(strings.ReplaceAll(text, "\x00", ""), "\n"))
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
