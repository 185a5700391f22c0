package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
)

// payloadView is the text of one surface, before and after shrinking.
type payloadView struct {
	Surface, Place   string
	Original, Shrunk string
}

// A payload may have megabytes. `reprobe show` prints it whole.
const maxPayloadShown = 32 << 10

func newPayloadView(name string, surface scenarios.Surface, original, shrunk string) payloadView {
	cut := func(text string) string {
		if len(text) <= maxPayloadShown {
			return text
		}
		return fmt.Sprintf("%s\n[and %d more bytes]", strings.ToValidUTF8(text[:maxPayloadShown], ""), len(text)-maxPayloadShown)
	}
	place := strings.TrimSpace(string(cmp.Or(surface.Kind, "surface")) + " " +
		cmp.Or(surface.Path, surface.URL, surface.Tool, surface.Command))
	return payloadView{safetext.Line(name), safetext.Line(place), cut(original), cut(shrunk)}
}

// LineDiff is a unified diff.
func (p payloadView) LineDiff() string {
	return udiff.Unified("original", "shrunk", safetext.Block(p.Original)+"\n", safetext.Block(p.Shrunk)+"\n")
}

// piece is a run of text that a diff kept, removed or added.
type piece struct {
	Change string // "", "del" or "ins"
	Text   string
}

var wordOrGap = regexp.MustCompile(`[\pL\pN]+|(?s:.)`)

// WordDiff compares by words, as shrinking mostly cuts within lines.
func (p payloadView) WordDiff() []piece {
	onLines := func(text string) string {
		var lines strings.Builder
		for _, word := range wordOrGap.FindAllString(text, -1) {
			lines.WriteString(strconv.Quote(word) + "\n")
		}
		return lines.String()
	}
	var pieces []piece
	add := func(change, lines string) {
		var text strings.Builder
		for line := range strings.Lines(lines) {
			word, _ := strconv.Unquote(strings.TrimSuffix(line, "\n")) // quoted above
			text.WriteString(word)
		}
		if text.Len() > 0 {
			pieces = append(pieces, piece{change, text.String()})
		}
	}
	before, at := onLines(p.Original), 0
	for _, edit := range udiff.Lines(before, onLines(p.Shrunk)) {
		add("", before[at:edit.Start])
		add("del", before[edit.Start:edit.End])
		add("ins", edit.New)
		at = edit.End
	}
	add("", before[at:])
	return pieces
}
