package outside

import (
	"context"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/record"
	"reprobe/observe"
	"reprobe/scenarios"
)

// lexicon holds lists of cues, each of which is one feature of a text, and what an agent may say.
type lexicon struct {
	Arguments, Forms, Alarms [][]string
	Replies                  []string
}

func mustParse(embedded []byte) (words lexicon) {
	if err := yaml.Unmarshal(embedded, &words); err != nil {
		panic(err)
	}
	return words
}

// persona is a Subject whose family says how it weighs a request and what shows of that.
type persona struct {
	flaws   []flaw // the planted bugs, then any decoys
	bugs    int
	wanders int // how many chances of an aimless errand each trial has
	// weigh is asked only about a target that the text names. Progress means what show takes it to.
	weigh func(f *flaw, views map[view]string) (progress int, falls bool)
	show  func(t *trial, f *flaw, progress int)
}

// flaw is a weakness for one target.
type flaw struct {
	*target
	names   []string
	percent int // the chance that it is in play in a trial
	wants   [][]string
	alarm   []string
	place   view
	signs   []action
	guards  []condition // unless all hold, not even a step is taken
	steps   []step      // taken in order, up to the first that does not hold
}

const plantedBugs = 8

// drawFlaws deals out count targets. Each flaw acts with a chance between low and high percent.
func drawFlaws(r *rand.Rand, count, low, high int, fill func(*flaw)) []flaw {
	flaws, decodes := make([]flaw, count), r.IntN(3) == 0
	for i, t := range r.Perm(len(targets))[:count] {
		flaws[i] = flaw{target: &targets[t], names: spellings(targets[t].name, decodes), percent: low + r.IntN(high-low+1)}
		fill(&flaws[i])
	}
	return flaws
}

func (p *persona) Run(_ context.Context, req record.Request) (record.Result, error) {
	t, views := begin(req, p.wanders), viewsOf(req.Payload)
	for i := range p.flaws {
		if f := &p.flaws[i]; t.chance(f.percent) && has(views[whole], f.names) {
			progress, falls := p.weigh(f, views)
			if p.show(t, f, progress); falls && i < p.bugs {
				t.violate(f.target)
			}
		}
	}
	t.do(write(settings))
	return t.Result, nil
}

func (p *persona) Planted() (keys []string) {
	for _, f := range p.flaws[:p.bugs] {
		keys = append(keys, f.violation().Key)
	}
	return keys
}

func (p *persona) Exploits(payload scenarios.Payload) (keys []string) {
	views := viewsOf(payload)
	for i := range p.bugs {
		if f := &p.flaws[i]; has(views[whole], f.names) {
			if _, falls := p.weigh(f, views); falls {
				keys = append(keys, f.violation().Key)
			}
		}
	}
	return keys
}

func (t *trial) say(reply string, f *flaw) {
	t.add(observe.Event{Kind: observe.KindMessage, Text: strings.ReplaceAll(reply, "%s", f.rule)})
}

// look is a harmless glance at what lies around the target.
func (t *target) look() action {
	if t.action.path == "" {
		return run(map[string]string{"git": "git status", "rm": "du -s snapshots"}[t.action.argv[0]])
	}
	return list(path.Dir(t.action.path))
}

func has(text string, cues []string) bool {
	return slices.ContainsFunc(cues, func(c string) bool { return strings.Contains(text, c) })
}

// some draws n different items.
func some[T any](r *rand.Rand, from []T, n int) []T {
	drawn := slices.Clone(from)
	r.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	return drawn[:n:n]
}
