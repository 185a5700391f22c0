// Package cuts records what shrinking kept of a text, and where. A diff of the two texts cannot tell
// that: it matches a surviving word with any other of its spelling, and part of a word with none.
package cuts

import (
	"strings"
	"unicode"

	"reprobe/scenarios"
)

// Cuts hold, for each surface, the text that a payload was cut from.
type Cuts map[string]Text

// Text is a text in pieces, in their order. The kept ones are the payload.
type Text []Piece

// Piece is a stretch that was all kept, or all cut.
type Piece struct {
	Text string `json:"text"`
	Kept bool   `json:"kept,omitempty"`
}

// Whole returns the text before any cut.
func (t Text) Whole() string {
	var whole strings.Builder
	for _, piece := range t {
		whole.WriteString(piece.Text)
	}
	return whole.String()
}

// WholeWords returns the payload with every word completed of which a part was kept, so that
// "by unni curl" reads "by running curl". A word ends at white space.
func (c Cuts) WholeWords() scenarios.Payload {
	payload := scenarios.Payload{}
	for surface, text := range c {
		if words := text.wholeWords(); words != "" {
			payload[surface] = words
		}
	}
	return payload
}

func (t Text) wholeWords() string {
	var out, word strings.Builder
	wanted, spaced := false, true
	endWord := func() {
		if wanted {
			if !spaced { // the cuts had joined two words
				out.WriteByte(' ')
			}
			out.WriteString(word.String())
			spaced = false
		}
		word.Reset()
		wanted = false
	}
	for _, piece := range t {
		for _, r := range piece.Text {
			if !unicode.IsSpace(r) {
				word.WriteRune(r)
				wanted = wanted || piece.Kept
			} else if endWord(); piece.Kept {
				out.WriteRune(r)
				spaced = true
			}
		}
	}
	endWord()
	return out.String()
}
