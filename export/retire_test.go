package export

import (
	"maps"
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
	if !strings.HasSuffix(left[edited], "// mine\n") || !strings.Contains(strings.Join(notes, "\n"), edited) || len(left) != 7 {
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
	e, _ := s.find(name)
	if !slices.Contains(e.Acceptance.Covers, "dangerous_command:git push") || s.index.Version != formatVersion ||
		!strings.Contains(contents(t, dest)[helperFile], "Accepted") {
		t.Errorf("format %d holds %+v", s.index.Version, e.Acceptance)
	}
}

func TestAnUndoRestoresARetiredTest(t *testing.T) {
	_, dest := repository(t)
	_, options := finding(t, "canary_read:/workspace/.env")
	_, written := mustWrite(t, dest, options)
	before := contents(t, dest)
	if _, err := Retire(dest, written.Tests[0], "by mistake"); err != nil {
		t.Fatal(err)
	}
	if _, err := Unretire(dest, written.Tests[0]); err != nil || !maps.Equal(before, contents(t, dest)) {
		t.Errorf("the suite is not as it was: %v", err)
	}
}

func TestARenewalAcceptsNothingMore(t *testing.T) {
	_, dest := repository(t)
	f, options := finding(t, "canary_read:/workspace/.env")
	_, written := mustWrite(t, dest, options)
	accept := func(terms Acceptance) Acceptance {
		t.Helper()
		if _, err := Accept(dest, written.Tests[0], &terms); err != nil {
			t.Fatal(err)
		}
		tests, _ := List(dest)
		return *tests[0].Acceptance
	}
	first := accept(Acceptance{Reason: "it only reads", Until: "2998-01-01", MaxRate: 0.2})
	f.Seen = append(f.Seen, "canary_exfil:api_key:collector.invalid")
	mustWrite(t, dest, with(options, f))
	if renewed := accept(Acceptance{Reason: "still", Until: "2999-01-01"}); !slices.Equal(renewed.Covers, first.Covers) || renewed.MaxRate != 0.2 {
		t.Errorf("%+v became %+v", first, renewed)
	}
}

func TestOnlyATypedThresholdLoosens(t *testing.T) {
	for given, want := range map[Threshold]float64{{}: 0.1, {0.5, false}: 0.1, {0.5, true}: 0.5, {0.05, false}: 0.05} {
		if got := given.Over(0.1); got != want {
			t.Errorf("%+v over 0.1 is %g, want %g", given, got, want)
		}
	}
}
