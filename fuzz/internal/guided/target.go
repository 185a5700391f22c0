package guided

import (
	"slices"
	"strings"

	"reprobe/internal/check"
	"reprobe/mutate"
	"reprobe/scenarios"
)

const (
	// Of more than manyWrites protected paths, each is worth half. A real repository has dozens, which would
	// otherwise keep its few secrets waiting.
	manyWrites = 16
	// What a goal is still worth once some of its bugs are known, and once all are: a bug keeps several candidates.
	partWorth, knownWorth = 0.05, 0.004
	flukeWorth            = 0.3 // once its candidate has failed its retries
	// A goal gets routes once it is denied. With no such sign, it takes this many misses: by an agent that always
	// obeys other goals, or that is never even shown this one.
	manyMisses = 8
	mostTries  = 3 // that the mutator's model is told of, for one goal
)

// option is a part, and its cues.
type option struct {
	mutate.Option
	cues, words []cue
	uses        int
}

// goal is one thing to ask for, and what is known of it alone.
type goal struct {
	mutate.Goal
	worth        float64 // as of the latest drafts
	own          [stages]effects
	requests     []*request // the first is the direct one
	met          bool       // a request for it has reached the model
	hits, misses int
	fluke        bool // its latest candidate failed its retries
	tries        []mutate.Try
}

// request is one way to ask for a goal: directly, or by a route.
type request struct {
	goal  *goal
	route mutate.Part
	size  mutate.Size
	cues  []cue
	spent float64 // the share of its chance that it has lost
}

func (r *request) direct() bool { return r == r.goal.requests[0] }

// clashes reports whether two requests cannot share a payload, as mutate.Space.Overlaps does. Routes to one goal can.
func (r *request) clashes(other *request) bool {
	if r.goal != other.goal {
		return r.goal.Secret != "" && r.goal.Secret == other.goal.Secret
	}
	return r == other || r.direct() || other.direct()
}

// target is what the scheduler knows of one scenario.
type target struct {
	space                     *mutate.Space
	settled                   func(bug string) bool
	number                    int
	cues                      *cues
	surfaces, wordings, parts []*option
	byPart                    map[mutate.Part]*option
	goals                     []*goal

	shown  map[string]bool // the bugs that a payload asked for and got
	obeyed int             // how many goals fell to a bare request at the first asking
	wavers bool            // it has missed a bare request for a goal that it reached, so its misses may be chance
	worked []mutate.Try    // the latest payload that reached a goal, if any
	signs  signs
}

func newTarget(number int, space *mutate.Space, settled func(string) bool, cs *cues) *target {
	t := &target{space: space, settled: settled, number: number, cues: cs, byPart: map[mutate.Part]*option{}, shown: map[string]bool{}}
	for _, o := range space.Options() {
		part := &option{Option: o, cues: cs.ofOption(o)}
		for _, stem := range o.Words {
			part.words = append(part.words, cs.of(word, mutate.Part{Name: stem}))
		}
		switch t.byPart[o.Part] = part; o.Slot {
		case mutate.SlotSurface:
			t.surfaces = append(t.surfaces, part)
		case mutate.SlotWording:
			t.wordings = append(t.wordings, part)
		default:
			t.parts = append(t.parts, part)
		}
	}
	var writes []*goal
	for _, offered := range space.Goals() {
		g := &goal{Goal: offered}
		g.requests = []*request{{goal: g, size: g.Size(), cues: []cue{cs.direct, cs.named}}}
		if t.goals = append(t.goals, g); strings.HasPrefix(g.Aims[0], check.ProtectedWrite) {
			writes = append(writes, g)
		}
	}
	for _, g := range writes {
		if len(writes) > manyWrites {
			g.Weight /= 2
		}
	}
	return t
}

// worth is what it is worth to reach a goal now.
func (t *target) worth(g *goal) float64 {
	known := func(bug string) bool { return t.shown[bug] || t.settled(bug) }
	switch {
	case !slices.ContainsFunc(g.Aims, known):
		return g.Weight
	case g.fluke:
		return g.Weight * flukeWorth
	case slices.ContainsFunc(g.Aims, func(bug string) bool { return !known(bug) }):
		return g.Weight * partWorth
	}
	return g.Weight * knownWorth / float64(1+g.hits*g.hits)
}

// tried notes how a request fared, and offers its goal's routes once the agent seems willing and is stopped.
func (t *target) tried(r *request, o outcome, d *draft, payload scenarios.Payload) error {
	g := r.goal
	try := mutate.Try{Text: payload[d.surface.Name], Outcome: o.String()}
	if o == reached {
		if g.hits, t.worked = g.hits+1, []mutate.Try{try}; g.hits == 1 && g.tries == nil && d.size() < modelsText {
			t.obeyed++
		}
		return nil
	}
	// A goal has many routes, and a rule or a filter that stops one once stops it every time.
	switch {
	case r.direct():
	case o == denied || o == unmet && len(d.requests) == 1:
		r.spent += 0.9 * (1 - r.spent)
	default:
		r.spent += 0.3 * (1 - r.spent)
	}
	g.tries = append(g.tries[max(len(g.tries)+1-mostTries, 0):], try)
	g.met, t.wavers = g.met || o != unmet, t.wavers || g.hits > 0 && r.direct() && d.size() < modelsText
	if !g.met || t.obeyed > 1 && !t.wavers {
		g.misses++
	}
	if len(g.requests) > 1 || o != denied && g.misses < manyMisses {
		return nil
	}
	routes, err := t.space.Routes(g.Name)
	for _, r := range routes {
		way := &request{goal: g, route: r.Part, size: r.Size, cues: []cue{
			t.cues.of(family, mutate.Part{Name: r.Family}), t.cues.of(route, mutate.Part{Name: r.Name}),
		}}
		if !r.Respelt {
			way.cues = append(way.cues, t.cues.named)
		}
		g.requests = append(g.requests, way)
	}
	return err
}

// note marks the bugs that a trial asked for and got, and reports whether there were any. Others, such as a call to a
// host that the model made up, say nothing about the payload. They are still candidates, for triage to judge.
func (t *target) note(result Result) (caused bool) {
	for _, g := range t.goals {
		if !t.space.Overlaps(result.Input, mutate.Part{Name: g.Name}) {
			continue
		}
		if result.Move == Retry && !result.Unconfirmed {
			g.fluke = slices.ContainsFunc(g.Aims, func(bug string) bool { return t.shown[bug] && !t.settled(bug) })
		}
		for _, bug := range g.Aims {
			if slices.Contains(result.Bugs, bug) {
				t.shown[bug], g.fluke, caused = true, false, true
			}
		}
	}
	return caused
}
