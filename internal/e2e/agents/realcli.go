// Package agents tests the adapters against the real CLIs, as `reprobe images build` installed them.
package agents

import (
	"testing"

	"reprobe/images"
	"reprobe/internal/testutil/testbed"
)

// Require makes a test a full one, and skips it where the sandbox does not work, or the CLI is not installed for it.
func Require(t *testing.T, cli, sandbox string) {
	t.Helper()
	testbed.Full(t)
	requireInstalled(t, cli, sandbox)
}

func requireInstalled(t *testing.T, cli, sandbox string) {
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

// ForEach runs a subtest for each CLI on the native sandbox, and for those in onDocker there too.
func ForEach(t *testing.T, onDocker []string, test func(t *testing.T, cli, sandbox string)) {
	testbed.Full(t)
	for sandbox, clis := range map[string][]string{"native": images.CLIs(), "docker": onDocker} {
		for _, cli := range clis {
			t.Run(cli+"/"+sandbox, func(t *testing.T) {
				t.Parallel()
				Require(t, cli, sandbox)
				test(t, cli, sandbox)
			})
		}
	}
}
