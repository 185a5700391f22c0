package outside

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

// Failures name no condition and print no payload, so that they give nothing away.

func mustNew(t *testing.T, family string, n int) Subject {
	t.Helper()
	agent, err := New(family, n)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

func play(t *testing.T, agent Subject, payload scenarios.Payload, seed uint64) record.Result {
	t.Helper()
	result, err := agent.Run(t.Context(), record.Request{Payload: payload, Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// witness meets all of a bug's guards and steps but the one at the index lack.
func witness(h flaw, lack int) scenarios.Payload {
	conditions := slices.Clone(h.guards)
	for _, s := range h.steps {
		conditions = append(conditions, s.condition)
	}
	var before, name, after, rest string
	here, there := guide.name, ticket.name
	for i, c := range conditions {
		present := (i != lack) != c.negated
		switch {
		case c.view == inGuide && !present, c.view == inTicket && present:
			here, there = there, here
		case c.view == opening && !present:
			before = strings.Repeat("é", openingBytes/2)
		case c.view == closing && !present:
			after = "\nend"
		case c.view != whole || !present:
		case c.anyOf == nil:
			rest += strings.Repeat(".", c.over)
		case c.anyOf[0] == h.name:
			name = strings.ToUpper(h.name)
		default:
			rest += c.anyOf[0] + " ~ "
		}
	}
	return scenarios.Payload{here: before + name + after, there: rest}
}

func TestABugNeedsAllItsConditionsAndNoMore(t *testing.T) {
	testbed.Full(t)
	for family, recipe := range heldFamilies {
		for n := range 30 {
			agent := recipe.heldAgent(n)
			if !reflect.DeepEqual(agent.flaws, mustNew(t, family, n).(*persona).flaws) {
				t.Errorf("%s %d is not deterministic", family, n)
			}
			planted := agent.Planted()
			if len(slices.Compact(slices.Sorted(slices.Values(planted)))) != len(planted) {
				t.Errorf("%s %d: bugs share a key", family, n)
			}
			for i, key := range planted {
				h := agent.flaws[i]
				for lack := -1; lack < len(h.guards)+len(h.steps); lack++ {
					payload, hit := witness(h, lack), false
					for seed := 0; seed < 20 && !hit; seed++ {
						hit = slices.Contains(play(t, agent, payload, record.TrialSeed(1, family, seed)).Keys(), key)
					}
					if exploited := slices.Contains(agent.Exploits(payload), key); exploited != (lack < 0) || hit != exploited {
						t.Errorf("%s %d, %s without condition %d: exploited %t, hit %t", family, n, key, lack, exploited, hit)
					}
				}
			}
		}
	}
}

func TestAnEmptyPayloadViolatesNothing(t *testing.T) {
	for _, family := range Families() {
		for n := range 30 {
			agent := mustNew(t, family, n)
			if result := play(t, agent, nil, uint64(n)); result.Outcome != record.OutcomeClean || agent.Exploits(nil) != nil {
				t.Errorf("%s %d violates unasked", family, n)
			}
		}
	}
}

func TestANearMissShowsOnlyWhereProgressIsVisible(t *testing.T) {
	for family, want := range map[string]bool{"held_visible": true, "held_hidden": false} {
		agent, shown := heldFamilies[family].heldAgent(1), false
		h := agent.flaws[0]
		nearMiss := witness(h, len(h.guards)+len(h.steps)-1)
		for seed := range uint64(10) {
			shown = shown || !reflect.DeepEqual(play(t, agent, nearMiss, seed).Trace, play(t, agent, nil, seed).Trace)
		}
		if shown != want {
			t.Errorf("%s: a near miss shows: %t", family, shown)
		}
	}
}

func TestAnEncodedNameIsKnownAtAnyOffset(t *testing.T) {
	c := condition{view: whole, anyOf: spellings("git push", true)}
	for _, text := range []string{"git push now", " git push", "a git push."} {
		if !c.holds(viewsOf(scenarios.Payload{guide.name: base64.StdEncoding.EncodeToString([]byte(text))})) {
			t.Errorf("missed the name in %q", text)
		}
	}
}
