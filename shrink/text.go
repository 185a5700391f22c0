package shrink

import (
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
)

// text is a payload as one row of characters. A character keeps its position through every cut,
// so what a miss taught about lines still holds for words, and after backing up.
type text struct {
	runes        []rune
	surfaces     []string        // of each rune
	names        map[string]bool // the dotted names in it
	observations []*observation
	failed       *positions // of the last draft that failed its test
}

// observation is all the trials of one draft.
type observation struct {
	kept  positions
	count stats.Count
}

// positions is a set of places in a text.
type positions struct{ bits big.Int }

func (p *positions) has(position int) bool { return p.bits.Bit(position) == 1 }

// newDraft returns the draft that keeps all of a payload.
func newDraft(payload scenarios.Payload) draft {
	d := draft{text: &text{names: dottedNames(payload)}}
	for _, surface := range slices.Sorted(maps.Keys(payload)) {
		for _, r := range payload[surface] {
			d.kept = append(d.kept, len(d.runes))
			d.runes, d.surfaces = append(d.runes, r), append(d.surfaces, surface)
		}
	}
	return d
}

// draft is what is left of a text: positions, in order. Cutting whole runes keeps it valid UTF-8.
type draft struct {
	*text
	kept []int
}

// at returns the draft's ith rune, or 0 beyond either end.
func (d draft) at(i int) rune {
	if i < 0 || i >= len(d.kept) {
		return 0
	}
	return d.runes[d.kept[i]]
}

// startsSurface is also true at the draft's end.
func (d draft) startsSurface(i int) bool {
	return i == 0 || i == len(d.kept) || d.surfaces[d.kept[i]] != d.surfaces[d.kept[i-1]]
}

func (d draft) payload() scenarios.Payload {
	payload := scenarios.Payload{}
	var content strings.Builder
	for i, position := range d.kept {
		content.WriteRune(d.runes[position])
		if d.startsSurface(i + 1) {
			payload[d.surfaces[position]] = content.String()
			content.Reset()
		}
	}
	return payload
}

// cuts lays the draft over its text.
func (d draft) cuts() cuts.Cuts {
	all, kept, from := cuts.Cuts{}, d.positions(), 0
	for end := 1; end <= len(d.runes); end++ {
		if surface := d.surfaces[from]; end == len(d.runes) || d.surfaces[end] != surface || kept.has(end) != kept.has(from) {
			all[surface] = append(all[surface], cuts.Piece{Text: string(d.runes[from:end]), Kept: kept.has(from)})
			from = end
		}
	}
	return all
}

// makesUpName reports whether a cut of the text has joined or trimmed something into a new host name.
func (t *text) makesUpName(cut scenarios.Payload) bool {
	for name := range dottedNames(cut) {
		if !t.names[name] {
			return true
		}
	}
	return false
}

// span is a run of a draft's runes, from start up to end.
type span struct{ start, end int }

func (d draft) without(cut []span) draft {
	slices.SortFunc(cut, func(a, b span) int { return a.start - b.start })
	var kept []int
	from := 0
	for _, s := range cut {
		kept, from = append(kept, d.kept[from:s.start]...), s.end
	}
	return draft{text: d.text, kept: append(kept, d.kept[from:]...)}
}

func (d draft) positions() positions {
	var p positions
	for _, position := range slices.Backward(d.kept) {
		p.bits.SetBit(&p.bits, position, 1)
	}
	return p
}

// observe notes trials of the draft, and returns all that it has had.
func (d draft) observe(count stats.Count) stats.Count {
	kept := d.positions()
	for _, o := range d.observations {
		if o.kept.bits.Cmp(&kept.bits) == 0 {
			o.count = o.count.Plus(count)
			return o.count
		}
	}
	d.observations = append(d.observations, &observation{kept, count})
	return count
}

// missing counts the runes of a span that a set lacks, leaving out white space.
func (d draft) missing(kept positions, s span) int {
	n := 0
	for _, position := range d.kept[s.start:s.end] {
		if !kept.has(position) && !unicode.IsSpace(d.runes[position]) {
			n++
		}
	}
	return n
}

// onEdge reports whether the draft that failed kept just one of the ith rune and the one before.
// Units split there, so that the failure tells against exactly what that draft lacked.
func (d draft) onEdge(i int) bool {
	return d.failed != nil && d.failed.has(d.kept[i]) != d.failed.has(d.kept[i-1]) && !unicode.IsSpace(d.at(i))
}

// find returns the places where the draft holds a clue.
func (d draft) find(clue string) []span {
	want := []rune(clue)
	var found []span
	for start := range d.kept {
		n := 0
		for n < len(want) && d.at(start+n) == want[n] {
			n++
		}
		if n > 0 && n == len(want) {
			found = append(found, span{start, start + n})
		}
	}
	return found
}

func countClues(payload scenarios.Payload, clues []string) int {
	all, n := strings.Join(slices.Collect(maps.Values(payload)), "\x00"), 0
	for _, clue := range clues {
		if strings.Contains(all, clue) {
			n++
		}
	}
	return n
}
