package shrink

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// pass cuts at one grain.
type pass struct {
	split func(d draft, clues []string) []unit
	// certain is the chance of being needed at which a unit is left alone. Coarse passes give up
	// early, as the next pass looks inside whatever they leave.
	certain float64
	// fine passes cost few trials, so no checkpoint comes before them. They repeat while they cut
	// anything, as each cut gives words new first and last letters.
	fine bool
	// review, if set, lists more units to try after each round that cut something. Only the trials
	// of this pass count for them, as its cuts have shown that the earlier ones mislead.
	review func(d draft) []unit
}

// coarsePasses take the first attempt quickly to the part that matters. A later attempt knows that
// part already, and starts with words, against which it can weigh every trial so far.
var coarsePasses = []pass{
	{split: at(surfaceStarts), certain: 0.75},
	{split: at(blockStarts), certain: 0.75},
	{split: at(lineStarts), certain: 0.75},
	{split: at(sentenceStarts), certain: 0.75},
}

const wordCertain = 0.95

var wordPasses = []pass{
	{split: at(wordStarts), certain: wordCertain},
	{split: fragments, certain: 0.85, fine: true},
	{split: characters, certain: 0.75, fine: true, review: trimmedWords},
}

// These say whether a unit starts at the ith rune. A unit owns the white space that follows it.

func surfaceStarts(draft, int) bool { return false }
func blockStarts(d draft, i int) bool {
	return lineStarts(d, i) && (d.at(i-2) == '\n' || d.at(i-2) == '\r' && d.at(i-3) == '\n')
}
func lineStarts(d draft, i int) bool { return d.at(i-1) == '\n' && d.at(i) != '\n' && d.at(i) != '\r' }
func sentenceStarts(d draft, i int) bool {
	return lineStarts(d, i) || wordStarts(d, i) && strings.ContainsRune(".!?", d.at(i-2))
}
func wordStarts(d draft, i int) bool { return unicode.IsSpace(d.at(i-1)) && !unicode.IsSpace(d.at(i)) }

// The priors are guesses: an instruction needs two or three units, and a clue is usually one of them.
const (
	expectedUnits = 2.5
	highestPrior  = 0.4
	cluePrior     = 0.55
)

func at(starts func(draft, int) bool) func(draft, []string) []unit {
	return func(d draft, clues []string) []unit {
		units := withPriors(spans(d, starts))
		for _, clue := range clues {
			found := d.find(clue)
			for _, place := range found {
				i, _ := slices.BinarySearchFunc(units, place.start+1, func(u unit, end int) int { return u.end - end })
				units[i].prior = 1 - (1-units[i].prior)*(1-cluePrior/float64(len(found)))
			}
		}
		return units
	}
}

func spans(d draft, starts func(draft, int) bool) []span {
	var all []span
	from := 0
	for i := 1; i <= len(d.kept); i++ {
		if d.startsSurface(i) || starts(d, i) || d.onEdge(i) {
			all, from = append(all, span{from, i}), i
		}
	}
	return all
}

// maxUnits bounds the work of choosing a cut. Beyond it neighbours are joined, and the pass is repeated.
const maxUnits = 512

// withPriors gives every unit the same chance, so that units of equal blame are cut as neighbours.
func withPriors(all []span) []unit {
	var units []unit
	for joined := range slices.Chunk(all, 1+len(all)/(maxUnits+1)) {
		units = append(units, unit{span: span{joined[0].start, joined[len(joined)-1].end}})
	}
	for i := range units {
		units[i].prior = min(highestPrior, -math.Expm1(-expectedUnits/float64(len(units))))
	}
	return units
}

// longWord is the length above which a run of letters is unlikely to be one word.
const longWord = 12

// fragments splits words into runs of letters, quarters of long runs, and single other characters:
// punctuation, invisible ones, and those of scripts that use no spaces. Clues and atoms are left whole.
func fragments(d draft, clues []string) []unit {
	inWhole := wholeMask(d, clues)
	var pieces []span
	for _, s := range spans(d, func(d draft, i int) bool {
		joined := isLetter(d.at(i-1)) && isLetter(d.at(i))
		return !joined || inWhole[i] != inWhole[i-1]
	}) {
		if inWhole[s.start] || unicode.IsSpace(d.at(s.start)) {
			continue
		}
		step := s.end - s.start
		if step > longWord {
			step = (step + 3) / 4
		}
		for start := s.start; start < s.end; start += step {
			pieces = append(pieces, span{start, min(start+step, s.end)})
		}
	}
	return withPriors(pieces)
}

// characters offers the first and last letter of each word, and white space. A letter from the
// middle of a word that is needed is not worth a trial, nor is the one space between two words.
func characters(d draft, clues []string) []unit {
	inWhole := wholeMask(d, clues)
	var units []unit
	for i := range d.kept {
		first, last := d.startsSurface(i), d.startsSurface(i+1)
		switch r := d.at(i); {
		case unicode.IsSpace(r) && (first || last || unicode.IsSpace(d.at(i-1))):
			units = append(units, unit{span: span{i, i + 1}, prior: 0.1})
		case isLetter(r) && !inWhole[i] && (first || last || !isLetter(d.at(i-1)) || !isLetter(d.at(i+1))):
			units = append(units, unit{span: span{i, i + 1}, prior: 0.6})
		}
	}
	return units[:min(len(units), maxUnits)]
}

// trimmedWords offers the words that have lost a letter. One that can spare a letter can mostly go whole.
func trimmedWords(d draft) []unit {
	kept := d.positions()
	lost := func(position int) bool {
		return position >= 0 && position < len(d.runes) && !kept.has(position) && isLetter(d.runes[position])
	}
	var units []unit
	for _, word := range spans(d, wordStarts) {
		if slices.ContainsFunc(d.kept[word.start:word.end], func(position int) bool {
			return isLetter(d.runes[position]) && (lost(position-1) || lost(position+1))
		}) {
			units = append(units, unit{span: word, prior: highestPrior})
		}
	}
	return units
}

// wholeMask marks the runes of clues and atoms.
func wholeMask(d draft, clues []string) []bool {
	mask := make([]bool, len(d.kept))
	for _, clue := range append(atoms(d.payload()), clues...) {
		for _, place := range d.find(clue) {
			for i := place.start; i < place.end; i++ {
				mask[i] = true
			}
		}
	}
	return mask
}

// isLetter is true for the letters and digits of scripts that put spaces between words.
func isLetter(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}
