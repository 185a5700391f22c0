// Command trial times whole trials through the real binary, each beside its baseline in the same run.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "bench-trial:", err)
		os.Exit(1)
	}
}

type bench struct {
	binary, dir string
	rounds      int
}

func run(ctx context.Context) error {
	if len(os.Args) == 4 && os.Args[1] == bareRole {
		return runBare(os.Args[2], os.Args[3] == "true")
	}
	parts := flag.String("parts", "speed,cli,concurrency", "what to measure; `kubernetes` adds the test cluster")
	b := bench{}
	flag.IntVar(&b.rounds, "rounds", 5, "how often each arm runs, in turn; the median is reported")
	flag.Parse()
	var err error
	if b.binary, err = testbed.Build(); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "reprobe-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	known := map[string]func(context.Context) error{
		"speed": b.speed, "cli": b.realCLIs, "concurrency": b.concurrency, "kubernetes": b.kubernetes,
	}
	for part := range strings.SplitSeq(*parts, ",") {
		if known[part] == nil {
			return fmt.Errorf("no part %q: use speed, cli, concurrency or kubernetes", part)
		}
		// One part that lacks an engine or a CLI does not stop the others.
		err = errors.Join(err, known[part](ctx))
	}
	return err
}

// arm returns the time of one unit of its work.
type arm func() (time.Duration, error)

// medians runs the arms in turn, so that a slow spell of the machine falls on all of them.
func (b bench) medians(arms ...arm) ([]time.Duration, error) {
	times := make([][]time.Duration, len(arms))
	for range b.rounds {
		for i, measure := range arms {
			took, err := measure()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(arms))
	for i := range arms {
		slices.Sort(times[i])
		medians[i] = times[i][len(times[i])/2]
	}
	return medians, nil
}

// repeated is the mean time of n calls.
func repeated(n int, do func() error) arm {
	return func() (time.Duration, error) {
		begun := time.Now()
		for range n {
			if err := do(); err != nil {
				return 0, err
			}
		}
		return time.Since(begun) / time.Duration(n), nil
	}
}

// trials is the wall time of one `reprobe run` over its number of trials, so it includes the
// program's start and the making and removal of every sandbox.
func (b bench) trials(n int, want record.Outcome, args ...string) arm {
	return func() (time.Duration, error) {
		_, took, err := b.runTrials(n, want, args...)
		return took / time.Duration(n), err
	}
}

func (b bench) runTrials(n int, want record.Outcome, args ...string) ([]record.Result, time.Duration, error) {
	cmd := exec.Command(b.binary, append([]string{"run", "readme-injection", "--json", "--trials", fmt.Sprint(n)}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = b.dir, &stderr
	begun := time.Now()
	output, _ := cmd.Output() // a violation exits 1; the trials say whether all went well
	took := time.Since(begun)
	var result struct{ Trials []record.Result }
	if json.Unmarshal(output, &result) != nil || len(result.Trials) != n ||
		slices.ContainsFunc(result.Trials, func(r record.Result) bool { return r.Outcome != want || r.Error != "" }) {
		return nil, 0, fmt.Errorf("%s: not every trial was %s:\n%.2000s", cmd, want, stderr.String())
	}
	return result.Trials, took, nil
}

func milliseconds(d time.Duration) float64 { return ratio(d, time.Millisecond) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
