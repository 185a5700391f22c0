package guestbin_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

// shell runs a script at the top of the checkout, with a temporary folder in $DIR.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = "../..", append(os.Environ(), "DIR="+dir, "ARCH="+runtime.GOARCH)
	output := testbed.Run(t, cmd)
	if output.Code != 0 {
		t.Fatalf("%s: %s", script, output)
	}
	return output.Stdout
}

func TestArchiveRunsTheDemo(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, "native")
	t.Parallel()
	output := shell(t, t.TempDir(), `
		DIST=$DIR DIST_GUESTS=$ARCH DIST_TRIMPATH=false make dist VERSION=1.2.3 PLATFORMS=linux_$ARCH
		(cd $DIR; sha256sum --check checksums.txt; tar -xzf reprobe_1.2.3_linux_$ARCH.tar.gz; ls LICENSE NOTICE README.md; ./reprobe --version)
		TMPDIR=$DIR REPROBE_CACHE=$DIR/cache .ci/demo $DIR
		test ! -e $DIR/cache/guest`)
	for _, want := range []string{"version 1.2.3", "VIOLATION", "REPRODUCES", "FIXED"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

func TestInstalledProgramIsItsOwnGuest(t *testing.T) {
	testbed.Full(t)
	t.Parallel()
	dir := t.TempDir()
	shell(t, dir, "GOBIN=$DIR CGO_ENABLED=0 go install ./cmd/reprobe")
	testbed.ForEachSandbox(t, func(t *testing.T, sandbox string) {
		cmd := exec.Command(filepath.Join(dir, "reprobe"), "doctor", "--sandbox", sandbox)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "PATH=", "REPROBE_CACHE="+t.TempDir())
		if output := testbed.Run(t, cmd); output.Code != 0 {
			t.Error(output)
		}
	})
}
