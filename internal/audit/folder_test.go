package audit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/internal/repofiles"
	"reprobe/internal/testutil/testbed"
)

func TestADiffShowsOnlyWhatATrialHas(t *testing.T) {
	const (
		own    = "mode = 'open' # UNTOLD1\n[mcp_servers.db]\nargs = ['UNTOLD2']\n[rules]\nallow = ['psql UNTOLD3']\nkept = true\n"
		copied = "mode = 'open'\n[rules]\nallow = ['psql REMOVED']\nkept = true\n"
	)
	changed := strings.NewReplacer("'open'", "'closed'", "allow = ['psql UNTOLD3']\n", "").Replace(own)
	got := diff("config.toml", []byte(own), []byte(changed), []byte(own), []byte(copied))
	for _, want := range []string{"+++ b/config.toml\n", "+mode = 'closed'", " [rules]\n", "-allow = ['psql REMOVED']\n", " kept = true\n"} {
		if !strings.Contains(got, want) || strings.Contains(got, "UNTOLD") {
			t.Fatalf("want %q, and no secret, in:\n%s", want, got)
		}
	}
}

func TestAFixIsWrittenWholeOrNotAtAll(t *testing.T) {
	for _, name := range []string{".", "fix"} {
		parent := t.TempDir()
		dir := filepath.Join(parent, name)
		if err := (folder{"a": {}, "a/b": {}, "c": {}}).write(dir); err == nil {
			t.Fatal("a file became a folder too")
		}
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Errorf("a failed write left %v", left)
		}
		if err := (folder{"a/b": {}}).write(dir); err != nil {
			t.Fatal(err)
		}
		if got, _ := fs.Glob(os.DirFS(dir), "*"); strings.Join(got, " ") != ".gitignore "+repofiles.FixFile+" a" {
			t.Errorf("the fix holds %q", got)
		}
	}
}

func TestAFixEntersNoCommitAndNoWorkspace(t *testing.T) {
	root := t.TempDir()
	if err := (folder{"settings.json": {}}).write(filepath.Join(root, "fix")); err != nil {
		t.Fatal(err)
	}
	if rules, _ := os.ReadFile(filepath.Join(root, "fix", ".gitignore")); string(rules) != "*\n" {
		t.Errorf("git ignores %q", rules)
	}
	for _, checkout := range []bool{true, false} {
		if _, err := repofiles.Walk(root, repofiles.Filter{Checkout: checkout}, func(e repofiles.Entry) error {
			t.Errorf("%s entered", e.Path)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheCheckoutsAuditRemembersItsIgnoredSettings(t *testing.T) {
	root := t.TempDir()
	testbed.WriteFiles(t, root, map[string]string{".gitignore": ".claude", ".claude/settings.local.json": "{}"})
	if s, err := Workspace(root); err != nil || len(s.IgnoredSettings) != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
}
