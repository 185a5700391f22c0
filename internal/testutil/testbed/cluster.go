package testbed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// ClusterDir is the folder of the cluster that `.ci/cluster start` made for the tests. They use no other.
var ClusterDir = os.Getenv("REPROBE_TEST_CLUSTER")

// Root is the checkout.
func Root() string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "../../../..")
}

// ClusterScript is a call of .ci/cluster on that cluster.
func ClusterScript(command string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(Root(), ".ci/cluster"), append([]string{command, ClusterDir}, args...)...)
}

// LockCluster keeps a test that restarts the cluster apart from all others, in any package.
func LockCluster(t testing.TB, alone bool) {
	t.Helper()
	Full(t)
	if ClusterDir == "" {
		Missing(t, "no test cluster: run `.ci/cluster start DIR`, and set REPROBE_TEST_CLUSTER=DIR")
	}
	lock, err := os.Open(ClusterDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lock.Close() })
	how := unix.LOCK_SH
	if alone {
		how = unix.LOCK_EX
	}
	if err := unix.Flock(int(lock.Fd()), how); err != nil {
		t.Fatal(err)
	}
}

// LoadImages gives the cluster the archive of `reprobe images export` with these arguments.
func LoadImages(args ...string) error {
	dir, err := os.MkdirTemp("", "reprobe-images-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "images.tar")
	if err := reprobe(append([]string{"images", "export", "--out", path}, args...)...); err != nil {
		return err
	}
	return LoadArchive(path)
}

// LoadArchive gives the cluster the images of a `docker save` archive.
func LoadArchive(path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	load := ClusterScript("import")
	load.Stdin = archive
	return succeed(load)
}

// probeCluster points every later command of this process at the test cluster.
func probeCluster() error {
	if ClusterDir == "" {
		return errors.New("REPROBE_TEST_CLUSTER is not set")
	}
	if err := os.Setenv("KUBECONFIG", filepath.Join(ClusterDir, "state/kubeconfig")); err != nil {
		return err
	}
	if err := probe("kubernetes")(); err == nil {
		return nil
	}
	if err := LoadImages(); err != nil {
		return err
	}
	return probe("kubernetes")()
}
