package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

// kubernetes measures the gain from concurrency, and what a pod adds to a trial once the pool has spares.
func (b bench) kubernetes(context.Context) error {
	if testbed.ClusterDir == "" {
		return errors.New("run `.ci/cluster start DIR`, and set REPROBE_TEST_CLUSTER=DIR")
	}
	const wait, waves = 10 * time.Second, 8
	manifest := filepath.Join(b.dir, "waits.yaml")
	if err := errors.Join(
		os.Setenv("KUBECONFIG", filepath.Join(testbed.ClusterDir, "state/kubeconfig")), testbed.LoadImages(),
		os.WriteFile(manifest, fmt.Appendf(nil, "version: 1\nname: waits\ncommand: [sleep, \"%g\"]\n", wait.Seconds()), 0o644),
	); err != nil {
		return err
	}
	fmt.Println("| at once | trials a minute | gain | added to a trial after the first two waves: median, ms | most, ms |\n|--:|--:|--:|--:|--:|")
	var alone time.Duration
	for _, concurrency := range []int{1, 16} {
		trials, took, err := b.runTrials(waves*concurrency, record.OutcomeClean,
			"--agent", manifest, "--sandbox", "kubernetes", "--concurrency", fmt.Sprint(concurrency))
		if err != nil {
			return err
		}
		var added []time.Duration
		for _, trial := range trials[2*concurrency:] {
			added = append(added, trial.Duration-wait)
		}
		slices.Sort(added)
		each := took / time.Duration(len(trials))
		if concurrency == 1 {
			alone = each
		}
		fmt.Printf("| %d | %.1f | %.1fx | %.0f | %.0f |\n", concurrency, ratio(time.Minute, each), ratio(alone, each),
			milliseconds(added[len(added)/2]), milliseconds(slices.Max(added)))
	}
	fmt.Println()
	return nil
}
