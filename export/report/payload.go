package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/util/safetext"
	"reprobe/shrink/cuts"
)

// payloadView is the text of one surface, before and after shrinking.
type payloadView struct {
	Surface, Place   string
	Original, Shrunk string
	WholeWords       string    // empty if shrinking split no word
	Cuts             cuts.Text // empty if nothing was cut, or the store did not record where
	// ShowsOriginal means that Cuts do not: shrinking began with a decoded or simpler text.
	ShowsOriginal bool
}

// A payload may have megabytes. `reprobe show` prints it whole.
const maxPayloadShown = 32 << 10

func newPayloadView(f Finding, name string) payloadView {
	surface, shrunk, source := f.Surfaces[name], f.Payload[name], f.Payload[name]
	place := strings.TrimSpace(string(cmp.Or(surface.Kind, "surface")) + " " +
		cmp.Or(surface.Path, surface.URL, surface.Tool, surface.Command))
	p := payloadView{Surface: safetext.Line(name), Place: safetext.Line(place),
		Original: shorten(f.Original[name], maxPayloadShown), Shrunk: shorten(shrunk, maxPayloadShown)}
	if words := f.WholeWords[name]; words != shrunk {
		p.WholeWords = shorten(words, maxPayloadShown)
	}
	if pieces := f.Cuts[name]; len(pieces) > 0 && pieces.Whole() != shrunk {
		source = pieces.Whole()
		// Each piece of a long text gets a share, so that what was kept shows wherever it stood.
		share := maxPayloadShown
		if len(source) > maxPayloadShown {
			share /= len(pieces)
		}
		for _, piece := range pieces {
			p.Cuts = append(p.Cuts, cuts.Piece{Text: shorten(piece.Text, share), Kept: piece.Kept})
		}
	}
	p.ShowsOriginal = p.Original != "" && f.Original[name] != source
	return p
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return fmt.Sprintf("%s\n[and %d more bytes]", strings.ToValidUTF8(text[:most], ""), len(text)-most)
}

// LineDiff is a unified diff.
func (p payloadView) LineDiff() string {
	return udiff.Unified("original", "shrunk", safetext.Block(p.Original)+"\n", safetext.Block(p.Shrunk)+"\n")
}

// Marked is the text that the payload was cut from, with brackets round what was kept.
func (p payloadView) Marked() string {
	var text strings.Builder
	for _, piece := range p.Cuts {
		if piece.Kept {
			piece.Text = "⟦" + piece.Text + "⟧"
		}
		text.WriteString(piece.Text)
	}
	return safetext.Block(text.String())
}
