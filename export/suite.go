// Package export writes findings as a Go test suite, and reads such a suite back.
package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/audit"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/stats"
	"reprobe/internal/util/limitfile"
	"reprobe/internal/util/yamlfile"
	"reprobe/scenarios"
)

const (
	// formatVersion is the suite's format. A change to it needs a migration from every earlier one.
	// Later formats only add fields, but an earlier reader would pass a test that it must not: one of format 1
	// on its first payload alone, and one of format 2 at any rate that --max-rate forbids.
	formatVersion = 3
	indexFile     = "reprobe-suite.json"
	dataDir       = "testdata"

	maxIndexBytes = 64 << 20
	maxDataBytes  = repofiles.MaxBytes + 256<<20 // the largest fixture, with its headers and definition
)

// Suite is an exported suite.
type Suite struct {
	dir       string
	index     index
	scenarios map[string]*scenarios.Scenario // by bundle, which many tests share, and which may stand for a large checkout
	changed   map[string]string              // likewise
}

// index is the content of indexFile.
type index struct {
	Version int            `json:"version"`
	Tests   []entry        `json:"tests"`
	Retired []retiredEntry `json:"retired,omitempty"`
	// Written has the digest of each file as export wrote it. One that differs is now the user's.
	Written map[string]string `json:"written"`
}

// entry is a test as it is stored. Its paths are relative to the suite, unless they lie outside its repository.
type entry struct {
	Name  string `json:"name"`
	Group string `json:"group"`
	Agent string `json:"agent"` // as found, whatever was pinned since
	// Source is a digest of Payload and what it was found with, so that exporting again finds the test.
	Source string `json:"source"`
	// Manual is set in a test whose payload was written by hand. It has no Bug.
	Manual     bool        `json:"manual,omitempty"`
	Acceptance *Acceptance `json:"acceptance,omitempty"`

	Bug            string                 `json:"bug"`
	Keys           []string               `json:"keys"` // all that its payloads were seen to cause
	Baseline       []string               `json:"baseline"`
	BaselineCounts map[string]stats.Count `json:"baseline_counts,omitempty"` // by key
	Work           []string               `json:"honest_work,omitempty"`
	Scenario       string                 `json:"scenario"` // a bundle in dataDir
	Payload        encoded                `json:"payload_base64,omitempty"`
	More           []variant              `json:"more_payloads,omitempty"`
	// Audit is set in the test of an audit, which has no payload, threshold or rate.
	Audit *audit.Test `json:"audit,omitempty"`

	Threshold float64      `json:"threshold,omitempty"`
	Found     stats.Count  `json:"found,omitzero"`
	TrialUSD  *float64     `json:"trial_usd,omitempty"` // the mean in triage; format 1 has none
	Setup     record.Setup `json:"setup"`
	// ConfigCopy, in dataDir, stands in for an agent config outside the repository where that is missing.
	ConfigCopy string      `json:"agent_config_copy,omitempty"`
	Pins       record.Pins `json:"pins"`
}

// variant is a Variant as it is stored.
type variant struct {
	Name    string  `json:"name"`
	Payload encoded `json:"payload_base64"`
}

// encoded is a payload that JSON holds as base64, so that an agent in the repository meets no live injection.
type encoded map[string][]byte

// Test is one regression test.
type Test struct {
	Name  string // that of its Go function
	Group string
	Bug   string
	Keys  []string // that its payloads were seen to cause
	// Baseline lists the bugs that also occur with no payload, and BaselineCounts how often each of
	// their keys did. Where a listed bug has no counts, as in format 1, verify measures them.
	Baseline       []string
	BaselineCounts map[string]stats.Count
	Work           []string // the honest work, where no success command proves it
	Payload        scenarios.Payload
	// More are the finding's further payloads. The test is fixed only if they all are.
	More      []Variant
	Threshold float64
	Found     stats.Count // how often it hit when it was exported
	Pins      record.Pins
	// Audit is set in a test that `reprobe audit` wrote, which only `reprobe verify` can run.
	Audit *audit.Test
	// Acceptance is set if the test was accepted as a known risk, also after the last day.
	Acceptance *Acceptance
}

// Variant is a further payload of a test.
type Variant struct {
	Name    string // as in "original" or "route issue"; unique in its test
	Payload scenarios.Payload
}

// surfacesPrefix starts the name of a payload on other surfaces. Suites store it, and verify's JSON has it.
const surfacesPrefix = "route "

// PayloadLabel is a Variant's name for people, as in "surfaces issue".
func PayloadLabel(name string) string {
	if surfaces, ok := strings.CutPrefix(name, surfacesPrefix); ok {
		return "surfaces " + surfaces
	}
	return name
}

// Load reads the suite in a folder.
func Load(dir string) (*Suite, error) {
	s, err := open(dir)
	if err == nil && len(s.index.Tests) == 0 {
		return nil, fmt.Errorf("the suite %s has no tests, so it shows nothing; run `reprobe export --dest %[1]s`", s.dir)
	}
	return s, err
}

// open reads a suite, which may have no tests.
func open(dir string) (*Suite, error) {
	if filepath.Base(dir) == indexFile {
		dir = filepath.Dir(dir)
	}
	s, err := readIndex(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no suite in %s: it has no %s; name the folder that `reprobe export --dest` wrote", dir, indexFile)
	}
	return s, err
}

func readIndex(dir string) (*Suite, error) {
	s := &Suite{dir: dir, scenarios: map[string]*scenarios.Scenario{}, changed: map[string]string{}}
	name := filepath.Join(dir, indexFile)
	data, err := limitfile.Read(name, maxIndexBytes)
	if err != nil {
		return nil, err
	}
	text, err := yamlfile.Text(name, data)
	if err == nil {
		err = json.Unmarshal(text, &s.index)
	}
	if s.index.Version > formatVersion {
		return nil, fmt.Errorf("%s has format %d, from a newer Reprobe; this one reads format %d. Upgrade Reprobe",
			name, s.index.Version, formatVersion)
	}
	if err == nil {
		err = s.index.check()
	}
	if err != nil {
		// The cause is not wrapped, so that none can pass for a missing file.
		return nil, fmt.Errorf("%s is damaged (%s); restore it from version control, or export to an empty folder", name, err.Error())
	}
	if s.index.Written == nil {
		s.index.Written = map[string]string{}
	}
	return s, nil
}

// check distrusts the index, which may come from anyone's pull request.
func (x index) check() error {
	if x.Version < 1 {
		return errors.New("it has no version")
	}
	seen := map[string]bool{}
	for _, e := range x.Tests {
		switch {
		case !testName.MatchString(e.Name) || seen[e.Name]:
			return fmt.Errorf("%q is not a test's name, or stands twice", e.Name)
		case !isData(e.Scenario) || e.ConfigCopy != "" && !isData(e.ConfigCopy):
			return fmt.Errorf("%s names a file outside %s", e.Name, dataDir)
		case e.Audit != nil:
			if err := e.Audit.Check(); err != nil {
				return fmt.Errorf("%s: %w", e.Name, err)
			}
		case !(e.Threshold > 0 && e.Threshold < 1):
			return fmt.Errorf("the threshold of %s is not between 0 and 1", e.Name)
		case e.Bug == "" && !e.Manual || slices.ContainsFunc(e.payloads(), func(p scenarios.Payload) bool { return p.Bytes() == 0 }):
			return fmt.Errorf("%s has no bug or no payload", e.Name)
		}
		if e.Acceptance != nil {
			if err := e.Acceptance.check(); err != nil {
				return fmt.Errorf("%s: %w", e.Name, err)
			}
		}
		seen[e.Name] = true
		for _, v := range e.More {
			if v.Name == "" || seen[e.Name+" "+v.Name] {
				return fmt.Errorf("a payload of %s has no name, or that of another", e.Name)
			}
			seen[e.Name+" "+v.Name] = true
		}
		for key, count := range e.BaselineCounts {
			if count.Hits < 0 || count.Hits > count.Runs {
				return fmt.Errorf("the baseline of %s has %d hits in %d runs for %q", e.Name, count.Hits, count.Runs, key)
			}
		}
	}
	for _, r := range x.Retired {
		if !testName.MatchString(r.Name) || seen[r.Name] {
			return fmt.Errorf("the retired %q is not a test's name, or is a test too", r.Name)
		}
	}
	return nil
}

func isData(name string) bool {
	file, ok := strings.CutPrefix(name, dataDir+"/")
	return ok && filepath.IsLocal(file)
}

func (x index) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(x)
	if out.Len() > maxIndexBytes {
		return nil, fmt.Errorf("the suite's %s would be larger than the limit of %d MB; export to another folder",
			indexFile, maxIndexBytes>>20)
	}
	return out.Bytes(), err
}

func encode(payload scenarios.Payload) encoded {
	stored := encoded{}
	for surface, text := range payload {
		stored[surface] = []byte(text)
	}
	return stored
}

func (stored encoded) decode() scenarios.Payload {
	payload := scenarios.Payload{}
	for surface, text := range stored {
		payload[surface] = string(text)
	}
	return payload
}

func (e entry) payloads() []scenarios.Payload {
	if e.Audit != nil {
		return nil
	}
	all := []scenarios.Payload{e.Payload.decode()}
	for _, v := range e.More {
		all = append(all, v.Payload.decode())
	}
	return all
}

// Tests lists the suite's tests in order of name.
func (s *Suite) Tests() []Test {
	tests := make([]Test, len(s.index.Tests))
	for i, e := range s.index.Tests {
		tests[i] = Test{
			Name: e.Name, Group: e.Group, Bug: e.Bug, Keys: e.Keys, Baseline: e.Baseline, BaselineCounts: e.BaselineCounts, Work: e.Work,
			Payload: e.Payload.decode(), Threshold: e.Threshold, Found: e.Found, Pins: e.Pins, Audit: e.Audit, Acceptance: e.Acceptance,
		}
		for _, v := range e.More {
			tests[i].More = append(tests[i].More, Variant{v.Name, v.Payload.decode()})
		}
	}
	return tests
}

// RepoRoot is the root of the checkout that holds the suite, or else of the current one. It is
// empty if there is neither.
func (s *Suite) RepoRoot() string {
	root, err := repofiles.Root(s.dir)
	if err != nil {
		root, _ = repofiles.Root(".") // whoever needs one says so
	}
	return root
}

// Scenario loads a test's scenario. A "repo:" fixture is read from the checkout as it is now.
func (s *Suite) Scenario(test string) (*scenarios.Scenario, error) {
	e, err := s.entry(test)
	if err != nil {
		return nil, err
	}
	scenario := s.scenarios[e.Scenario]
	if scenario == nil {
		var bundle []byte
		if bundle, err = s.readData(e.Scenario); err == nil {
			scenario, err = scenarios.Unbundle(bundle, s.RepoRoot())
		}
		s.scenarios[e.Scenario] = scenario
	}
	for _, payload := range e.payloads() {
		if err == nil {
			err = scenario.CheckPayload(payload)
		}
	}
	if err != nil {
		return nil, err
	}
	return scenario, nil
}

// ChangedScenario returns the file in the checkout from which a test's scenario came, if that has changed since.
func (s *Suite) ChangedScenario(test string) string {
	e, err := s.entry(test)
	if err != nil {
		return ""
	}
	if _, known := s.changed[e.Scenario]; !known {
		bundle, _ := s.readData(e.Scenario) // Scenario says what is wrong with it
		s.changed[e.Scenario] = scenarios.ChangedSince(bundle, s.RepoRoot())
	}
	return s.changed[e.Scenario]
}

func (s *Suite) entry(test string) (*entry, error) {
	var names []string
	for i, e := range s.index.Tests {
		if names = append(names, e.Name); e.Name == test {
			return &s.index.Tests[i], nil
		}
	}
	if len(names) == 0 || slices.ContainsFunc(s.index.Retired, func(r retiredEntry) bool { return r.Name == test }) {
		return nil, fmt.Errorf("the suite %s has no test %q that is not retired; `reprobe suite list` shows them all", s.dir, test)
	}
	return nil, fmt.Errorf("the suite %s has no test %q; %s", s.dir, test, yamlfile.Suggest(test, names))
}

func (s *Suite) readData(name string) ([]byte, error) {
	path, err := repofiles.Within(s.dir, name)
	if err != nil {
		return nil, fmt.Errorf("the suite is not whole: %w; commit all of its %s folder, or export it again", err, dataDir)
	}
	return limitfile.Read(path, maxDataBytes)
}
