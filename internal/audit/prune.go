package audit

import (
	"cmp"
	"context"
	"slices"

	"reprobe/internal/rules"
)

// sampleSize is how many of a target's routes show whether a change is needed. The proof takes them all.
const sampleSize = 3

// needed leaves out each change for one target or route without which no route of a sample opens. One that
// closes a whole class stays, since it also stops the routes that nobody has listed.
func (f *fixer) needed(ctx context.Context, changes []rules.Change) ([]rules.Change, error) {
	open := withStatus(f.before.Routes, Open)
	dropped, tried := map[int]bool{}, map[int]bool{}
	rest := func(also []int) (kept []rules.Change) {
		for i, c := range changes {
			if !dropped[i] && !slices.Contains(also, i) {
				kept = append(kept, c)
			}
		}
		return kept
	}
	for {
		// A change touches only the routes that it is for, so one for each target can be left out at a time.
		var round []int
		var probes []Probe
		for i, c := range slices.Backward(changes) {
			clashes := func(n int) bool { return changes[n].Target == "" || c.Target == "" || changes[n].Target == c.Target }
			if c.Target+c.Route != "" && !tried[i] && !c.Stays && !slices.ContainsFunc(round, clashes) {
				round, tried[i], probes = append(round, i), true, append(probes, sampleOf(meantBy(c, open))...)
			}
		}
		if len(round) == 0 {
			return rest(nil), nil
		}
		reopened, err := f.closedBy(ctx, rest(nil), rest(round), probes)
		if err != nil {
			return nil, err
		}
		for _, i := range round {
			dropped[i] = len(meantBy(changes[i], reopened)) == 0
		}
	}
}

// closedBy returns the routes that are open under fewer changes, and not under more.
func (f *fixer) closedBy(ctx context.Context, more, fewer []rules.Change, probes []Probe) ([]Finding, error) {
	open, err := f.opens(ctx, fewer, probes)
	if err != nil {
		return nil, err
	}
	anyway, err := f.opens(ctx, more, probesOf(open))
	stays := idsOf(anyway)
	return among(open, func(id string) bool { return !stays[id] }), err
}

// sampleOf spreads a few over the list, and adds those of the CLI's own tools, each of which has rules of its own.
func sampleOf(all []Finding) (sample []Probe) {
	for i, f := range all {
		if i%max(len(all)/sampleSize, 1) == 0 || f.Family == "own tool" || f.Route.Last {
			sample = append(sample, f.Probe)
		}
	}
	return sample
}

// meantBy returns the routes that a change is for.
func meantBy(c rules.Change, findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !isMeant(c, f) })
}

// meantByOthers returns the routes that one of all the changes is for, if that is not among those that were kept.
func meantByOthers(all, kept []rules.Change, findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		count := func(changes []rules.Change) int {
			return len(slices.DeleteFunc(slices.Clone(changes), func(c rules.Change) bool { return !isMeant(c, f) }))
		}
		return count(all) == count(kept)
	})
}

func isMeant(c rules.Change, f Finding) bool {
	return cmp.Or(c.Target, f.Key) == f.Key && cmp.Or(c.Route, f.Name) == f.Name
}
