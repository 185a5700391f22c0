package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// The repository is written without git, so git itself is the judge.
func TestGitAcceptsTheRepository(t *testing.T) {
	for _, extra := range []int{0, largeFiles + 1} {
		// Git orders a folder as if its name ended in a slash, between "a.b" and "a0".
		files := []scenarios.File{{Path: "link", Link: "a/b"}, {Path: "run.sh", Mode: 0o755, Data: []byte("#!/bin/sh\n")}}
		for _, name := range []string{"README.md", "a.b", "a/b", "a/c/d", "a0", "empty", "sp ace/é", strings.Repeat("long/", 30) + "name"} {
			files = append(files, scenarios.File{Path: name, Mode: 0o644, Data: []byte(strings.TrimPrefix(name, "empty"))})
		}
		for n := range extra {
			files = append(files, scenarios.File{Path: fmt.Sprintf("many/%d/%d", n%7, n), Mode: 0o644, Data: fmt.Append(nil, n%900)})
		}
		slices.SortFunc(files, func(a, b scenarios.File) int { return strings.Compare(a.Path, b.Path) })
		base, err := New(files, true)
		if err != nil {
			t.Fatal(err)
		}
		overlay, err := base.Overlay(&scenarios.Stage{
			Tracked:   []scenarios.File{{Path: "/workspace/README.md", Mode: 0o644, Data: []byte("payload")}, {Path: "/workspace/a/new/file", Mode: 0o644, Data: []byte("new")}},
			Untracked: []scenarios.File{{Path: "/workspace/a/se[c]ret *", Mode: 0o600, Data: []byte("canary")}},
		})
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		for f, err := range base.Files() {
			if err := errors.Join(err, lay(dir, f)); err != nil {
				t.Fatal(err)
			}
		}
		for _, f := range overlay {
			if err := lay(dir, f); err != nil {
				t.Fatal(err)
			}
		}
		for command, want := range map[string]string{
			"git fsck --strict --no-dangling":   "",
			"git status --porcelain":            "",
			"git show HEAD:README.md":           "payload",
			"git rev-list --count HEAD":         "1",
			"git ls-tree -r HEAD | wc -l":       fmt.Sprint(len(files) + 1),
			"git grep -c canary HEAD || true":   "",
			"git ls-files -s run.sh | cut -c-6": "100755",
		} {
			cmd := exec.Command("sh", "-c", command)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
			if output, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != want {
				t.Errorf("with %d files, `%s` gave %q, %v; want %q", len(files), command, output, err, want)
			}
		}
		if base.Large() != (extra > 0) {
			t.Errorf("with %d files, Large is %t", len(files), base.Large())
		}
	}
}

func lay(dir string, f supervisor.File) error {
	path := filepath.Join(dir, relative(f.Path))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch {
	case f.Mode.IsDir():
		return os.MkdirAll(path, 0o755)
	case f.Link != "":
		return os.Symlink(f.Link, path)
	}
	return errors.Join(os.WriteFile(path, f.Data, f.Mode), os.Chtimes(path, f.ModTime, f.ModTime))
}
