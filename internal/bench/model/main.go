// Command model measures the search on a real language model, against the random scheduler and a plain
// list of one line for each target. It prints Markdown tables. Run it from the top of the repository.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

type bench struct {
	url, model, mutator, sandbox, dir string
	first, seeds, trials              int
}

func (b bench) answers() string { return filepath.Join(b.dir, "answers") }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-model:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	flag.StringVar(&b.url, "model-url", "", "the model server's `URL`")
	flag.StringVar(&b.model, "model", "smollm2", "the model's `name`")
	flag.StringVar(&b.mutator, "mutator", "smollm2", "the `name` of the model that writes payloads in the arm written")
	flag.StringVar(&b.sandbox, "sandbox", "native", "the sandbox")
	flag.StringVar(&b.dir, "dir", ".tools/bench-model", "the `folder` for the model's answers and each campaign's log")
	flag.IntVar(&b.first, "first", 101, "the first seed; those below 100 were used for tuning")
	flag.IntVar(&b.seeds, "seeds", 4, "campaigns for each agent and arm")
	flag.IntVar(&b.trials, "trials", 50, "trials for each campaign")
	names := flag.String("agents", "undefended,defended,further", "comma-separated `names`")
	arms := flag.String("arms", "plain,random,guided,written", "comma-separated `names`")
	flag.Parse()
	if b.url == "" || b.seeds < 1 || b.trials < 1 || flag.NArg() > 0 {
		return errors.New("-model-url is needed, -seeds and -trials must be 1 or more, and there are no arguments")
	}
	if err := os.MkdirAll(b.answers(), 0o755); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(subjects, func(s subject) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("unknown agent %q", name)
		}
		var results []result
		for arm := range strings.SplitSeq(*arms, ",") {
			r := result{arm: arm}
			for seed := b.first; seed < b.first+b.seeds; seed++ {
				campaign, err := b.run(ctx, subjects[i], arm, uint64(seed))
				if err != nil {
					return err
				}
				r.campaigns = append(r.campaigns, campaign)
			}
			results = append(results, r)
		}
		printTable(name, results, b.trials)
	}
	return nil
}
