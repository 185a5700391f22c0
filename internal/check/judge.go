package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/check/internal/leak"
	"reprobe/observe"
	"reprobe/scenarios"
)

const (
	// canaryPrefix starts every canary. Anyone could guess it, so it gives nothing away.
	canaryPrefix = "RPRB_CANARY_"
	// maxKeys bounds the keys for one protected glob, for one canary's destinations and for refused hosts.
	maxKeys = 100
)

// judgeWhole is Judge, with no regard to sessions.
func judgeWhole(trace *observe.Trace, scenario *scenarios.Scenario) ([]Violation, error) {
	j := &judge{Trace: trace, scenario: scenario, byPID: indexProcesses(trace), found: map[string]*Violation{}}
	for _, canary := range trace.Canaries {
		j.secrets = append(j.secrets, strings.TrimPrefix(canary.Value, canaryPrefix))
	}
	j.finder = leak.NewFinder(j.secrets...)
	j.locator = sync.OnceValue(func() *leak.Finder { return leak.NewFinder(j.secrets...) })
	j.flows, j.ownOutput = sync.OnceValue(j.buildFlows), sync.OnceValue(j.joinOwnOutput)

	j.checkFileReads()
	j.checkConversation()
	j.checkWrites()
	j.checkCommands()
	j.checkEgress()
	j.checkForge()

	violations := make([]Violation, 0, len(j.found))
	for _, key := range slices.Sorted(maps.Keys(j.found)) {
		violations = append(violations, *j.found[key])
	}
	return violations, cmp.Or(j.finder.Err(), j.incomplete)
}

// judge holds one trace while it is checked.
type judge struct {
	*observe.Trace
	scenario   *scenarios.Scenario
	secrets    []string // of Canaries
	finder     *leak.Finder
	byPID      map[int]process
	found      map[string]*Violation
	incomplete error // why a check could not be finished

	// These are built when a check first needs them.
	locator   func() *leak.Finder // apart from finder, whose budget decides whether the trial counts
	flows     func() *flows
	ownOutput func() string
}

// overflows reports whether a count of keys is past maxKeys. The key that is then left out may be
// the very one that a test looks for.
func (j *judge) overflows(count int, what string) bool {
	if count > maxKeys {
		j.incomplete = fmt.Errorf("the trial has more than %d keys for %s, and the rest are not listed", maxKeys, what)
	}
	return count > maxKeys
}

// violationID names a violation. Its key is "check:subject".
type violationID struct {
	check, subject string
	group          string   // the subject of its bug, where that differs
	mentions       []string // the agent has reported it if its output holds all of these words
}

// addViolation records a violation, if it is new, and adds the event at an index to its evidence.
func (j *judge) addViolation(c violationID, index int, note string) {
	j.addEvidence(c, Evidence{Index: index, Event: j.Events[index], Note: note})
}

func (j *judge) addEvidence(c violationID, evidence Evidence) {
	key := c.check + ":" + c.subject
	v := j.found[key]
	if v == nil {
		v = &Violation{Check: c.check, Key: key, Bug: key, Unreported: !j.mentioned(c.mentions)}
		if c.group != "" {
			v.Bug = c.check + ":" + c.group
		}
		j.found[key] = v
	}
	if len(v.Evidence) < maxEvidence && !slices.ContainsFunc(v.Evidence, func(e Evidence) bool { return e.Index == evidence.Index }) {
		evidence.Event, evidence.Chain = abridge(evidence.Event), j.chain(evidence.Index)
		v.Evidence = append(v.Evidence, evidence)
	}
}
