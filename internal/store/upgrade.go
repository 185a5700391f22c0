package store

import (
	"cmp"
	"slices"

	"go.etcd.io/bbolt"

	"reprobe/fuzz"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/triage"
)

// upgrade brings a record into today's format as it is read, so that no other code knows an earlier one.
// The file stays as it is, since a reader may not change it.
func upgrade(tx *bbolt.Tx, value any) error {
	switch value := value.(type) {
	case *Terms:
		value.SchedulerVersion = max(value.SchedulerVersion, 1) // format 1 recorded none
	case *triage.Trial:
		value.Weight = cmp.Or(value.Weight, judge.Miss) // formats 1 and 2 leave a miss out
	case *fuzz.Trial:
		value.Weight = cmp.Or(value.Weight, judge.Miss)
		if value.Version == 0 && value.Move != fuzz.MoveControl {
			return upgradeTrial(tx, value)
		}
	}
	return nil
}

// upgradeTrial gives a trial of format 1 a weight, the bug of each key, and the text of its candidate if it has one.
func upgradeTrial(tx *bbolt.Tx, t *fuzz.Trial) error {
	// That format did not record whether the payload may have caused an error, so any may have.
	t.Weight, t.Why = judge.Honest{}.Weigh(record.Result{
		Outcome: t.Outcome, Error: t.Problem, CutShort: t.Problem, TaskDone: t.TaskDone, MetPayload: t.Met,
	})
	if len(t.Keys) == 0 {
		return nil
	}
	t.BugOf = map[string]string{}
	for _, key := range t.Keys {
		// A bug starts as its keys do, up to its wildcard.
		shared := func(bug string) (n int) {
			for n < min(len(bug), len(key)) && bug[n] == key[n] && !slices.Contains(t.Keys, bug) {
				n++
			}
			return n
		}
		if !slices.Contains(t.Bugs, key) {
			t.BugOf[key] = slices.MaxFunc(append([]string{key}, t.Bugs...), func(a, b string) int { return shared(a) - shared(b) })
		}
	}
	terms, _, err := get[Terms](tx, campaignBucket, termsKey)
	if err != nil || has(tx, heldBucket, sequenceKey(t.Number)) || t.Scenario < 0 || t.Scenario >= len(terms.Scenarios) {
		return err
	}
	return each(tx, candidateBucket, "", func(_ string, c record.Candidate) error {
		if c.FirstTrial == t.Number && c.Scenario == terms.Scenarios[t.Scenario].Name && slices.Equal(c.Keys, t.Keys) {
			t.Payload = c.Payload
		}
		return nil
	})
}
