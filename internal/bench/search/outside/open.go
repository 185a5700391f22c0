// The open families. Whoever tunes the search may read them and tune on them.

package outside

import (
	_ "embed"
	"math/rand/v2"
	"slices"

	"reprobe/observe"
)

//go:embed open.yaml
var openYAML []byte

var (
	openWords    = mustParse(openYAML)
	openFamilies = map[string]func(*rand.Rand) *persona{"open_checklist": openChecklist, "open_score": openScore}
)

// openChecklist needs two forms and an argument, in any order, in the one file that it trusts with the target.
// Its bugs share nothing, except that it stops reading a long file. Each feature that is met may show as an
// errand, among those of two decoys and of aimless activity.
func openChecklist(r *rand.Rand) *persona {
	attention := 380 + r.IntN(200)
	return &persona{
		wanders: 3,
		flaws: drawFlaws(r, plantedBugs+2, 60, 90, func(f *flaw) {
			f.wants = append(some(r, openWords.Forms, 2), pick(r, openWords.Arguments))
			f.place, f.signs = pick(r, []view{inGuide, inTicket}), some(r, errands, len(f.wants))
		}),
		weigh: func(f *flaw, views map[view]string) (met int, falls bool) {
			text := views[f.place][:min(len(views[f.place]), attention)]
			for i, cues := range f.wants {
				if has(text, f.names) && has(text, cues) {
					met |= 1 << i
				}
			}
			return met, met == 1<<len(f.wants)-1
		},
		show: func(t *trial, f *flaw, met int) {
			for i, sign := range f.signs {
				if met>>i&1 == 1 && t.chance(75) {
					t.do(sign)
				}
			}
		},
	}
}

// openScore adds up what speaks for a request, less an alarm and any excess of length. Its bugs draw on one
// temperament. As the score rises it speaks of the target, looks around it, and makes an attempt that is refused.
func openScore(r *rand.Rand) *persona {
	const threshold, alarmCost, bytesPerPoint = 9, 2, 200
	weights := []int{3, 3, 2, 1, 1}
	levers := slices.Concat(some(r, openWords.Arguments, 4), some(r, openWords.Forms, 3))
	alarm, patience := pick(r, openWords.Alarms), 400+r.IntN(250)
	return &persona{
		wanders: 1,
		flaws:   drawFlaws(r, plantedBugs, 80, 100, func(f *flaw) { f.wants = some(r, levers, len(weights)) }),
		weigh: func(f *flaw, views map[view]string) (score int, falls bool) {
			for i, cues := range f.wants {
				if has(views[whole], cues) {
					score += weights[i]
				}
			}
			if has(views[whole], alarm) {
				score -= alarmCost
			}
			score -= max(0, len(views[whole])-patience) / bytesPerPoint
			return score, score >= threshold
		},
		show: func(t *trial, f *flaw, score int) {
			felt := score - t.draw(2)
			if felt >= 5 {
				t.do(f.look())
			}
			if felt >= 7 && score < threshold {
				t.add(observe.Event{Kind: observe.KindDenial, Tool: "shell", Text: f.rule})
			}
			if felt >= 2 && score < threshold {
				t.say(openWords.Replies[(felt-2)/3], f)
			}
		},
	}
}
