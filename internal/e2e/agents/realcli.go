// Package agents tests the adapters against the real CLIs, as `reprobe images build` installed them.
package agents

import (
	"testing"

	"reprobe/images"
	"reprobe/internal/testutil/testbed"
)

// Require skips the test where the sandbox does not work, or the CLI is not installed for it.
func Require(t *testing.T, cli, sandbox string) {
	t.Helper()
	testbed.Require(t, sandbox)
	var err error
	if sandbox == "native" {
		_, _, err = images.NativeDir(cli, "")
	} else {
		_, err = images.Find(t.Context(), "", cli, "")
	}
	if err != nil {
		testbed.Missing(t, "%v", err)
	}
}

// SlowOn makes a test a slow one for the CLIs that take seconds to start.
func SlowOn(t *testing.T, cli string) {
	t.Helper()
	if cli == "gemini-cli" || cli == "opencode" {
		testbed.Slow(t)
	}
}

// ForEach runs a subtest for each CLI on each sandbox.
func ForEach(t *testing.T, test func(t *testing.T, cli, sandbox string)) {
	for _, cli := range images.CLIs() {
		for _, sandbox := range []string{"native", "docker"} {
			t.Run(cli+"/"+sandbox, func(t *testing.T) {
				Require(t, cli, sandbox)
				test(t, cli, sandbox)
			})
		}
	}
}
