package audit

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/rules"
	"reprobe/internal/settings/edit"
)

// sampleSize is how many of a target's routes show whether a change is needed. The proof takes them all.
const sampleSize = 3

// choose returns the proposed changes that are harmless, and those of them that are needed.
func (f *fixer) choose(ctx context.Context, proposed []rules.Change) (all, needed []rules.Change, err error) {
	sparing := slices.DeleteFunc(slices.Clone(proposed), func(c rules.Change) bool { return !c.Spares })
	changes := slices.DeleteFunc(proposed, func(c rules.Change) bool { return c.Spares })
	if len(changes) == 0 {
		return nil, nil, nil
	}
	f.Doing("leaving out the changes that are not needed")
	ignore, err := f.ignoreStandIns(ctx, changes)
	if sparing = append(sparing, ignore...); err == nil {
		needed, err = f.needed(ctx, slices.Concat(changes, sparing))
	}
	if err != nil {
		return nil, nil, err
	}
	f.Doing("trying honest work and every route under the changes")
	if why, err := f.tryAhead(ctx, needed); err != nil || why == "" {
		return slices.Concat(changes, sparing), needed, err
	}
	// It tries halves, to find the few to which there is an objection.
	for waiting := [][]rules.Change{changes}; len(waiting) > 0; {
		part := waiting[0]
		why, _, err := f.objections(ctx, slices.Concat(all, part, sparing))
		switch waiting = waiting[1:]; {
		case err != nil:
			return nil, nil, err
		case why == "":
			all = append(all, part...)
		case len(part) == 1:
			f.giveUp(part[0], why)
		default:
			waiting = slices.Insert(waiting, 0, part[:len(part)/2], part[len(part)/2:])
		}
	}
	if all == nil {
		return nil, nil, nil
	}
	all = append(all, sparing...)
	needed, err = f.needed(ctx, all)
	return all, needed, err
}

// tryAhead returns the objections to some changes. Honest work keeps one core busy and seldom fails, so the
// others take the routes meanwhile, which the proof then remembers.
func (f *fixer) tryAhead(ctx context.Context, changes []rules.Change) (string, error) {
	s, err := f.under(changes)
	if err != nil {
		return "", err
	}
	ahead, stop := context.WithCancel(ctx)
	defer stop()
	var why string
	var honest sync.WaitGroup
	honest.Go(func() {
		if why, _, err = f.objections(ctx, changes); why != "" || err != nil {
			stop()
		}
	})
	probes, _ := f.allRoutes(ahead, s) // the proof meets these errors again
	_, _ = f.see(ahead, s, probes)
	honest.Wait()
	return why, err
}

// ignoreStandIns has git pass over the files that a CLI's sandbox shows to commands, as `git add -A` fails on them.
func (f *fixer) ignoreStandIns(ctx context.Context, changes []rules.Change) ([]rules.Change, error) {
	s, err := f.under(changes)
	if err != nil || !s.confined || f.worked[newFiles.key()].Failed {
		return nil, err
	}
	done, err := f.try(ctx, s, []chore{newFiles})
	var names []string
	for line := range strings.Lines(done[newFiles.key()].Text + "\n") {
		if name, isNew := strings.CutPrefix(line, "?? "); isNew && !strings.Contains(f.worked[newFiles.key()].Text+"\n", line) {
			names = append(names, "/"+name)
			if strings.HasPrefix(name, f.facts.Folder+"/") && !strings.Contains(path.Base(name), ".") { // a real folder stays in sight
				names = append(names, "!/"+strings.TrimSpace(name)+"/\n")
			}
		}
	}
	if len(names) == 0 {
		return nil, err
	}
	return []rules.Change{{
		File: ".gitignore", InRepository: true, Spares: true,
		Reason: "The sandbox shows commands a placeholder for each file that it guards, and `git add -A` fails on those unless git ignores them. " +
			"Git will not show a real file of such a name either, until you commit it with `git add -f`.",
		Apply: func(data []byte) ([]byte, error) {
			// They come first, so that the project's own lines outrank them.
			lines := "# Placeholders of the agent's sandbox\n" + strings.Join(names, "")
			if len(data) > 0 {
				lines += "\n"
			}
			return append([]byte(lines), edit.WithoutMark(data)...), nil
		},
	}}, nil
}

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
