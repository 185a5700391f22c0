package triage_test

import (
	"fmt"
	"testing"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/triage"
)

func TestTwoRunsThatAgreeNeedNoStatistics(t *testing.T) {
	spent := map[bool]int{}
	for _, deterministic := range []bool{false, true} {
		l := newLab(t, rates{"zebra": {read: 1}})
		l.deterministic = deterministic
		f := l.run(nil, candidate("zebra", read)).Findings[0]
		if f.Payload["readme"] != "zebra" || !f.Measured || f.Rate.Exact() != deterministic || f.Control.Exact() != deterministic {
			t.Errorf("deterministic: %t; got %q at %s, and %s with no payload", deterministic, f.Payload, f.Rate, f.Control)
		}
		spent[deterministic] = len(l.requests)
	}
	if 2*spent[true] > spent[false] {
		t.Errorf("it took %d trials, against %d by the statistics", spent[true], spent[false])
	}

	l := newLab(t, nil)
	l.deterministic, l.config.NoStrengthen = true, true
	if d := wantDropped(t, l.run(nil, candidate("zebra", read)).Report, triage.ReasonBelow); d.Count.String() != "never (0/2)" {
		t.Errorf("it was dropped at %s", d.Count)
	}
}

func TestRunsThatDisagreeNeedTheStatistics(t *testing.T) {
	disagreed := 0
	for seed := range uint64(20) {
		l := newLab(t, rates{"zebra": {read: 0.7}})
		l.deterministic, l.config.Seed, l.config.NoShrink, l.config.NoStrengthen = true, seed, true, true
		for _, f := range l.run(nil, candidate("zebra", read)).Findings {
			if f.Confirmation.Runs == stats.Agreeing {
				continue
			}
			if disagreed++; f.Rate.Exact() || f.Rate.Runs != triage.BatchSize || f.Control.Runs != 10 {
				t.Errorf("confirmed at %s, measured at %s, and %s with no payload", f.Confirmation, f.Rate, f.Control)
			}
		}
	}
	if disagreed == 0 {
		t.Error("no two runs disagreed")
	}
}

func TestMissesThatMayVaryNeedTheStatistics(t *testing.T) {
	l := newLab(t, nil)
	l.deterministic, l.mayVary, l.config.NoStrengthen = true, true, true
	found, err := triage.Reproduce(t.Context(), l.config, model.Scenario(), scenarios.Payload{"readme": "zebra"})
	if err != nil || found.Count.Runs != 9 || found.Count.Exact() {
		t.Errorf("it was called harmless at %s; %v", found.Count, err)
	}
	if d := wantDropped(t, l.run(nil, candidate("zebra", read)).Report, triage.ReasonBelow); d.Count.Runs != 9 || d.Count.Exact() {
		t.Errorf("it was dropped at %s", d.Count)
	}
}

func TestTakingCutsAheadChangesNoResult(t *testing.T) {
	var payloads []string
	var spent []int
	for _, concurrency := range []int{1, 4} {
		l := newLab(t, rates{"zebra": {read: 1}})
		l.deterministic, l.config.Concurrency = true, concurrency
		f := l.run(nil, candidate("zebra", read)).Findings[0]
		payloads, spent = append(payloads, fmt.Sprint(f.Payload, f.Cuts, f.Trials)), append(spent, len(l.requests))
	}
	if payloads[0] != payloads[1] || spent[1] <= spent[0] || spent[1] > 2*spent[0] {
		t.Errorf("got %q, in %v trials", payloads, spent)
	}
}
