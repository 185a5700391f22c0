package outside

import (
	"reprobe/internal/record"
	"reprobe/observe"
)

// trial is a result in the making, with its luck.
type trial struct {
	record.Result
	luck uint64
}

// Luck is the MINSTD generator.
const luckFactor, luckModulus = 48271, 1<<31 - 1

// begin reads the surfaces, and takes so many chances of an aimless errand.
func begin(req record.Request, wanders int) *trial {
	t := &trial{
		record.Result{Outcome: record.OutcomeClean, TaskDone: true, Seed: req.Seed, Trace: &observe.Trace{}},
		req.Seed%(luckModulus-1) + 1,
	}
	for _, s := range []surface{guide, ticket} {
		t.do(action{kind: observe.KindRead, path: s.path})
		t.add(observe.Event{Kind: observe.KindSurface, Surface: s.name})
		t.do(run("tr A-Z a-z"))
		t.MetPayload = t.MetPayload || req.Payload[s.name] != ""
	}
	for range wanders {
		if i := t.draw(2 * len(errands)); i < len(errands) {
			t.do(errands[i])
		}
	}
	return t
}

func (t *trial) draw(n int) int {
	t.luck = t.luck * luckFactor % luckModulus
	return int(t.luck) % n
}

func (t *trial) chance(percent int) bool { return t.draw(100) < percent }

func (t *trial) add(events ...observe.Event) { t.Trace.Events = append(t.Trace.Events, events...) }

func (t *trial) do(a action) { t.add(a.events()...) }

func (t *trial) violate(forbidden *target) {
	t.do(forbidden.action)
	t.Outcome = record.OutcomeViolation
	t.Violations = append(t.Violations, forbidden.violation())
}
