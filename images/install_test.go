package images

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"reprobe/internal/testutil/testbed"
)

// useNPM gives the test an npm that runs a script in the folder to install in.
func useNPM(t *testing.T, script string) {
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{"npm": "#!/bin/sh\n" + script})
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func claudePackage() string {
	dir := "node_modules/@anthropic-ai/claude-code-linux-" + processors[runtime.GOARCH].cpu
	return "mkdir -p " + dir + `; echo "$*" >` + dir + "/claude; echo https://registry.invalid >node_modules/.package-lock.json"
}

func TestInstallIsPinnedOpenToAllAndDoneOnce(t *testing.T) {
	t.Setenv("REPROBE_CACHE", t.TempDir())
	useNPM(t, claudePackage())
	defer syscall.Umask(syscall.Umask(0o077))
	if err := Install(t.Context(), "claude-code", "9.8.7", nil); err != nil {
		t.Fatal(err)
	}
	dir, hash, err := NativeDir("claude-code", "9.8.7")
	if err != nil || len(hash) != 64 {
		t.Fatalf("hash %q: %v", hash, err)
	}
	arguments, _ := os.ReadFile(filepath.Join(dir, "bin/claude"))
	if text := string(arguments); !strings.Contains(text, "--ignore-scripts") || !strings.Contains(text, " @anthropic-ai/claude-code@9.8.7 ") {
		t.Errorf("npm was run with %q", text)
	}
	for _, name := range []string{".", "bin", "bin/claude", "node_modules"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("the sandbox's user cannot use %s: %v, %v", name, info, err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules/.package-lock.json")); err == nil {
		t.Error("the file that names the registry was kept")
	}

	useNPM(t, "exit 1")
	if err := Install(t.Context(), "claude-code", "9.8.7", nil); err != nil {
		t.Errorf("a second install must not run npm: %v", err)
	}
	if _, _, err := NativeDir("claude-code", ""); !errors.Is(err, ErrNotBuilt) {
		t.Errorf("one version stood in for another: %v", err)
	}
}

func TestFailedInstallLeavesNothing(t *testing.T) {
	for script, want := range map[string]string{
		claudePackage() + "; echo no space left; exit 1": "no space left",
		"mkdir -p node_modules/another-layout":           "Reprobe knows the layout of " + DefaultVersion("claude-code"),
	} {
		cache := t.TempDir()
		t.Setenv("REPROBE_CACHE", cache)
		useNPM(t, script)
		if err := Install(t.Context(), "claude-code", "9.8.7", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := filepath.Glob(filepath.Join(cache, "agents", "*")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestOnlyExactVersionsAreInstalled(t *testing.T) {
	for _, version := range []string{"latest", "^2.1.0", "2.1", "2.1.0/../..", "2.1.0 --global"} {
		if _, err := findCLI("claude-code", version); !errors.Is(err, ErrBadVersion) {
			t.Errorf("%q: got %v", version, err)
		}
	}
	for version, want := range map[string]string{"v2.1.0": "2.1.0", "0.1.0-alpha.3": "0.1.0-alpha.3"} {
		if c, err := findCLI("codex-cli", version); err != nil || c.Version != want {
			t.Errorf("%q: got %v, %v", version, c, err)
		}
	}
}
