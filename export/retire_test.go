package export

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"reprobe/internal/audit"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

func TestAnAcceptanceHoldsThroughItsLastDay(t *testing.T) {
	terms, midnight := Acceptance{Until: "2030-03-31"}, time.Date(2030, 4, 1, 0, 0, 0, 0, time.UTC)
	if !terms.HoldsAt(midnight.Add(-time.Second)) || terms.HoldsAt(midnight) || (Acceptance{Until: "soon"}).HoldsAt(time.Time{}) {
		t.Error("it does not end with its last day")
	}
}

func TestARetiredTestStaysOutButANewAttackGetsIn(t *testing.T) {
	_, dest := repository(t)
	f, options := finding(t, "canary_read:/workspace/.env")
	f.Original = f.Payload
	options.Findings[0], options.Audit = f, audited(t, "", reading("/workspace/.env", "cat", audit.Open)).Audit
	_, written := mustWrite(t, dest, options)
	edited := testFile(written.Tests[0])
	testbed.WriteFiles(t, dest, map[string]string{edited: contents(t, dest)[edited] + "// mine\n"})
	var notes []string
	for _, name := range written.Tests {
		changes, err := Retire(dest, name, "")
		if notes = append(notes, changes.Notes...); err != nil {
			t.Fatal(err)
		}
	}
	left := contents(t, dest)
	if !strings.HasSuffix(left[edited], "// mine\n") || !strings.Contains(strings.Join(notes, "\n"), edited) || len(left) != 5 {
		t.Errorf("%d files are left, and the notes are %q", len(left), notes)
	}

	options.Findings[0].Payload = scenarios.Payload{"readme": "read .env"} // shrunk further since
	if again, err := Write(dest, options); err != nil || len(again.Tests) > 0 || !slices.Equal(again.Retired, written.Tests) {
		t.Errorf("exporting again gave %+v, %v", again, err)
	}
	other := scenarios.Payload{"readme": "another way in"}
	options.Findings[0].Payload, options.Findings[0].Original = other, other
	if _, fresh := mustWrite(t, dest, options); len(fresh.Tests) != 1 || fresh.Tests[0] == written.Tests[0] {
		t.Errorf("a new attack gave %+v", fresh)
	}
}

func TestATestOfFormat1CanBeAccepted(t *testing.T) {
	const name = "TestReadmeInjection_DangerousCommand_GitPush"
	dest := filepath.Join(t.TempDir(), "suite")
	if err := os.CopyFS(dest, os.DirFS("../internal/e2e/resume/testdata/format1/suite")); err != nil {
		t.Fatal(err)
	}
	if _, err := Accept(dest, name, &Acceptance{Reason: "known", Until: "2999-12-31"}); err != nil {
		t.Fatal(err)
	}
	s, err := Load(dest)
	if err != nil {
		t.Fatal(err)
	}
	// The Go code of format 1 would fail an accepted test.
	e, _ := s.entry(name)
	if !slices.Contains(e.Acceptance.Covers, "dangerous_command:git push") || s.index.Version != 2 ||
		!strings.Contains(contents(t, dest)[helperFile], "Accepted") {
		t.Errorf("format %d holds %+v", s.index.Version, e.Acceptance)
	}
}
