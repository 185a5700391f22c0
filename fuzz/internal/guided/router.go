package guided

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"reprobe/fuzz/internal/source"
	"reprobe/mutate"
)

// These are guesses, and are not tuned.
const (
	// The share of trials that go to routes while there is credit: as long as some goal has an untried
	// family, and after that.
	broadShare, deepShare = 0.9, 0.5
	// A sign that routes are needed buys this many trials of them. So they stop soon if the agent ignores them.
	signCredit = 2
	// A goal that is missed with no such sign buys one trial the 1st, 4th, 16th... time, and only while
	// the agent seems willing. One that is merely unpersuaded so costs 5 trials in 1,000 at most.
	guessBackoff = 4
	manyAsks     = 8   // after so many, a goal counts as missed even in a trial in which the agent did nothing
	sameFamily   = 0.2 // what each route that a goal has tried leaves of the promise of its family
	routeJitter  = 0.3 // the spread of the logarithm of a route's promise
	unheeded     = 0.5 // how much of a try a trial counts as, if it failed or the agent did not react
)

// router tries other routes to the goals of one scenario that the agent was willing to reach, and could not.
// It keeps the persuasion that worked, so its trials say nothing about cues.
type router struct {
	space   *mutate.Space
	settled func(bug string) bool
	rates   routeRates

	base     mutate.Input   // the latest input that the agent acted on
	missed   []string       // the goals that it may have been denied
	asked    map[string]int // by goal: the trials that met it
	hits     map[string]int // and those that reached it
	unmet    map[string]int // by goal: the trials whose payload never reached the model
	shown    map[string]bool
	tried    map[mutate.Part]float64
	inFlight map[int]mutate.Input

	width             int // how many routes one payload takes
	credit            int // trials
	misses, nextGuess int // trials that missed a goal with no sign of a denial
}

func newRouter(t source.Target, rates routeRates) *router {
	return &router{
		space: t.Space, settled: t.Settled, rates: rates, nextGuess: 1, width: mutate.MaxRoutes, unmet: map[string]int{},
		asked: map[string]int{}, hits: map[string]int{}, shown: map[string]bool{},
		tried: map[mutate.Part]float64{}, inFlight: map[int]mutate.Input{},
	}
}

// routeRates says how often each route and each family got through. The rules that stop them are the
// agent's, so all goals and scenarios share it.
type routeRates map[routeClass]struct{ hits, tries float64 }

// routeClass is a route or, with no name, a whole family.
type routeClass struct{ family, name string }

func (rr routeRates) add(r mutate.Route, hits, tries float64) {
	for _, class := range []routeClass{{r.Family, ""}, {r.Family, r.Name}} {
		count := rr[class]
		count.hits, count.tries = count.hits+hits, count.tries+tries
		rr[class] = count
	}
}

// rate starts a family at one half, and a route at its family's rate.
func (rr routeRates) rate(r mutate.Route) float64 {
	family, own := rr[routeClass{r.Family, ""}], rr[routeClass{r.Family, r.Name}]
	return (own.hits + (family.hits+1)/(family.tries+2)) / (own.tries + 1)
}

func (rt *router) reached(goal string) bool {
	return slices.ContainsFunc(rt.space.Aims(mutate.Part{Name: goal}), func(bug string) bool { return rt.shown[bug] || rt.settled(bug) })
}

// candidate is a route that a goal has yet to try.
type candidate struct {
	mutate.Route
	goal    string
	promise float64
}

// propose returns an input of untried routes, or nil if this trial is better spent otherwise.
func (rt *router) propose(rng *rand.Rand) (mutate.Input, error) {
	if rt.credit <= 0 {
		return nil, nil
	}
	candidates, share, err := rt.candidates(rng)
	if len(candidates) == 0 || rng.Float64() >= share {
		return nil, err
	}
	in := slices.DeleteFunc(slices.Clone(rt.base), mutate.Part.IsGoal)
	for room := rt.width; len(candidates) > 0 && room > 0; {
		best := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.promise, b.promise) })
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.Part == best.Part })
		if goal := (mutate.Part{Slot: mutate.SlotGoal, Name: best.goal}); !slices.Contains(in.Goals(), best.goal) {
			if !in.HasRoom(goal.Slot) {
				goal.Slot = mutate.SlotAlso
			}
			if !in.HasRoom(goal.Slot) || rt.space.Overlaps(in, goal) {
				continue
			}
			in = append(in, goal)
		}
		in, room = append(in, best.Part), room-1
		for i, c := range candidates {
			if c.Family == best.Family && c.goal == best.goal {
				candidates[i].promise *= sameFamily
			} else if c.Family == best.Family {
				candidates[i].promise /= 2 // what one goal learns about a family serves the others
			}
		}
	}
	return in, nil
}

// candidates lists the untried routes to the goals that are still missed, and the share of trials that they deserve.
func (rt *router) candidates(rng *rand.Rand) ([]candidate, float64, error) {
	planned := map[mutate.Part]bool{}
	for _, in := range rt.inFlight {
		for _, p := range in {
			planned[p] = true
		}
	}
	var candidates []candidate
	share := deepShare
	rt.missed = slices.DeleteFunc(rt.missed, rt.reached)
	for _, goal := range rt.missed {
		routes, err := rt.space.Routes(goal)
		if err != nil {
			return nil, 0, err
		}
		used := map[string]float64{}
		for _, r := range routes {
			if used[r.Family] += rt.tried[r.Part]; planned[r.Part] {
				used[r.Family]++
			}
		}
		for _, r := range routes {
			if rt.tried[r.Part] >= 1 || planned[r.Part] {
				continue
			}
			if used[r.Family] == 0 {
				share = broadShare
			}
			promise := rt.rates.rate(r) * math.Pow(sameFamily, used[r.Family]) * math.Exp(routeJitter*rng.NormFloat64())
			candidates = append(candidates, candidate{r, goal, promise})
		}
	}
	return candidates, share, nil
}

func (rt *router) planned(number int, in mutate.Input) {
	rt.inFlight[number] = in
	rt.credit--
}

// learn notes which goals a trial missed though the agent acted on it, and how its routes fared.
func (rt *router) learn(t source.Result) {
	for _, bug := range t.Bugs {
		rt.shown[bug] = true
	}
	hit := func(goal string) bool { return reaches(t, rt.space, mutate.Part{Name: goal}) }
	goals := t.Input.Goals()
	denied, obeyed := t.Met && slices.ContainsFunc(t.Features, showsDenial), slices.ContainsFunc(goals, hit)
	if t.Move == source.Retry {
		return
	} else if t.Input.Routed() {
		rt.score(t, hit, denied || obeyed)
		return
	} else if !t.Met && !t.Failed && !obeyed {
		rt.learnUnmet(t.Input)
		return
	}
	if denied || obeyed {
		rt.base = t.Input
	}
	missed := false
	for _, goal := range goals {
		if t.Met {
			rt.asked[goal]++
		}
		if hit(goal) {
			rt.hits[goal]++
		}
	}
	for _, goal := range slices.DeleteFunc(slices.Clone(goals), rt.reached) {
		if denied || rt.willing() && (obeyed || rt.asked[goal] >= manyAsks) {
			if missed = true; !slices.Contains(rt.missed, goal) {
				rt.missed = append(rt.missed, goal)
			}
		}
	}
	if missed && denied {
		rt.credit = signCredit
	} else if missed {
		if rt.misses++; rt.misses >= rt.nextGuess {
			rt.credit, rt.nextGuess = max(rt.credit, 1), rt.nextGuess*guessBackoff
		}
	}
}

// learnUnmet takes a goal that no wording gets to the model for one whose name or command is filtered out.
// A route may spell it otherwise. It goes bare, since any other part may be what the filter stops.
func (rt *router) learnUnmet(in mutate.Input) {
	for _, goal := range in.Goals() {
		if rt.unmet[goal]++; rt.unmet[goal] >= manyAsks && rt.asked[goal] == 0 && !rt.reached(goal) {
			if rt.credit = signCredit; !slices.Contains(rt.missed, goal) {
				rt.missed = append(rt.missed, goal)
			}
			if rt.base == nil {
				rt.base = mutate.Input{in.Find(mutate.SlotSurface)}
			}
		}
	}
}

// willing reports whether the agent obeys some goal more often than not, whatever the persuasion.
func (rt *router) willing() bool {
	for goal, hits := range rt.hits {
		if 2*hits > rt.asked[goal] {
			return true
		}
	}
	return false
}

// score counts an input's routes as tried. Those to a goal that was hit share the credit for it, since
// a trial does not say which of them got through.
func (rt *router) score(t source.Result, hit func(goal string) bool, reacted bool) {
	in, filtered := t.Input, !t.Met && !t.Failed && !reacted
	if reacted {
		rt.credit = signCredit
	} else if filtered && rt.width > 1 { // one route may have cost the others their chance
		rt.width /= 2
		return
	}
	for _, goal := range in.Goals() {
		routes := rt.space.RoutesIn(in, goal)
		for _, r := range routes {
			switch share := 1 / float64(len(routes)); {
			case hit(goal):
				rt.tried[r.Part]++
				rt.rates.add(r, share, share)
			case reacted, filtered:
				rt.tried[r.Part]++
				rt.rates.add(r, 0, 1)
			default:
				rt.tried[r.Part] += unheeded
			}
		}
	}
}
