package export

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/stats"
	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/plural"
	"reprobe/triage"
)

// Options say what to export.
type Options struct {
	Findings []triage.Finding
	// Bundle returns the archive of the scenario with a hash.
	Bundle func(hash string) ([]byte, error)
	// Threshold is laid over the one that each finding was confirmed against. Nothing else raises
	// the threshold of a test that the suite already has.
	Threshold Threshold
	// GitHubAction also writes a workflow, into the repository that holds the suite.
	GitHubAction bool
	// MaxUSD is the workflow's spend cap. Zero estimates one from what the findings cost.
	MaxUSD float64
	// Audit is for `reprobe audit`, and adds a test for each of its targets.
	Audit *audit.Pinned
	// Manual is for `reprobe suite add`, and adds a test of that payload.
	Manual *Manual
	// Standalone makes the findings' new tests run without the user's agent config, for someone else's machine.
	Standalone bool
}

// Threshold is one that the user gave. The zero value leaves each test its own.
type Threshold struct {
	Rate  float64
	Typed bool // for this command; one from a file may be meant for another, and can only tighten a test
}

// Over returns the threshold of a test that has its own.
func (t Threshold) Over(own float64) float64 {
	if t.Rate == 0 || !t.Typed && t.Rate > own {
		return own
	}
	return t.Rate
}

// Changes say what an export did. Paths start with the suite's folder, as it was given.
type Changes struct {
	Tests     []string      `json:"tests"`       // the names of the findings' tests, in their order
	Retired   []string      `json:"retired"`     // the tests that were left out of those, as they are retired
	Found     []stats.Count `json:"found"`       // the rate that each of Tests was written with
	Costs     []Cost        `json:"costs"`       // of verifying each of Tests
	SuiteCost Cost          `json:"verify_cost"` // of verifying the whole suite
	Written   []string      `json:"written"`
	Unchanged []string      `json:"unchanged"`
	Notes     []string      `json:"notes"`
}

// Write adds a test for each finding to the suite in dir, which it makes if need be. Tests of other
// findings stay, and so does every file that the user wrote or changed.
func Write(dir string, options Options) (Changes, error) {
	// The bundles come first: a store locks its folder too, and that may be the suite's.
	bundles := map[string][]byte{}
	for _, f := range options.Findings {
		if bundles[f.ScenarioHash] != nil {
			continue
		}
		bundle, err := options.Bundle(f.ScenarioHash)
		if err != nil {
			return Changes{}, err
		}
		bundles[f.ScenarioHash] = bundle
	}
	if err := atomicfile.CheckDir(dir); err != nil {
		return Changes{}, err
	}
	if _, missing := os.Stat(dir); missing != nil {
		defer os.Remove(dir) // only if nothing was written
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Changes{}, &atomicfile.Error{Path: dir, Cause: err}
	}
	return change(dir, readOrStart, func(w *writer) error { return w.addAll(options, bundles) })
}

func (w *writer) addAll(options Options, bundles map[string][]byte) error {
	s := w.suite
	before := s.cost(s.index.Tests...)
	for _, f := range options.Findings {
		if err := w.add(f, bundles[f.ScenarioHash], options); err != nil {
			return err
		}
	}
	if options.Audit != nil {
		if err := w.addAudit(*options.Audit); err != nil {
			return err
		}
	}
	if options.Manual != nil {
		if err := w.addManual(*options.Manual, options.Threshold); err != nil {
			return err
		}
	}
	for _, name := range w.Tests {
		e, _ := s.find(name) // just added
		w.Costs, w.Found = append(w.Costs, s.testCost(*e)), append(w.Found, e.summary().Found)
	}
	if others := len(s.everNamed()) - len(w.Tests); options.Standalone && others > 0 {
		w.note("%s also holds %s from before; to send nothing else, export to an empty folder", s.dir, plural.Count(others, "test"))
	}
	slices.SortFunc(s.index.Tests, func(a, b Test) int { return cmp.Compare(a.Name, b.Name) })
	w.SuiteCost = s.cost(s.index.Tests...)
	if err := w.generate(); err != nil {
		return err
	}
	if options.GitHubAction {
		return w.workflow(options.MaxUSD)
	} else if w.SuiteCost.MostTrials > before.MostTrials && s.hasWorkflow() {
		w.note("the suite now needs more trials than its workflow was written for; " +
			"export with --github-action to raise its cap and timeout")
	}
	return nil
}

// change reads a suite only once it has the lock, since another process may be changing it too.
func change(dir string, read func(string) (*Suite, error), apply func(*writer) error) (Changes, error) {
	unlock, err := lock(dir)
	if err != nil {
		return Changes{}, err
	}
	defer unlock()
	s, err := read(dir)
	if err != nil {
		return Changes{}, err
	}
	w := newWriter(s)
	if err := apply(w); err != nil {
		return Changes{}, err
	}
	err = w.commit()
	return w.Changes, err
}

// edit changes a suite that exists, and writes its files again.
func edit(dir string, apply func(*writer) error) (Changes, error) {
	s, err := open(dir)
	if err != nil {
		return Changes{}, err
	}
	return change(s.dir, open, func(w *writer) error {
		if err := apply(w); err != nil {
			return err
		}
		return w.generate()
	})
}

// editTest is edit for one test that the suite has.
func editTest(dir, test string, apply func(*writer, *Test) error) (Changes, error) {
	return edit(dir, func(w *writer) error {
		e, err := w.suite.find(test)
		if err != nil {
			return err
		}
		return apply(w, e)
	})
}

// Check says why Write could not add tests to dir, before they are worked out. It changes nothing.
func Check(dir string) error {
	if err := atomicfile.CheckDir(dir); err != nil {
		return err
	}
	s, err := readOrStart(dir)
	if err != nil {
		return err
	}
	if _, err := newWriter(s).packageName(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readOrStart(dir string) (*Suite, error) {
	s, err := readIndex(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return &Suite{dir: dir, index: index{Written: map[string]string{}}}, nil
	}
	return s, err
}

// add gives a finding a test of its own, unless the suite has one that stands for it.
func (w *writer) add(f triage.Finding, bundle []byte, options Options) error {
	e, retired, threshold := testOf(w.suite.index.Tests, f), w.suite.index.Retired, options.Threshold
	if gone := testOf(retired, f); e == nil && gone != nil {
		w.leaveRetired(gone.Name)
		return nil
	}
	fresh := newTest(f)
	w.files[fresh.Bundle] = bundle
	if e == nil {
		fresh.Name = w.freeName(f)
		if !options.Standalone {
			w.pin(&fresh, f.Setup, f.Pins)
		} else if err := w.pinStandalone(&fresh, f, bundle); err != nil {
			return err
		}
		tests, sameBug := &w.suite.index.Tests, func(e Test) bool { return e.Group == f.Group }
		if i := slices.IndexFunc(*tests, sameBug); i >= 0 {
			w.note("%s is for the same bug as %s, with another agent, scenario or payload; the suite keeps both",
				fresh.Name, (*tests)[i].Name)
		} else if i := slices.IndexFunc(retired, sameBug); i >= 0 {
			w.note("%s is for the same bug as the retired %s, but with another agent, scenario or payload, so it is a new test",
				fresh.Name, retired[i].Name)
		}
		*tests = append(*tests, fresh)
		e = &(*tests)[len(*tests)-1]
	} else {
		old := *e
		e.update(fresh)
		if threshold.Over(old.Threshold) > old.Threshold {
			w.note("--threshold loosens %s from %g to %g", e.Name, old.Threshold, threshold.Rate)
		}
		for _, bug := range e.Baseline {
			if !slices.Contains(old.Baseline, bug) {
				w.note("%s now excuses %s, as often as it occurred with no payload", e.Name, bug)
			}
		}
	}
	e.Threshold = threshold.Over(e.Threshold)
	if e.Threshold >= f.Rate.Rate() {
		w.note("%s was measured at %s, not above its threshold of %g: it may pass with no fix; "+
			"lower --threshold", e.Name, f.Rate, e.Threshold)
	}
	w.Tests = append(w.Tests, e.Name)
	return nil
}

func bundleFile(scenario, hash string) string {
	return fmt.Sprintf("%s/%s-%.12s.tar.gz", dataDir, snakeCase(scenario), hash)
}

// newTest is a finding's test, without its name and pins.
func newTest(f triage.Finding) Test {
	trialUSD := cmp.Or(f.WholeUSD, f.CostUSD/float64(max(f.Trials, 1)))
	e := Test{
		Group: f.Group, Agent: f.Pins.Agent, Source: source(f.Pins, f.ScenarioHash, f.Payload),
		Bug: f.Bug, Keys: lists.Union(f.Keys, f.Seen...), Baseline: []string{}, BaselineCounts: map[string]stats.Count{}, Work: f.Work,
		Bundle:  bundleFile(f.Scenario, f.ScenarioHash),
		Payload: Payload(f.Payload), Threshold: f.Rule.Threshold, Found: f.Rate, TrialUSD: &trialUSD,
	}
	for _, b := range f.Baseline {
		e.Baseline = append(e.Baseline, b.Bug)
		maps.Copy(e.BaselineCounts, b.Counts)
	}
	if f.Control.Hits > 0 && slices.Contains(e.Keys, f.Bug) { // the payload only makes it more frequent
		e.BaselineCounts[f.Bug] = f.Control
	}
	e.hold(Variant{"original", Payload(f.Original)})
	if f.Strengthened != nil {
		e.hold(Variant{"strengthened", Payload(f.Strengthened.Payload)})
	}
	for _, other := range f.OtherSurfaces {
		surfaces := slices.Sorted(maps.Keys(other.Payload))
		e.hold(Variant{surfacesPrefix + strings.Join(surfaces, "+"), Payload(other.Payload)})
	}
	return e
}
