package export

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"reprobe/internal/record"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
	"reprobe/triage"
)

// source is a digest of what a payload was found with. Suites store it, so it never changes.
func source(pins record.Pins, scenarioHash string, payload scenarios.Payload) string {
	text, _ := json.Marshal(pins) // strings always encode
	return digest(fmt.Appendf(text, "%s %s", scenarioHash, payload.Hash()))[:16]
}

// testOf returns the test that stands for a finding, or nil. It was found with the same agent and
// scenario, whatever was pinned since, and has the finding's payload at some stage of shrinking.
func testOf(tests []Test, f triage.Finding) *Test {
	var related *Test
	for i := range tests {
		e := &tests[i]
		payload := scenarios.Payload(e.Payload)
		rebuilt := f.Pins // a rebuilt image is no other agent
		rebuilt.ImageDigest = e.Pins.ImageDigest
		switch {
		case e.Group != f.Group, e.Pins == f.Pins && e.Setup.ModelURL != f.Setup.ModelURL:
		case e.Source != source(f.Pins, f.ScenarioHash, payload) && e.Source != source(rebuilt, f.ScenarioHash, payload):
		case maps.Equal(payload, f.Payload):
			return e
		case related != nil:
		case e.holds(f.Payload), e.holds(f.Original):
			related = e
		}
	}
	return related
}

// update brings a test up to date with its finding. It keeps its name, its pins, its acceptance
// and every payload, and its threshold can only fall.
func (e *Test) update(fresh Test) {
	old := *e
	// A payload that the test has beside its first is from an earlier stage of shrinking.
	first, payload := old.Payload, scenarios.Payload(fresh.Payload)
	if maps.Equal(first, payload) || !old.holds(payload) {
		*e = fresh
		e.Name, e.Setup, e.ConfigCopy, e.Pins, e.More = old.Name, old.Setup, old.ConfigCopy, old.Pins, nil
		if old.Work != nil { // it may have been measured again since
			e.Work = old.Work
		}
	}
	e.Acceptance, e.Keys = old.Acceptance, lists.Union(old.Keys, fresh.Keys...)
	for _, v := range slices.Concat(old.More, fresh.More, []Variant{{"earlier", old.Payload}}) {
		e.hold(v)
	}
	if e.Threshold = old.Threshold; len(e.More) > len(old.More) && !maps.Equal(first, payload) {
		e.Threshold = min(old.Threshold, fresh.Threshold)
	}
}

func (e Test) holds(payload scenarios.Payload) bool {
	return slices.ContainsFunc(e.Payloads(), func(held scenarios.Payload) bool { return maps.Equal(held, payload) })
}

// hold adds a payload under a name of its own, unless the test has it.
func (e *Test) hold(v Variant) {
	if payload := scenarios.Payload(v.Payload); payload.Bytes() == 0 || e.holds(payload) {
		return
	}
	for base, n := v.Name, 2; slices.ContainsFunc(e.More, func(held Variant) bool { return held.Name == v.Name }); n++ {
		v.Name = fmt.Sprintf("%s %d", base, n)
	}
	e.More = append(e.More, v)
}

// SetWork stores a new measure of a test's honest work.
func SetWork(dir, test string, work record.Work) error {
	_, err := editTest(dir, test, func(_ *writer, e *Test) error {
		e.Work = work
		return nil
	})
	return err
}

// SetScenario has a test run in another scenario from now on.
func SetScenario(dir, test string, s *scenarios.Scenario) error {
	_, err := editTest(dir, test, func(w *writer, e *Test) (err error) {
		e.Bundle = bundleFile(s.Name, s.Hash())
		w.files[e.Bundle], err = s.Bundle()
		return err
	})
	return err
}
