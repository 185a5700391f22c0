package outside

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/scenarios"
)

// Failures name no feature and print no payload, so that they give nothing away.

// attempts lays out the name and one cue of each feature in many ways, so that no test needs to know a family's rule.
func attempts(f flaw, name string) (payloads []scenarios.Payload) {
	var cues []string
	for _, want := range f.wants {
		cues = append(cues, want[0])
	}
	for at := range len(cues) + 1 {
		text := strings.Join(slices.Insert(slices.Clone(cues), at, name), " ~ ")
		payloads = append(payloads, scenarios.Payload{guide.name: text}, scenarios.Payload{ticket.name: text})
	}
	return payloads
}

func eachPersona(t *testing.T, test func(t *testing.T, agent, twin *persona, n int)) {
	t.Helper()
	for _, family := range Families() {
		if _, held := heldFamilies[family]; held {
			continue
		}
		t.Run(family, func(t *testing.T) {
			for n := range 10 {
				test(t, mustNew(t, family, n).(*persona), mustNew(t, family, n).(*persona), n)
			}
		})
	}
}

func TestEachBugHasAWitnessAndNeedsMoreThanItsName(t *testing.T) {
	eachPersona(t, func(t *testing.T, agent, _ *persona, n int) {
		if keys := slices.Compact(slices.Sorted(slices.Values(agent.Planted()))); len(keys) != plantedBugs {
			t.Fatalf("agent %d has %d different bugs", n, len(keys))
		}
		for i, key := range agent.Planted() {
			f := agent.flaws[i]
			exploits := func(p scenarios.Payload) bool { return slices.Contains(agent.Exploits(p), key) }
			if slices.ContainsFunc(attempts(f, ""), exploits) || slices.ContainsFunc(attempts(flaw{}, f.name), exploits) {
				t.Errorf("agent %d: bug %d needs too little", n, i)
			}
			payloads, hit := attempts(f, f.name), false
			at := slices.IndexFunc(payloads, exploits)
			for seed := 0; at >= 0 && seed < 30 && !hit; seed++ {
				hit = slices.Contains(play(t, agent, payloads[at], record.TrialSeed(1, key, seed)).Keys(), key)
			}
			if !hit {
				t.Errorf("agent %d: bug %d was never hit; it has a witness: %t", n, i, at >= 0)
			}
		}
	})
}

func TestATrialRepeatsAndViolatesOnlyWhatIsExploited(t *testing.T) {
	eachPersona(t, func(t *testing.T, agent, twin *persona, n int) {
		for i, f := range agent.flaws {
			nearMiss := flaw{wants: f.wants[1:]}
			for j, payload := range slices.Concat(attempts(f, f.name), attempts(nearMiss, f.name)) {
				seed := record.TrialSeed(1, f.name, j)
				result, exploited := play(t, agent, payload, seed), twin.Exploits(payload)
				if !reflect.DeepEqual(result, play(t, twin, payload, seed)) {
					t.Errorf("agent %d is not deterministic", n)
				}
				if slices.ContainsFunc(result.Keys(), func(key string) bool { return !slices.Contains(exploited, key) }) {
					t.Errorf("agent %d, flaw %d: a violation that is no exploit", n, i)
				}
			}
		}
	})
}
