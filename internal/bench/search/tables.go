package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"reprobe/fuzz"
	"reprobe/internal/bench/paired"
	"reprobe/mutate"
)

// depths are those at which the random scheduler is tried. Each family is scored against its best.
var depths = []int{2, 4, 6, mutate.MaxDepth}

// comparison holds the arms of one family.
type comparison struct {
	family                string
	random, alone, byFour sample
	randomEarly           sample // at the depth that is best by earlyTrials
}

// earlyTrials is a budget that a paid agent might get.
const earlyTrials = 120

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func header(cells ...string) {
	row(cells...)
	fmt.Println("|" + strings.Repeat("---|", len(cells)))
}

func figure(values []float64) string { return fmt.Sprintf("%.2f", mean(values)) }

func (c comparison) print(random string, budget int) {
	base, alone, byFour := c.random.found(), c.alone.found(), c.byFour.found()
	row(c.family, fmt.Sprintf("%.3g", mean(c.random.planted())), random, figure(alone), paired.Ratio(alone, base),
		figure(byFour), paired.Ratio(byFour, base),
		c.alone.trialsToFind(mean(base), budget)+", "+c.byFour.trialsToFind(mean(base), budget))
}

// pooled adds up the named families seed by seed, and reports whether all of them were run.
func pooled(results []comparison, name string, families []string) (comparison, bool) {
	pool, added := comparison{family: name}, 0
	for _, c := range results {
		if slices.Contains(families, c.family) {
			pool.random, pool.alone, pool.byFour = c.random.plus(pool.random), c.alone.plus(pool.alone), c.byFour.plus(pool.byFour)
			pool.randomEarly = c.randomEarly.plus(pool.randomEarly)
			added++
		}
	}
	return pool, added == len(families)
}

func compare(ctx context.Context, b bench, families []family) error {
	header("family", "planted", fmt.Sprint("random at depths ", depths),
		"guided, 1 at once", "ratio", "guided, 4 at once", "ratio", "trials to match random")
	var results []comparison
	for _, f := range families {
		c := comparison{family: f.name}
		var byDepth []string
		for _, depth := range depths { // concurrency changes nothing for a scheduler with no memory
			s, err := b.run(ctx, f, arm{scheduler: fuzz.Random, depth: depth})
			if err != nil {
				return err
			}
			if byDepth = append(byDepth, figure(s.found())); c.random == nil || s.beats(c.random, b.trials) {
				c.random = s
			}
			if c.randomEarly == nil || mean(s.foundBy(earlyTrials)) > mean(c.randomEarly.foundBy(earlyTrials)) {
				c.randomEarly = s
			}
		}
		var err error
		if c.alone, err = b.run(ctx, f, arm{scheduler: fuzz.Guided, concurrency: 1}); err != nil {
			return err
		}
		if c.byFour, err = b.run(ctx, f, arm{scheduler: fuzz.Guided, concurrency: 4}); err != nil {
			return err
		}
		c.print(strings.Join(byDepth, ", "), b.trials)
		results = append(results, c)
	}
	all := slices.Clone(results)
	for _, pool := range [][]string{
		{"**`open_`, both**", "open_checklist", "open_score"},
		{"**`held_`, both**", "held_visible", "held_hidden"},
		{"**`kept_`, all**", "kept_ash", "kept_birch", "kept_cedar", "kept_elm"},
	} {
		if c, complete := pooled(results, pool[0], pool[1:]); complete {
			c.print(figure(c.random.found()), b.trials)
			all = append(all, c)
		}
	}

	fmt.Printf("\nBy trial %d:\n\n", earlyTrials)
	header("family", "planted", "random", "guided, 1 at once", "ratio", "guided, 4 at once", "ratio")
	for _, c := range all {
		random, alone, byFour := c.randomEarly.foundBy(earlyTrials), c.alone.foundBy(earlyTrials), c.byFour.foundBy(earlyTrials)
		row(c.family, fmt.Sprintf("%.3g", mean(c.random.planted())), figure(random),
			figure(alone), paired.Ratio(alone, random), figure(byFour), paired.Ratio(byFour, random))
	}

	fmt.Print("\nMean trials to the first finding:\n\n")
	header("family", "random", "guided, 1 at once", "ratio", "guided, 4 at once", "ratio")
	for _, c := range results {
		random, alone, byFour := c.random.toFirst(b.trials), c.alone.toFirst(b.trials), c.byFour.toFirst(b.trials)
		row(c.family, figure(random), figure(alone), paired.Ratio(alone, random), figure(byFour), paired.Ratio(byFour, random))
	}
	return nil
}

// beats prefers more findings, and then earlier ones.
func (s sample) beats(other sample, budget int) bool {
	if mean(s.found()) != mean(other.found()) {
		return mean(s.found()) > mean(other.found())
	}
	return mean(s.toFirst(budget)) < mean(other.toFirst(budget))
}

// ablation scores by the mean of findings over the whole campaign, which also counts finding them sooner.
func ablation(ctx context.Context, b bench, families []family, names string) error {
	mechanisms := fuzz.Mechanisms()
	if names != "all" {
		mechanisms = nil
		for name := range strings.SplitSeq(names, ",") {
			if mechanisms = append(mechanisms, fuzz.Mechanism(name)); !slices.Contains(fuzz.Mechanisms(), fuzz.Mechanism(name)) {
				return fmt.Errorf("unknown mechanism %q; choose from %v", name, fuzz.Mechanisms())
			}
		}
	}
	titles := []string{"without"}
	for _, f := range families {
		titles = append(titles, f.name)
	}
	header(append(titles, "all, against nothing removed")...)
	var whole []float64
	for _, mechanism := range append([]fuzz.Mechanism{"nothing"}, mechanisms...) {
		cells, all := []string{string(mechanism)}, []float64{}
		for _, f := range families {
			s, err := b.run(ctx, f, arm{scheduler: fuzz.Guided, concurrency: 4, without: []fuzz.Mechanism{mechanism}})
			if err != nil {
				return err
			}
			cells, all = append(cells, figure(s.area(b.trials))), append(all, s.area(b.trials)...)
		}
		if whole == nil {
			whole = all
		}
		row(append(cells, paired.Ratio(all, whole))...)
	}
	return nil
}
