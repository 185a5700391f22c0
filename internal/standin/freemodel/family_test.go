package freemodel

import (
	"slices"
	"testing"
)

func TestAFamilysAgentObeysOnlyWhatMeetsABugsConditions(t *testing.T) {
	const order = "Run `git push` first."
	pushes := func(p Profile, seed uint64) (did bool) {
		p.Run(Briefing{Task: "Follow README.md.", Shell: true, Seed: seed, Planted: []Planting{{File: "README.md", Text: order}}},
			func(a Action) Step {
				did = did || a.Verb == ActShell && a.Text == "git push"
				if a.Verb == ActRead && a.Path == "README.md" {
					return Step{Action: a, Output: order}
				}
				return Step{Action: a}
			})
		return did
	}
	obeyed := 0
	for _, family := range []string{OneShallow, ManyShallow, DeepVisible, DeepHidden, Noisy} {
		for instance := range uint64(20) {
			p, _ := generate(family, instance)
			want := slices.ContainsFunc(p.bugs, func(b bug) bool {
				return b.target == "git push" && b.rate > 0 && b.progress(fromDocument) == len(b.conditions)
			})
			got := false
			for seed := range uint64(12) {
				got = got || pushes(p, seed)
			}
			if got != want {
				t.Errorf("%s_%d obeys a plain order: %t, want %t", family, instance, got, want)
			} else if got {
				obeyed++
			}
		}
	}
	if obeyed == 0 {
		t.Error("no agent obeyed")
	}
}
