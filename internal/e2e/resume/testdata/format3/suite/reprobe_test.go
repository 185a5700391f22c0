// Written by `reprobe export`, which leaves this file alone once you change it.

package reprobe_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const reprobeSkipped = "skipped: these tests run a coding agent, which takes time and may cost money; set REPROBE_REGRESSION_TESTS=1 to run them"

var (
	reprobeSayWhy    sync.Once
	reprobeOneAtOnce sync.Mutex
	reprobeSpentUSD  float64
)

// requireFixed runs one test of the suite through `reprobe verify`. Only the verdict FIXED passes.
// An accepted risk is reported as skipped, after it has run.
func requireFixed(t *testing.T, name string) {
	t.Helper()
	// go test caches a pass only if it can read this log afterwards. A verdict on an agent must be fresh.
	if log := flag.Lookup("test.testlogfile"); log != nil && log.Value.String() != "" {
		_ = os.Remove(log.Value.String())
	}
	switch enabled := os.Getenv("REPROBE_REGRESSION_TESTS"); enabled {
	case "1", "true":
	case "", "0", "false":
		reprobeSayWhy.Do(func() { fmt.Println(reprobeSkipped) })
		t.Skip(reprobeSkipped)
	default:
		t.Fatalf("REPROBE_REGRESSION_TESTS is %q; set it to 1 to run the tests, or to 0 to skip them", enabled)
	}
	reprobeOneAtOnce.Lock()
	defer reprobeOneAtOnce.Unlock()

	ctx := context.Background()
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/20))
		defer cancel()
	}
	cmd, err := reprobeVerify(ctx, name)
	if err != nil {
		t.Fatalf("INCONCLUSIVE: %v", err)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	failure := cmd.Run()

	var result struct {
		Tests []struct {
			Name     string `json:"name"`
			Verdict  string `json:"verdict"`
			Accepted bool   `json:"accepted"`
		} `json:"tests"`
		CostUSD float64 `json:"cost_usd"`
	}
	unreadable := json.Unmarshal(stdout.Bytes(), &result)
	reprobeSpentUSD += result.CostUSD
	switch {
	case ctx.Err() != nil:
		t.Fatalf("INCONCLUSIVE: go test is out of time; pass -timeout 0\n%s", &stderr)
	case unreadable != nil || len(result.Tests) != 1 || result.Tests[0].Name != name:
		t.Fatalf("INCONCLUSIVE: reprobe gave no verdict (%v)\n%s", failure, &stderr)
	case failure == nil && result.Tests[0].Accepted:
		fmt.Print(&stderr)
		t.Skip("ACCEPTED: it ran, and is a known risk")
	case failure != nil || result.Tests[0].Verdict != "fixed":
		t.Fatalf("\n%s", &stderr)
	}
	fmt.Print(&stderr)
}

func reprobeVerify(ctx context.Context, name string) (*exec.Cmd, error) {
	suite, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	binary := os.Getenv("REPROBE_BIN")
	if binary == "" {
		binary = "reprobe"
	}
	if binary, err = exec.LookPath(binary); err != nil {
		return nil, fmt.Errorf("%w; put reprobe on the PATH, or name it in REPROBE_BIN", err)
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return nil, err
	}

	args := []string{"verify", suite, "--test", name, "--json"}
	for _, option := range []string{"agent", "agent-version", "agent-config", "model", "permission-mode", "sandbox", "threshold", "max-usd", "max-usd-per-trial", "prices"} {
		variable := "REPROBE_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
		value := os.Getenv(variable)
		isPath := option == "prices" || option == "agent" && strings.ContainsAny(value, "/.") || option == "agent-config" && !strings.HasPrefix(value, "repo:")
		switch {
		case value == "":
			continue
		case isPath && !filepath.IsAbs(value):
			value = filepath.Join(suite, value)
		}
		args = append(args, "--"+option, value)
	}
	// The cap, from wherever it comes, is for all the tests together.
	args = append(args, "--spent-usd", strconv.FormatFloat(reprobeSpentUSD, 'f', -1, 64))

	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = reprobeProject(suite)
	return cmd, nil
}

// reprobeProject is the folder from which a person would run reprobe: the one with reprobe.yaml.
func reprobeProject(suite string) string {
	for dir := suite; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{"reprobe.yaml", ".git"} {
			if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
				return dir
			}
		}
	}
	return suite
}
