package toolchain_test

import (
	"fmt"
	"testing"
	"time"

	"reprobe/internal/testutil/testbed"
)

// BenchmarkWorkspace reports the time that one more trial adds to a run, one trial at a time.
func BenchmarkWorkspace(b *testing.B) {
	const extraTrials = 20
	for _, files := range []int{10, 50_000} {
		p := workspaceOf(b, files, "echo change >>README.md")
		for _, sandbox := range []string{"native", "docker"} {
			b.Run(fmt.Sprintf("%s/%d", sandbox, files), func(b *testing.B) {
				testbed.Require(b, sandbox)
				p.TB = b
				timeOf := func(trials int) time.Duration {
					begun := time.Now()
					p.reprobe(0, "run", "scenario.yaml", "--agent", "agent.yaml", "--sandbox", sandbox, "--concurrency", "1", "--trials", fmt.Sprint(trials))
					return time.Since(begun)
				}
				first, one := timeOf(1), timeOf(1)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric((timeOf(1+extraTrials)-one).Seconds()/extraTrials, "s/trial")
				b.ReportMetric(one.Seconds(), "s/run")
				b.ReportMetric(first.Seconds(), "s/first-run")
			})
		}
	}
}
