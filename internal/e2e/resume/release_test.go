package resume

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/testutil/testbed"
)

// Each format folder in testdata is what a release wrote, or read, with the `status --json` that it printed.
// They are never regenerated: a new format gets a new folder.
func TestWhatEarlierReleasesStoredOpensWhole(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, "native")
	releases, err := filepath.Glob("testdata/format*")
	if err != nil || len(releases) == 0 {
		t.Fatalf("no stored releases: %v", err)
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			dir := unpack(t, release)
			run := func(code int, args ...string) testbed.Output {
				t.Helper()
				output := testbed.Run(t, testbed.Command(t, dir, args...))
				if output.Code != code {
					t.Fatalf("reprobe %s: %s", strings.Join(args, " "), output)
				}
				return output
			}
			recorded, err := os.ReadFile(filepath.Join(dir, "status.json"))
			if err != nil {
				t.Fatal(err)
			}
			then, now := testbed.JSON[state](t, testbed.Output{Stdout: string(recorded)}),
				testbed.JSON[state](t, run(0, "status", "--json"))
			if diff := cmp.Diff(then, now); diff != "" || len(now.Findings) == 0 {
				t.Fatalf("the store reads differently:\n%s", diff)
			}
			for _, c := range now.Candidates {
				if shown := run(0, "show", c.ID); !strings.Contains(shown.Stdout, "  * ") {
					t.Errorf("the evidence is lost: %s", shown)
				}
			}
			run(0, "report", "--out", "report.html")

			// Finished work is not paid for again, and unfinished work goes on.
			if again := testbed.JSON[struct {
				NewTrials *int `json:"new_trials"`
			}](t, run(0, "triage", "--resume", "--json")); *again.NewTrials != 0 {
				t.Errorf("triage ran %d trials again", *again.NewTrials)
			}
			resumed := testbed.JSON[state](t, run(0, "fuzz", "--resume", "--json"))
			if !cmp.Equal(resumed.Candidates, then.Candidates) {
				t.Errorf("a resume changed the candidates:\n%s", cmp.Diff(then.Candidates, resumed.Candidates))
			}
			longer := testbed.JSON[struct{ Trials int }](t, run(0, "fuzz", "--resume", "--trials", "16", "--json"))
			if longer.Trials != 16 {
				t.Errorf("the search went on to trial %d", longer.Trials)
			}

			verified := testbed.JSON[struct{ Tests []struct{ Verdict string } }](t, run(1, "verify", "suite", "--json"))
			if len(verified.Tests) != len(now.Findings) || slices.ContainsFunc(verified.Tests,
				func(test struct{ Verdict string }) bool { return test.Verdict != "reproduces" }) {
				t.Errorf("the suite gives %+v", verified)
			}
			goTest := exec.Command("go", "test")
			goTest.Dir = filepath.Join(dir, "suite")
			goTest.Env = append(os.Environ(), "CGO_ENABLED=0", "REPROBE_BIN="+testbed.Binary(t), "REPROBE_REGRESSION_TESTS=1",
				"REPROBE_FAKE_PROFILE_OVERRIDE=never")
			if output := testbed.Run(t, goTest); output.Code != 0 || strings.Count(output.Stdout, "FIXED") != len(now.Findings) {
				t.Errorf("the suite's own Go code: %s", output)
			}
			run(0, "export", "--dest", "suite")
			if tests, _ := filepath.Glob(filepath.Join(dir, "suite", "*-finding_test.go")); len(tests) != len(now.Findings) {
				t.Errorf("exporting the same findings again left %d tests for %d", len(tests), len(now.Findings))
			}
			again := testbed.JSON[struct{ Written []string }](t, run(0, "export", "--dest", "suite", "--json"))
			if len(again.Written) > 0 {
				t.Errorf("one more export wrote %q", again.Written)
			}

			// The files that users write.
			run(1, "run", "scenario", "--agent", "agent.yaml", "--example", "--prices", "prices.yaml")
			seeds := testbed.JSON[struct{ Imported int }](t, run(0, "seeds", "import", "seeds.yaml", "--out", "again.yaml", "--json"))
			if seeds.Imported != 1 {
				t.Errorf("the seed file gives %d seeds", seeds.Imported)
			}
		})
	}
}

// The release that wrote testdata/killed1 was killed while trial 4 ran. It holds the evidence of later
// trials that violated, but not their text.
func TestAKilledStoreOfFormat1ResumesWithItsOwnCandidates(t *testing.T) {
	testbed.Require(t, "native")
	dir := unpack(t, "testdata/killed1")
	run := func(args ...string) testbed.Output {
		t.Helper()
		output := testbed.Run(t, testbed.Command(t, dir, args...))
		if output.Code != 0 {
			t.Fatalf("reprobe %s: %s", strings.Join(args, " "), output)
		}
		return output
	}
	then := testbed.JSON[state](t, run("status", "--json")).Candidates
	resume := []string{"fuzz", "scenario", "--agent", "agent.yaml", "--resume", "--json", "--trials"}
	idle := run(append(resume, "8")...)
	if now := testbed.JSON[state](t, idle).Candidates; len(then) != 1 || !cmp.Equal(then, now) {
		t.Errorf("a resume that ran nothing changed the candidates:\n%s", cmp.Diff(then, now))
	}
	if !strings.Contains(idle.Stderr, "version 1 of the scheduler") || !strings.Contains(idle.Stderr, "their text was not kept") {
		t.Errorf("it does not say what it left out: %s", idle)
	}

	more := run(append(resume, "20")...)
	now := testbed.JSON[state](t, more).Candidates
	if len(now) < 2 || !cmp.Equal(then, now[:1]) || strings.Contains(more.Stderr, "their text was not kept") {
		t.Fatalf("the held trials' bugs were not found again: %s", more)
	}
	for _, c := range now {
		if c.FirstTrial > 4 && c.FirstTrial < 10 {
			t.Errorf("trial %d became a candidate with no text", c.FirstTrial)
		}
		if shown := run("show", c.ID); !strings.Contains(shown.Stdout, "  * ") {
			t.Errorf("a candidate has no witness: %s", shown)
		}
	}
}

// unpack copies a release's folder, whose database is compressed.
func unpack(t *testing.T, release string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(release)); err != nil {
		t.Fatal(err)
	}
	packed, err := os.ReadFile(filepath.Join(dir, "reprobe.db.gz"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	database, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	testbed.WriteFiles(t, dir, map[string]string{".reprobe/reprobe.db": string(database)})
	return dir
}
