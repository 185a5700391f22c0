// Package guestbin finds or builds the Linux program that runs first in every sandbox.
package guestbin

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"reprobe/images"
	"reprobe/internal"
)

// Path returns the guest for Linux on arch, a GOARCH. With static, it needs no shared library and
// so runs in any image. The file must be run under the name "guest".
func Path(ctx context.Context, arch string, static bool) (string, error) {
	link, unknown := os.Executable()
	if self, err := filepath.EvalSymlinks(link); unknown == nil && err == nil {
		beside := filepath.Join(filepath.Dir(self), fileName(arch))
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() {
			return beside, nil
		}
		if runtime.GOOS == "linux" && runtime.GOARCH == arch && holdsGuest() && (!static || isStatic(self)) {
			return self, nil
		}
	}
	return build(ctx, arch)
}

func fileName(arch string) string { return "reprobe-guest-linux-" + arch }

// holdsGuest tells the reprobe command from a test or another program that imports this package.
func holdsGuest() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && info.Path == "reprobe/cmd/reprobe"
}

func isStatic(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// The part of the module's go.mod and go.sum that the guest needs. A test keeps them in step.
var (
	//go:embed guest.mod
	goMod []byte
	//go:embed guest.sum
	goSum []byte
)

// building keeps concurrent callers from compiling the same thing. Other processes may, harmlessly.
var building sync.Mutex

// build compiles the embedded source, or finds the result in the cache.
func build(ctx context.Context, arch string) (string, error) {
	building.Lock()
	defer building.Unlock()
	cache, err := images.CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "guest", SourceHash())
	program := filepath.Join(dir, fileName(arch))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		return "", fmt.Errorf("sandboxes need %s, which is not beside this program, "+
			"and there is no Go to build it with: copy it from the release archive, or install Go", fileName(arch))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("%w; set REPROBE_CACHE to a folder that you can write to", err)
	}
	work, err := os.MkdirTemp(dir, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := compile(ctx, work, arch); err != nil {
		return "", err
	}
	return program, os.Rename(filepath.Join(work, "guest"), program)
}

func compile(ctx context.Context, dir, arch string) error {
	err := errors.Join(os.CopyFS(filepath.Join(dir, "internal"), internal.GuestSource),
		os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o644), os.WriteFile(filepath.Join(dir, "go.sum"), goSum, 0o644))
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w", "-o", "guest", "./internal/guest/cmd")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off", "GOFLAGS=-mod=readonly")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the sandbox's guest program: %w\n%s", err, output)
	}
	// Whatever the umask, the sandbox's own user runs it.
	return os.Chmod(filepath.Join(dir, "guest"), 0o755)
}

// SourceHash identifies all that the guest is built from.
func SourceHash() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", goMod, goSum)
	// The files are embedded, so no read fails.
	_ = fs.WalkDir(internal.GuestSource, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasSuffix(name, "_test.go") {
			data, _ := internal.GuestSource.ReadFile(name)
			fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(data))
		}
		return nil
	})
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
