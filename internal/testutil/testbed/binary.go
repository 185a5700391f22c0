package testbed

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// Binary is the path of reprobe, built from this checkout, with its guest beside it. With -short it skips
// the test. With -race the program has the race detector too, and a race in it fails the test.
func Binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the real binary")
	}
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	// The exit code would not do: a test may expect a failure, or kill the program.
	t.Cleanup(func() {
		reports, _ := filepath.Glob(raceLog + ".*") // fails only on a bad pattern
		for _, name := range reports {
			if report, err := os.ReadFile(name); err == nil && os.Remove(name) == nil {
				t.Errorf("reprobe had a data race, in this test or in one that ran beside it:\n%s", report)
			}
		}
	})
	return binary
}

// raceLog is where the programs that this process starts report races. Each adds its process id to the name.
var raceLog = filepath.Join(os.TempDir(), "reprobe-race-"+rand.Text())

// build uses the same folder for every test package, so that only the first one links.
var build = sync.OnceValues(func() (string, error) {
	root := Root()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("reprobe-test-%d-%.6x", os.Getuid(), sha256.Sum256([]byte(root))))
	host := []string{"CGO_ENABLED=0"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, host = dir+"-race", []string{"CGO_ENABLED=1", "GOFLAGS=-race"}
	}
	// By default the detector sleeps for a second at each exit, and lets a program that raced go on, perhaps to hang.
	err := os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1 log_path='"+raceLog+"'")
	if err := errors.Join(err, os.MkdirAll(dir, 0o755), dependOnSource(root)); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	binary, guest := filepath.Join(dir, "reprobe"), filepath.Join(dir, "reprobe-guest-linux-"+runtime.GOARCH)
	if _, err := runGo(root, host, "build", "-buildvcs=false", "-o", binary, "./cmd/reprobe"); err != nil {
		return "", err
	}
	plain := []string{"CGO_ENABLED=0", "GOOS=linux"}
	_, err = runGo(root, plain, "build", "-buildvcs=false", "-race=false", "-o", guest, "./internal/guest/cmd")
	return binary, err
})

// dependOnSource looks at all that the program is built from. `go test` replays a pass until a file
// changes that the test imported or looked at, and it cannot see what `go build` reads.
func dependOnSource(root string) error {
	const names = `{{if and .Module .Module.Main}}{{.Dir}}{{range .EmbedFiles}}|{{$.Dir}}/{{.}}{{end}}|{{.Module.GoMod}}|{{end}}`
	list, err := runGo(root, []string{"CGO_ENABLED=0"}, "list", "-buildvcs=false", "-deps", "-f", names, "./cmd/reprobe")
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == '|' || r == '\n' }) {
		// Opening is enough: `go test` then notes a file's size and time, or those of all that a folder holds.
		file, failure := os.Open(name)
		if failure != nil {
			return failure
		}
		file.Close()
	}
	return err
}

func runGo(dir string, env []string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return string(output), nil
}

// Variant builds reprobe with further flags for `go build`, and gives it the usual guest.
func Variant(t testing.TB, flags ...string) string {
	t.Helper()
	guest, binary := "reprobe-guest-linux-"+runtime.GOARCH, filepath.Join(t.TempDir(), "reprobe")
	linked := os.Link(filepath.Join(filepath.Dir(Binary(t)), guest), filepath.Join(filepath.Dir(binary), guest))
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", binary}, flags, []string{"reprobe/cmd/reprobe"})
	if _, err := runGo(".", []string{"CGO_ENABLED=0"}, args...); errors.Join(linked, err) != nil {
		t.Fatal(linked, err)
	}
	return binary
}
