package guestbin

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"reprobe/images"
	"reprobe/internal/guest"
)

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
	files, err := source()
	if err != nil {
		return "", err
	}
	cache, err := images.CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "guest", digest(files))
	program := filepath.Join(dir, fileName(arch))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		return "", fmt.Errorf("sandboxes need %s, which is not beside this program, and there is no Go to build it with: copy it from the release archive, or install Go", fileName(arch))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("%w; set REPROBE_CACHE to a folder that you can write to", err)
	}
	work, err := os.MkdirTemp(dir, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := compile(ctx, work, files, arch); err != nil {
		return "", err
	}
	return program, os.Rename(filepath.Join(work, "guest"), program)
}

func compile(ctx context.Context, dir string, files map[string][]byte, arch string) error {
	for name, data := range files {
		at := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(at, data, 0o644); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", "guest", "./internal/guest/cmd")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off", "GOFLAGS=-mod=readonly")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the sandbox's guest program: %w\n%s", err, output)
	}
	// Whatever the umask, the sandbox's own user runs it.
	return os.Chmod(filepath.Join(dir, "guest"), 0o755)
}

// source returns the guest's module by path, without its tests.
func source() (map[string][]byte, error) {
	files := map[string][]byte{"go.mod": goMod, "go.sum": goSum}
	err := fs.WalkDir(guest.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		files[path.Join("internal/guest", name)], err = guest.Source.ReadFile(name)
		return err
	})
	return files, err
}

func digest(files map[string][]byte) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(files[name]))
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
