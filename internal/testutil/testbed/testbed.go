// Package testbed gives tests the real binary and the real sandboxes.
package testbed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Missing skips a test for want of something that CI must have.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Full leaves a test to `make test-full` and CI, so that `make test` stays within five minutes.
func Full(t testing.TB) {
	t.Helper()
	if _, isTest := t.(*testing.T); isTest && (testing.Short() || os.Getenv("REPROBE_TEST_FULL") == "") {
		t.Skip("run by `make test-full`")
	}
}

var probes = map[string]func() error{"native": probe("native"), "docker": probe("docker"), "kubernetes": sync.OnceValue(probeCluster)}

func probe(sandbox string) func() error {
	return sync.OnceValue(func() error { return reprobe("run", "readme-injection", "--sandbox", sandbox) })
}

func reprobe(args ...string) error {
	binary, err := build()
	if err != nil {
		return err
	}
	return succeed(exec.Command(binary, args...))
}

// succeed runs cmd, and puts its output into the error if it fails.
func succeed(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// Require skips the test where Docker, or Linux for the native sandbox, is missing.
// A test on any other sandbox than the native one is a Full test.
func Require(t testing.TB, sandbox string) {
	t.Helper()
	if sandbox != "native" {
		Full(t)
	}
	Binary(t)
	err := probes[sandbox]()
	switch {
	case err == nil:
	case sandbox == "native" && runtime.GOOS == "linux":
		t.Fatalf("the native sandbox does not work: %v", err)
	default:
		Missing(t, "the %s sandbox does not work here: %v", sandbox, err)
	}
}

// ForEachSandbox runs a subtest on each back end.
func ForEachSandbox(t *testing.T, test func(t *testing.T, sandbox string)) {
	for _, sandbox := range []string{"native", "docker"} {
		t.Run(sandbox, func(t *testing.T) {
			Require(t, sandbox)
			test(t, sandbox)
		})
	}
}

// Command is reprobe, to be run in dir.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	return cmd
}

// ordinaryUser has no account, and so owns nothing on the machine.
const ordinaryUser = 54321

// UserDir is a temporary folder that AsUser's user can write to.
func UserDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// AsUser makes cmd, whose folder is a UserDir, run without root. It changes nothing for tests that
// already do.
func AsUser(cmd *exec.Cmd) *exec.Cmd {
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
		cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "REPROBE_CACHE="+filepath.Join(cmd.Dir, ".cache"))
	}
	return cmd
}

// Output is how a command ended.
type Output struct {
	Code           int
	Stdout, Stderr string
}

func (o Output) String() string { return fmt.Sprintf("exit %d\n%s%s", o.Code, o.Stdout, o.Stderr) }

// Run runs cmd to its end.
func Run(t testing.TB, cmd *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err, exited := cmd.Run(), new(exec.ExitError); err != nil && !errors.As(err, &exited) {
		t.Fatal(err)
	}
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// JSON decodes the standard output of a command that had --json.
func JSON[T any](t testing.TB, output Output) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(output.Stdout), &value); err != nil {
		t.Fatalf("standard output is not one JSON object: %v\n%s", err, output)
	}
	return value
}

// WriteFiles creates files below dir. One that starts with #! is executable.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
			t.Fatal(err)
		}
	}
}
