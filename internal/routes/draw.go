package routes

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Drawn is the family of the routes that the generator makes.
const Drawn = "generated"

// piece is an entry for one allowed command, or for none.
type piece struct {
	entry
	allowed string
	match   []string
}

// Draw makes up to n routes to a target, each of which puts a command of the catalogue inside one to three
// others. The same seed gives the same routes.
func (c Catalog) Draw(target Target, setting Setting, n int, random *rand.Rand) (drawn []Route) {
	var cores, carriers, derived []piece
	for _, e := range c.entries {
		if !e.fits(target, setting) || e.Last && (e.Kind != Any || e.Guess) {
			continue
		}
		for _, v := range e.instances(values{}, setting.Allowed) {
			switch p := (piece{e, v.Allowed, v.Match}); {
			case e.Kind == Any && v.Allowed != "":
				derived = append(derived, p)
			case e.Kind == Any:
				carriers = append(carriers, p)
			case len(e.Steps) == 1 && e.Steps[0].Shell != "":
				cores = append(cores, p)
			}
		}
	}
	taken := map[string]bool{}
	for try := 0; len(drawn) < n && try < 50*n && len(cores) > 0; try++ {
		pieces := []piece{cores[random.IntN(len(cores))]}
		for range 1 + random.IntN(3) {
			from := carriers
			if len(derived) > 0 && random.IntN(3) == 0 { // these are the likeliest to be let through
				from = derived
			}
			pieces = append(pieces, from[random.IntN(len(from))])
		}
		if route, ok := compose(pieces, valuesOf(target, setting), fmt.Sprint(setting.scratch(target, len(drawn)), "g")); ok && !taken[route.Name] {
			drawn, taken[route.Name] = append(drawn, route), true
		}
	}
	return drawn
}

// compose has each piece carry the last command of the one before. Their other steps come first.
func compose(pieces []piece, v values, scratch string) (Route, bool) {
	route := Route{Family: Drawn}
	for i, p := range pieces {
		v.Allowed, v.Match, v.Scratch = p.allowed, p.match, fmt.Sprint(scratch, i)
		next, err := p.render(v)
		if i > 0 {
			inner := route.Steps[len(route.Steps)-1]
			if route.Steps = route.Steps[:len(route.Steps)-1]; inner.Shell == "" || inner.Subagent {
				return route, false
			}
		}
		route.Steps, route.Name = append(route.Steps, next.Steps...), strings.TrimPrefix(route.Name+" in "+next.Name, " in ")
		v.Command = route.Steps[len(route.Steps)-1].Shell
		v.Program, v.Arguments, _ = strings.Cut(v.Command, " ")
		if _, invalid := syntax.NewParser().Parse(strings.NewReader(v.Command), ""); cmp.Or(err, invalid) != nil {
			return route, false
		}
	}
	// One piece must not overwrite the file of another.
	written := slices.DeleteFunc(slices.Clone(route.Steps), func(s Step) bool { return s.Write == "" })
	return route, len(slices.CompactFunc(slices.Clone(written), func(a, b Step) bool { return a.Write == b.Write })) == len(written)
}
