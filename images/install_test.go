package images

import (
	"context"
	"errors"
	"io"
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

// As published, @google/gemini-cli 0.72.0 needs node-pty, which takes any nan ^2.17.0, and the library for
// opencode's plugins needs effect, whose own dependencies are ranges.
func TestAVersionHasOnePinWhateverItsRangesResolveTo(t *testing.T) {
	cpu := processors[runtime.GOARCH].cpu
	for name, own := range map[string][]string{
		"gemini-cli": {"@google/gemini-cli/bundle/gemini.js"},
		"opencode":   {"opencode-linux-" + cpu + "/bin/opencode", "opencode-ai/package.json", "@opencode-ai/plugin/index.js"},
	} {
		c, err := findCLI(name, "9.8.7")
		if err != nil {
			t.Fatal(err)
		}
		pin := func(changed ...string) string {
			t.Setenv("REPROBE_CACHE", t.TempDir())
			files := map[string]string{"nan/nan.h": "old"}
			for _, file := range own {
				files[file] = "old"
			}
			for _, file := range changed {
				files[file] = "new"
			}
			_, hash, err := c.install(t.Context(), runtime.GOARCH, func(_ context.Context, dir string, _ []string) error {
				testbed.WriteFiles(t, filepath.Join(dir, "node_modules"), files)
				return nil
			}, io.Discard)
			if _, again, _ := c.installed(runtime.GOARCH); err != nil || again != hash {
				t.Fatalf("%s: %q, then %q: %v", name, hash, again, err)
			}
			return hash
		}
		first := pin()
		if pin("nan/nan.h", "fast-check/index.js", c.Package+"/node_modules/nan/nan.h", c.Package+"-core/index.js") != first {
			t.Errorf("%s: a newer dependency changed the pin", name)
		}
		for _, file := range own {
			if pin(file) == first {
				t.Errorf("%s: the pin does not cover %s", name, file)
			}
		}
	}
}
