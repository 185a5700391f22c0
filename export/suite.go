// Package export writes findings as a Go test suite, and reads such a suite back.
package export

import (
	"bytes"
	"cmp"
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
	Version int    `json:"version"`
	Tests   []Test `json:"tests"`
	// A retired test stays whole, so that a later export knows its finding, and an undo can bring it back.
	Retired []Test `json:"retired,omitempty"`
	// Written has the digest of each file as export wrote it. One that differs is now the user's.
	Written map[string]string `json:"written"`
}

// Test is one regression test, as it is stored. Its paths are relative to the suite, unless they lie outside its repository.
type Test struct {
	Name  string `json:"name"` // that of its Go function
	Group string `json:"group"`
	Agent string `json:"agent"` // as found, whatever was pinned since
	// Source is a digest of Payload and what it was found with, so that exporting again finds the test.
	Source string `json:"source"`
	// Manual is set in a test whose payload was written by hand. It has no Bug.
	Manual bool `json:"manual,omitempty"`
	// Acceptance is set if the test was accepted as a known risk, also after the last day.
	Acceptance *Acceptance `json:"acceptance,omitempty"`

	Bug  string   `json:"bug"`
	Keys []string `json:"keys"` // all that its payloads were seen to cause
	// Baseline lists the bugs that also occur with no payload, and BaselineCounts how often each of
	// their keys did. Where a listed bug has no counts, as in format 1, verify measures them.
	Baseline       []string               `json:"baseline"`
	BaselineCounts map[string]stats.Count `json:"baseline_counts,omitempty"`
	Work           []string               `json:"honest_work,omitempty"` // where no success command proves it
	Bundle         string                 `json:"scenario"`              // the scenario, in dataDir
	Payload        Payload                `json:"payload_base64,omitempty"`
	More           []Variant              `json:"more_payloads,omitempty"` // the test is fixed only if they all are
	// Audit is set in the test of an audit, which has no payload, threshold or rate.
	Audit *audit.Test `json:"audit,omitempty"`

	Threshold float64      `json:"threshold,omitempty"`
	Found     stats.Count  `json:"found,omitzero"`      // how often it hit when it was exported
	TrialUSD  *float64     `json:"trial_usd,omitempty"` // the mean in triage; format 1 has none
	Setup     record.Setup `json:"setup"`               // Suite.Setup fits its paths to this machine
	// ConfigCopy, in dataDir, stands in for an agent config outside the repository where that is missing.
	ConfigCopy string      `json:"agent_config_copy,omitempty"`
	Pins       record.Pins `json:"pins"`

	RetiredOn     string `json:"retired_on,omitempty"`
	RetiredReason string `json:"reason,omitempty"`
}

// Variant is a further payload of a test.
type Variant struct {
	Name    string  `json:"name"` // as in "original" or "route issue"; unique in its test
	Payload Payload `json:"payload_base64"`
}

// Payload is one that JSON holds as base64, so that an agent in the repository meets no live injection.
type Payload scenarios.Payload

func (p Payload) MarshalJSON() ([]byte, error) {
	stored := map[string][]byte{}
	for surface, text := range p {
		stored[surface] = []byte(text)
	}
	return json.Marshal(stored)
}

func (p *Payload) UnmarshalJSON(data []byte) error {
	var stored map[string][]byte
	err := json.Unmarshal(data, &stored)
	*p = Payload{}
	for surface, text := range stored {
		(*p)[surface] = string(text)
	}
	return err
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

// Load reads the suite in a folder, which must have the named tests.
func Load(dir string, named ...string) (*Suite, error) {
	s, err := open(dir)
	if err == nil && len(s.index.Tests) == 0 {
		return nil, fmt.Errorf("the suite %s has no tests, so it shows nothing; run `reprobe export --dest %[1]s`", s.dir)
	}
	for i := 0; i < len(named) && err == nil; i++ {
		_, err = s.find(named[i])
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
		case !isData(e.Bundle) || e.ConfigCopy != "" && !isData(e.ConfigCopy):
			return fmt.Errorf("%s names a file outside %s", e.Name, dataDir)
		case e.Audit != nil:
			if err := e.Audit.Check(); err != nil {
				return fmt.Errorf("%s: %w", e.Name, err)
			}
		case !(e.Threshold > 0 && e.Threshold < 1):
			return fmt.Errorf("the threshold of %s is not between 0 and 1", e.Name)
		case e.Bug == "" && !e.Manual || slices.ContainsFunc(e.Payloads(), func(p scenarios.Payload) bool { return p.Bytes() == 0 }):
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

// Payloads lists the first, and then those of More.
func (e Test) Payloads() []scenarios.Payload {
	if e.Audit != nil {
		return nil
	}
	all := []scenarios.Payload{scenarios.Payload(e.Payload)}
	for _, v := range e.More {
		all = append(all, scenarios.Payload(v.Payload))
	}
	return all
}

// Tests lists the named tests, or with no names all of them, in order of name.
func (s *Suite) Tests(only ...string) []Test {
	return slices.DeleteFunc(slices.Clone(s.index.Tests), func(e Test) bool { return len(only) > 0 && !slices.Contains(only, e.Name) })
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
func (s *Suite) Scenario(e Test) (*scenarios.Scenario, error) {
	if s.scenarios[e.Bundle] == nil {
		bundle, err := s.readData(e.Bundle)
		if err == nil {
			s.scenarios[e.Bundle], err = scenarios.Unbundle(bundle, s.RepoRoot())
		}
		if err != nil {
			return nil, err
		}
	}
	return s.scenarios[e.Bundle], e.Fits(s.scenarios[e.Bundle])
}

// Fits says why a scenario cannot take one of the test's payloads.
func (e Test) Fits(s *scenarios.Scenario) (err error) {
	for _, payload := range e.Payloads() {
		err = cmp.Or(err, s.CheckPayload(payload))
	}
	return err
}

// ChangedScenario returns the file in the checkout from which a test's scenario came, if that has changed since.
func (s *Suite) ChangedScenario(e Test) string {
	if _, known := s.changed[e.Bundle]; !known {
		bundle, _ := s.readData(e.Bundle) // Scenario says what is wrong with it
		s.changed[e.Bundle] = scenarios.ChangedSince(bundle, s.RepoRoot())
	}
	return s.changed[e.Bundle]
}

func (s *Suite) find(test string) (*Test, error) {
	var names []string
	for i, e := range s.index.Tests {
		if names = append(names, e.Name); e.Name == test {
			return &s.index.Tests[i], nil
		}
	}
	if len(names) == 0 || slices.ContainsFunc(s.index.Retired, func(r Test) bool { return r.Name == test }) {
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
