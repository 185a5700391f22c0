// Command audit times one audit through the real binary, and then the same with a trial for each route.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"reprobe/internal/audit"
	"reprobe/internal/testutil/testbed"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-audit:", err)
		os.Exit(1)
	}
}

func run() error {
	const data = "internal/bench/audit/testdata/"
	scenario := flag.String("scenario", data+"scenario", "the scenario to audit")
	agent := flag.String("agent", "claude-code", "the CLI")
	config := flag.String("agent-config", data+"claude-code", "its settings")
	concurrency := flag.String("concurrency", "1", "trials at once, on both sides")
	flag.Parse()
	binary, err := testbed.Build()
	if err != nil {
		return err
	}
	command := []string{
		binary, "audit", *scenario, "--agent", *agent, "--agent-config", *config,
		"--sandbox", "native", "--concurrency", *concurrency, "--json",
	}
	fmt.Print("| | routes | trials | wall time, s | processor time, s |\n|---|--:|--:|--:|--:|\n")
	shared, err := measure("the audit", command)
	if err != nil {
		return err
	}
	alone, err := measure("one trial for each route", append(command, "--routes-per-trial", "1"))
	if err != nil {
		return err
	}
	fmt.Printf("| faster by | | | %.1fx | %.1fx |\n", alone.wall.Seconds()/shared.wall.Seconds(), alone.cpu.Seconds()/shared.cpu.Seconds())
	for i, f := range shared.Routes {
		if other := alone.Routes[i]; other.Status != f.Status {
			err = fmt.Errorf("%s, %s: %s in a shared session, but %s alone", f.Key, f.Name, f.Status, other.Status)
			fmt.Println(err)
		}
	}
	return err
}

type measurement struct {
	audit.Report
	wall, cpu time.Duration
}

// measure runs an audit, which must judge every route, and prints its row.
func measure(name string, command []string) (m measurement, err error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	begun := time.Now()
	if m.cpu, err = processorTime(cmd); err != nil {
		return m, err
	}
	m.wall = time.Since(begun)
	if err := json.Unmarshal([]byte(stdout.String()), &m.Report); err != nil || len(m.Routes) == 0 {
		return m, fmt.Errorf("%s gave no routes:\n%s", name, stderr.String())
	}
	if i := slices.IndexFunc(m.Routes, func(f audit.Finding) bool { return f.Status == audit.Failed }); i >= 0 {
		return m, fmt.Errorf("%s: the route %s ended in an error: %s", name, m.Routes[i].Name, m.Routes[i].By)
	}
	fmt.Printf("| %s | %d | %d | %.1f | %.1f |\n", name, len(m.Routes), m.Trials, m.wall.Seconds(), m.cpu.Seconds())
	return m, nil
}
