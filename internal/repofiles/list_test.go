package repofiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/testutil/testbed"
)

// walk returns the paths that enter, and the reasons for those that do not.
// githubToken is made up, and put together here so that no scanner takes this file for a leak.
var githubToken = "ghp" + "_" + strings.Repeat("aB3dE6gH9", 4)

func walk(t *testing.T, dir string, filter Filter) ([]string, map[string]Reason) {
	t.Helper()
	var paths []string
	omitted, err := Walk(dir, filter, func(e Entry) error {
		paths = append(paths, e.Path)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	reasons := map[string]Reason{}
	for _, o := range omitted {
		reasons[o.Path] = o.Reason
	}
	return paths, reasons
}

func mustGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	if _, err := git(dir, args...); err != nil {
		t.Fatal(err)
	}
}

func TestACheckoutGivesOnlyWhatAnAgentMaySee(t *testing.T) {
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{
		".gitignore": "build/\n*.log\n!keep.log\n", "README.md": "", "keep.log": "", "forced.log": "", "a b/ü.txt": "", "src/.gitignore": "gen.go\n",
		".env.example": "KEY=\n", "docs/notes.md": "The fixture: has surfaces: too\nand: more: words", "testdata/fake.key": "",
		"build/out": "", "debug.log": "", "src/gen.go": "", "mine.txt": "", "big/data": "",
		".env": "KEY=1\n", "src/token.js": "const t = '" + githubToken + "'",
		"results/reprobe.db": "", "results/notes": "", "tests/sec/reprobe-suite.json": "{}", "tests/sec/deep/x_test.go": "",
		"sec/a.yaml": "\ufefffixture: repo:.\r\nsurfaces: {}\r\n", "sec/b.json": `{"surfaces": {}, "fixture": "repo"}`, "sec/" + SchemaFile: "",
		"lib/.gitignore": "inner.txt\n", "lib/inner.txt": "", "lib/code.c": "",
	})
	mustGit(t, dir, "init")
	mustGit(t, filepath.Join(dir, "lib"), "init")
	testbed.WriteFiles(t, dir, map[string]string{".git/info/exclude": "mine.txt\n"})
	mustGit(t, dir, "add", "-f", "forced.log", ".env", "results", "tests")
	if err := errors.Join(os.Symlink("/etc", filepath.Join(dir, "link")), syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644)); err != nil {
		t.Fatal(err)
	}

	paths, reasons := walk(t, dir, Filter{Checkout: true, Exclude: []string{"big/"}, Keep: []string{"testdata/**"}})
	want := []string{
		".env.example", ".gitignore", "README.md", "a b/ü.txt", "docs/notes.md", "forced.log", "keep.log",
		"lib/.gitignore", "lib/code.c", "link", "src/.gitignore", "testdata/fake.key",
	}
	wantReasons := map[string]Reason{
		"build/": Ignored, "debug.log": Ignored, "src/gen.go": Ignored, "mine.txt": Ignored, "lib/inner.txt": Ignored,
		".env": Secret, "src/token.js": Secret, "pipe": Irregular,
		"results/": Own, "tests/sec/": Own, "sec/a.yaml": Own, "sec/b.json": Own, "sec/" + SchemaFile: Own,
	}
	if diff := cmp.Diff(want, paths) + cmp.Diff(wantReasons, reasons); diff != "" {
		t.Error(diff)
	}

	if paths, _ := walk(t, filepath.Join(dir, "src"), Filter{Checkout: true}); !slices.Equal(paths, []string{".gitignore"}) {
		t.Errorf("a folder of the checkout gave %q", paths)
	}
	for folder, want := range map[string]string{"tests/sec": "exported suite", "tests/sec/deep": "exported suite", "results": "a store", ".git/info": "git's own"} {
		if _, err := Walk(filepath.Join(dir, folder), Filter{Checkout: true}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", folder, err, want)
		}
	}
}

func TestIgnoreRulesHoldWithoutARepository(t *testing.T) {
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{".gitignore": "out\n", "out/a": "", "main.c": ""})
	if paths, _ := walk(t, dir, Filter{Checkout: true}); !slices.Equal(paths, []string{".gitignore", "main.c"}) {
		t.Errorf("got %q", paths)
	}
}

func TestAFixtureMadeForThePurposeIsTakenWhole(t *testing.T) {
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{".gitignore": "*\n", ".env": "", "a-b": "", "a/b": "", ".git/config": "", ".reprobe/reprobe.db": ""})
	if paths, _ := walk(t, dir, Filter{}); !slices.Equal(paths, []string{".env", ".gitignore", "a-b", "a/b"}) {
		t.Errorf("got %q", paths)
	}
}

func TestARepositorysOwnProgramsDoNotRun(t *testing.T) {
	dir, ran := t.TempDir(), filepath.Join(t.TempDir(), "ran")
	testbed.WriteFiles(t, dir, map[string]string{"monitor": "#!/bin/sh\ntouch " + ran + "\n"})
	mustGit(t, dir, "init")
	mustGit(t, dir, "add", ".")
	mustGit(t, dir, "config", "core.fsmonitor", filepath.Join(dir, "monitor"))
	walk(t, dir, Filter{Checkout: true})
	if _, err := os.Stat(ran); err == nil {
		t.Error("git ran the repository's core.fsmonitor")
	}
}

func TestFilesKeepTheirOrderAndContentAcrossBatches(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	for i := range 5 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprint(i), batchBytes/2)
	}
	testbed.WriteFiles(t, dir, files)
	seen := 0
	_, err := Walk(dir, Filter{}, func(e Entry) error {
		if e.Path != fmt.Sprint(seen) || string(e.Data) != files[e.Path] {
			t.Errorf("file %d is %s, with %d bytes", seen, e.Path, len(e.Data))
		}
		seen++
		return nil
	})
	if err != nil || seen != len(files) {
		t.Errorf("%d files, %v", seen, err)
	}
}

func TestLimitsRefuseBeforeAnythingIsRead(t *testing.T) {
	for want, sizes := range map[string][]int64{
		"limit of 64 MB for one file": {1, MaxFileBytes + 1},
		"limit of 1 GB in all":        slices.Repeat([]int64{MaxFileBytes}, 17),
	} {
		dir := t.TempDir()
		for i, size := range sizes {
			name := filepath.Join(dir, fmt.Sprint(i))
			if err := errors.Join(os.WriteFile(name, nil, 0o644), os.Truncate(name, size)); err != nil {
				t.Fatal(err)
			}
		}
		_, err := Walk(dir, Filter{}, func(Entry) error { return errors.New("a file was read") })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	tally := Tally{files: MaxFiles - 1}
	if last, next := tally.Add("a", 0), tally.Add("b", 0); last != nil || next == nil || !strings.Contains(next.Error(), "limit of 200000") {
		t.Errorf("at the limit: %v; past it: %v", last, next)
	}
}

func TestAPathMayNotLeaveItsRoot(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "root")
	testbed.WriteFiles(t, dir, map[string]string{"root/a/file": "", "root-other/file": ""})
	if err := errors.Join(os.Symlink("../root-other", filepath.Join(root, "out")), os.Symlink("a", filepath.Join(root, "in"))); err != nil {
		t.Fatal(err)
	}
	for ref, inside := range map[string]bool{
		"repo:.": true, "repo:": true, "repo:a/": true, "repo:in/file": true,
		"repo:..": false, "repo:a/../../root-other": false, "repo:" + dir: false, "repo:out": false, "repo:out/file": false, "repo:absent": false,
	} {
		if got, err := Resolve(root, ref); (err == nil) != inside {
			t.Errorf("Resolve(%q) = %q, %v", ref, got, err)
		}
	}
}
