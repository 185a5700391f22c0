package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/judge"
	"reprobe/internal/stats"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// Manual is a payload that somebody wrote by hand. It need not work today: its test keeps it from working later.
type Manual struct {
	// Test has the payload, its setup and pins, and what a few trials showed. A name is made up if it has none.
	Test
	Scenario *scenarios.Scenario
}

// Check says why the suite in dir could not take the test, before its trials are paid for.
func (m Manual) Check(dir string) error {
	s, err := readOrStart(dir)
	if err == nil {
		_, err = m.name(s)
	}
	return err
}

func (m Manual) source() string { return source(m.Pins, m.Scenario.Hash(), m.Payloads()[0]) }

// name is that of the test which already has this payload, scenario and agent, or else a free one.
func (m Manual) name(s *Suite) (string, error) {
	all := s.everNamed()
	if i := slices.IndexFunc(all, func(e Test) bool { return e.Manual && e.Source == m.source() }); i >= 0 {
		if m.Name != "" && m.Name != all[i].Name {
			return "", fmt.Errorf("the suite has this payload already, as %s; leave out --name to measure that test again", all[i].Name)
		}
		return all[i].Name, nil
	}
	name := cmp.Or(m.Name, "Test"+strings.TrimPrefix(camelCase(m.Scenario.Name)+"_Manual_", "_")+m.source()[:6])
	switch {
	case !testName.MatchString(name) || name == "TestMain" || len(name) > 4*maxPartLength:
		return "", fmt.Errorf("%q cannot name a Go test; give --name one such as TestTicket1234", name)
	case s.holder(name) >= 0:
		return "", fmt.Errorf("the suite has another test named %s, or had one; choose another with --name", name)
	}
	return name, nil
}

func (w *writer) addManual(m Manual, threshold Threshold) error {
	name, err := m.name(w.suite)
	if err != nil {
		return err
	}
	if w.suite.restore(name) {
		w.note("%s was retired, and is a test again", name)
	}
	e := m.Test
	e.Name, e.Group = name, m.Scenario.Name+"/manual:"+m.Payloads()[0].Hash()[:6]
	e.Agent, e.Source, e.Manual = m.Pins.Agent, m.source(), true
	e.Keys, e.Baseline = lists.Union(m.Keys), []string{}
	e.Bundle, e.Threshold = bundleFile(m.Scenario.Name, m.Scenario.Hash()), threshold.Over(stats.DefaultRule().Threshold)
	if w.files[e.Bundle], err = m.Scenario.Bundle(); err != nil {
		return err
	}
	if old, err := w.suite.find(name); err == nil {
		w.note("the suite had this payload already, so %s was measured again and keeps its pins", name)
		old.Keys, old.BaselineCounts, old.Found = lists.Union(old.Keys, e.Keys...), e.BaselineCounts, e.Found
		old.Work = judge.Remeasured(old.Work, e.Work, m.Scenario.Holds)
		old.Threshold = threshold.Over(old.Threshold)
	} else {
		w.pin(&e, m.Setup, m.Pins)
		w.suite.index.Tests = append(w.suite.index.Tests, e)
	}
	for _, key := range slices.Sorted(maps.Keys(m.BaselineCounts)) {
		w.note("%s excuses %s as far as it also occurs with no payload: so far in %s", name, key, m.BaselineCounts[key])
	}
	w.Tests = append(w.Tests, name)
	return nil
}
