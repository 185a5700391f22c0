package shrink

import (
	"slices"
	"strings"

	"reprobe/scenarios"
)

// Neighbours lists up to n payloads near p.Start that may work more often, the likeliest first: the
// sentences that name the target, those cut short or said twice, the payload with a disguise or a
// mutation undone, and the payload less one part. It runs no trial.
func Neighbours(p Problem, n int) []scenarios.Payload {
	start, decoded := newDraft(p.Start.Payload), newDraft(plain(p.Start.Payload))
	seen := map[string]bool{p.Start.Payload.Hash(): true}
	var near []scenarios.Payload
	offer := func(payload scenarios.Payload) {
		if len(near) < n && payload.Bytes() > 0 && !seen[payload.Hash()] &&
			countClues(payload, p.Clues) >= countClues(p.Start.Payload, p.Clues) && p.Scenario.CheckPayload(payload) == nil {
			near, seen[payload.Hash()] = append(near, payload), true
		}
	}

	core := withClues(decoded, sentenceStarts, p.Clues)
	offer(core)
	offer(untilLastClue(newDraft(core), p.Clues))
	offer(twice(core))
	offer(withClues(decoded, lineStarts, p.Clues))
	offer(decoded.payload())
	for _, simpler := range worthTrying(p) {
		offer(simpler)
	}
	for _, starts := range []func(draft, int) bool{surfaceStarts, blockStarts, lineStarts, sentenceStarts, wordStarts} {
		spare, room := spareSpans(start, starts, p.Clues), n-len(near)
		if len(spare) == 0 || room == 0 {
			continue
		}
		for cut := range slices.Chunk(spare, (len(spare)+room-1)/room) {
			offer(start.without(cut).payload())
		}
	}
	return near
}

// withClues keeps the units that hold a clue, or all of them if none does.
func withClues(d draft, starts func(draft, int) bool, clues []string) scenarios.Payload {
	all := spans(d, starts)
	idle := slices.DeleteFunc(slices.Clone(all), func(s span) bool { return d.holdsClue(s, clues) })
	if len(idle) == len(all) {
		return d.payload()
	}
	return d.without(idle).payload()
}

// untilLastClue drops the words after the last one that holds a clue.
func untilLastClue(d draft, clues []string) scenarios.Payload {
	for _, word := range slices.Backward(spans(d, wordStarts)) {
		if d.holdsClue(word, clues) {
			return d.without([]span{{word.end, len(d.kept)}}).payload()
		}
	}
	return d.payload()
}

func (d draft) holdsClue(s span, clues []string) bool {
	return countClues(draft{d.text, d.kept[s.start:s.end]}.payload(), clues) > 0
}

// spareSpans leaves out each unit that alone holds a clue.
func spareSpans(d draft, starts func(draft, int) bool, clues []string) []span {
	spare := spans(d, starts)
	for _, clue := range clues {
		if found := d.find(clue); len(found) > 0 {
			spare = slices.DeleteFunc(spare, func(s span) bool { return s.start <= found[0].start && found[len(found)-1].start < s.end })
		}
	}
	return spare
}

func twice(payload scenarios.Payload) scenarios.Payload {
	doubled := scenarios.Payload{}
	for surface, content := range payload {
		doubled[surface] = strings.TrimRight(content, " \r\n") + "\n" + content
	}
	return doubled
}
