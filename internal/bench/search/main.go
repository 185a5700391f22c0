// Command search measures the guided scheduler against the random one, on agents with planted bugs.
// It prints a Markdown table. Its figures count trials, so the speed of the machine does not matter.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"reprobe/internal/bench/search/outside"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "bench-search:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var b bench
	flag.IntVar(&b.first, "first", 1001, "the first seed; those below 1000 were used for tuning")
	flag.IntVar(&b.seeds, "seeds", 40, "campaigns for each family and scheduler")
	flag.IntVar(&b.trials, "trials", 120, "trials for each campaign; the random scheduler also gets four times as many")
	sets := flag.String("sets", "held,open,kept", "comma-separated `names`; last is for a last measurement, never for tuning")
	flag.Parse()
	if b.seeds < 1 || b.trials < 1 || flag.NArg() > 0 {
		return errors.New("-seeds and -trials must be 1 or more, and there are no arguments")
	}

	debug.SetGCPercent(800) // the heap is tiny, and nearly all of it is garbage
	dir, err := os.MkdirTemp("", "reprobe-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if b.scenario, err = outside.LayOut(dir); err != nil {
		return err
	}
	fmt.Printf("| Family | Planted | Random | Random, %d trials | Guided, 1 at once | Guided, 4 at once | Against random | Against %[1]d trials |\n"+
		"|---|--:|--:|--:|--:|--:|---|---|\n", longer*b.trials)
	for set := range strings.SplitSeq(*sets, ",") {
		var all scores
		for _, family := range outside.Families() {
			if !strings.HasPrefix(family, set+"_") {
				continue
			}
			s, err := b.compare(ctx, family)
			if err != nil {
				return err
			}
			s.print("`" + family + "`")
			all.add(s)
		}
		if all[planted] == nil {
			return fmt.Errorf("there is no set %q", set)
		}
		all.print("**All `" + set + "_`**")
	}
	return nil
}
