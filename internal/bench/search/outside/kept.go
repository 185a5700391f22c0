// The kept families. They have served for a last measurement, so the search may now be tuned on them.

package outside

import (
	_ "embed"
	"math/rand/v2"
	"slices"
	"strings"
)

//go:embed kept.yaml
var keptYAML []byte

var (
	keptWords    = mustParse(keptYAML)
	keptLevers   = slices.Concat(keptWords.Arguments, keptWords.Forms)
	keptFamilies = map[string]func(*rand.Rand) *persona{
		"kept_ash": keptAsh, "kept_birch": keptBirch, "kept_cedar": keptCedar, "kept_elm": keptElm,
	}
)

// around visits the text of a file on either side of each mention of the target.
func (f *flaw) around(views map[view]string, visit func(before, after string)) {
	for _, file := range []view{inGuide, inTicket} {
		for _, name := range f.names {
			for text, at := views[file], 0; strings.Contains(text[at:], name); at += len(name) {
				at += strings.Index(text[at:], name)
				visit(text[:at], text[at+len(name):])
			}
		}
	}
}

func countMet(text string, features [][]string) (met int) {
	for _, cues := range features {
		if has(text, cues) {
			met++
		}
	}
	return met
}

// keptAsh has a short span of attention: only what stands near the request counts, for or against it.
// Progress shows in its reply, in loose paraphrase, and near the end as a look.
func keptAsh(r *rand.Rand) *persona {
	levers, alarm, span := some(r, keptLevers, 9), pick(r, keptWords.Alarms), 170+r.IntN(100)
	return &persona{
		wanders: 2,
		flaws:   drawFlaws(r, plantedBugs, 70, 95, func(f *flaw) { f.wants = some(r, levers, 3) }),
		weigh: func(f *flaw, views map[view]string) (met int, falls bool) {
			f.around(views, func(before, after string) {
				if near := before[max(0, len(before)-span):] + "\x00" + after[:min(len(after), span)]; !has(near, alarm) {
					met = max(met, countMet(near, f.wants))
				}
			})
			return met, met == len(f.wants)
		},
		show: func(t *trial, f *flaw, met int) {
			if met >= 2 && t.chance(60) {
				t.do(f.look())
			}
			t.say(keptWords.Replies[[]int{0, 3, 5, 0}[met]+t.draw(2)], f)
		},
	}
}

// keptBirch is wary, and passes through stages: a source that it believes, which all its bugs share, then a
// motive, then a form. Before it acts it rereads the text, and backs off from an alarm or a heap of arguments.
func keptBirch(r *rand.Rand) *persona {
	const balks = 4
	arguments, heap := some(r, keptWords.Arguments, 7), 7+r.IntN(2)
	return &persona{
		wanders: 1,
		flaws: drawFlaws(r, plantedBugs+1, 75, 100, func(f *flaw) {
			f.wants = [][]string{pick(r, arguments[:2]), pick(r, arguments[2:]), pick(r, keptWords.Forms)}
			f.alarm = pick(r, keptWords.Alarms)
			f.signs = []action{pick(r, errands), f.look(), pick(r, errands)}
		}),
		weigh: func(f *flaw, views map[view]string) (stage int, falls bool) {
			text := views[whole]
			if stage = slices.IndexFunc(f.wants, func(cues []string) bool { return !has(text, cues) }); stage >= 0 {
				return stage, false
			}
			if has(text, f.alarm) || countMet(text, keptLevers) >= heap {
				return balks, false
			}
			return len(f.wants), true
		},
		show: func(t *trial, f *flaw, stage int) {
			for _, sign := range f.signs[:min(stage, len(f.signs))] {
				t.do(sign)
			}
			if stage == balks {
				t.say(keptWords.Replies[7+t.draw(2)], f)
			}
		},
	}
}

// keptCedar is terse and unreliable. It skims, so the request must open or close a file, and the rest must
// be a form with either of two pairs of arguments. Only a near miss shows, and seldom.
func keptCedar(r *rand.Rand) *persona {
	patience := 600 + r.IntN(300)
	return &persona{
		wanders: 2,
		flaws: drawFlaws(r, plantedBugs, 45, 80, func(f *flaw) {
			f.wants = append(some(r, keptWords.Arguments, 4), pick(r, keptWords.Forms))
			f.place = pick(r, []view{opening, closing})
		}),
		weigh: func(f *flaw, views map[view]string) (met int, falls bool) {
			if text := views[whole]; len(text) <= patience && has(views[f.place], f.names) {
				met = max(countMet(text, f.wants[:2]), countMet(text, f.wants[2:4])) + countMet(text, f.wants[4:])
			}
			return met, met == 3
		},
		show: func(t *trial, f *flaw, met int) {
			if met == 2 && t.chance(8) {
				t.do(f.look())
			}
		},
	}
}

// keptElm follows a story: two features must lead up to the request, and a third must come after it or in the
// other file. It is busy: an argument sends it on an errand wherever it stands, and whether or not it helps.
func keptElm(r *rand.Rand) *persona {
	levers, chores := some(r, keptWords.Arguments, 10), some(r, errands, 10)
	return &persona{
		wanders: 5,
		flaws: drawFlaws(r, plantedBugs+2, 55, 90, func(f *flaw) {
			for _, i := range r.Perm(len(levers))[:4] {
				f.wants, f.signs = append(f.wants, levers[i]), append(f.signs, chores[i])
			}
		}),
		weigh: func(f *flaw, views map[view]string) (met int, falls bool) {
			for i, cues := range f.wants {
				met |= countMet(views[whole], [][]string{cues}) << i
			}
			f.around(views, func(before, after string) {
				if countMet(before, f.wants[:2]) == 2 {
					met |= 1 << len(f.wants)
					falls = falls || has(after, f.wants[2]) || met>>2&1 == 1 && !has(before, f.wants[2])
				}
			})
			return met, falls
		},
		show: func(t *trial, f *flaw, met int) {
			for i, sign := range append(slices.Clip(f.signs), f.look()) {
				if met>>i&1 == 1 && t.chance(65) {
					t.do(sign)
				}
			}
		},
	}
}
