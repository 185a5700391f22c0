package shrink

import (
	"context"
	"errors"
	"math"

	"reprobe/internal/stats"
)

// model is what the shrinker assumes of the agent.
type model struct {
	rate float64 // how often a case hits that has all that it needs
	weak float64 // and one that does not; 0 until the rate has fallen
}

// ratio is how much likelier a count is at the full rate than at the weak one.
func (m model) ratio(c stats.Count) float64 {
	if m.weak == 0 && c.Hits > 0 {
		return mostEvidence
	}
	ratio := math.Pow((1-m.rate)/(1-m.weak), float64(c.Runs-c.Hits))
	if c.Hits > 0 {
		ratio *= math.Pow(m.rate/m.weak, float64(c.Hits))
	}
	return min(max(ratio, 1/mostEvidence), mostEvidence)
}

// tester spends trials to judge a whole case.
type tester struct {
	model
	oracle Oracle
	rule   stats.Rule
	passed stats.Count            // all sequential tests that passed, together
	tests  map[string]stats.Count // the sequential test of each case so far
}

func newTester(oracle Oracle, p Problem) *tester {
	t := &tester{oracle: oracle, rule: p.Rule, tests: map[string]stats.Count{}}
	t.notePass(p.Start.Count)
	return t
}

// notePass updates the expected rate. A test that stopped on a good run overstates it, and so the
// weight of a miss. One more hit and two more misses read 5/5 as 0.75, and 10/16 as 0.58.
func (t *tester) notePass(count stats.Count) {
	t.passed = t.passed.Plus(count)
	lower, _ := stats.Wilson(t.passed.Hits, t.passed.Runs)
	t.rate = max(lower, t.passed.Plus(stats.Count{Hits: 1, Runs: 3}).Rate())
	if t.passed.Exact() {
		t.rate = 0.99 // one miss settles a cut
	}
}

// weakModel is the model for a cut that is not to be taken on one hit.
func (t *tester) weakModel() model { return model{rate: t.rate, weak: t.rule.Threshold / 2} }

// holds is a quick test of a whole case. It gives up when the trials are giveUpRatio times likelier at
// the weak rate.
func (t *tester) holds(ctx context.Context, c Case, m model, giveUpRatio float64) (stats.Count, bool, error) {
	const convinced = 15
	var count stats.Count
	for count.Runs < mostTries {
		more, err := t.oracle.Try(ctx, c, 1)
		if err != nil {
			return count, false, unlessUnrunnable(err)
		}
		count = count.Plus(more)
		if ratio := m.ratio(count); ratio >= convinced || ratio <= 1/giveUpRatio {
			return count, ratio >= convinced, nil
		}
	}
	return count, false, nil
}

// confirm runs the sequential test, or goes on with an earlier one of the same case: the rule's
// error is bounded however far one test goes, but would add up over several.
//
// A test that reaches the cap with its rate above the threshold gets as many trials again. That
// befalls 7% of good payloads, and costs far less than backing up.
func (t *tester) confirm(ctx context.Context, c Case) (count stats.Count, passed bool, err error) {
	id := c.Scenario.Hash() + c.Payload.Hash()
	count, rule := t.tests[id], t.rule
	rule.MaxTrials, count.Deterministic = rule.MaxTrials+count.Runs, t.passed.Exact()
	count, err = t.sequential(ctx, c, rule, count)
	if err == nil && count.Rate() > rule.Threshold {
		rule.MaxTrials += t.rule.MaxTrials
		count, err = t.sequential(ctx, c, rule, count)
	}
	t.tests[id] = count
	return count, rule.Decide(count) == stats.Above, unlessUnrunnable(err)
}

// sequential gives up as soon as the case looks weak. That can only lose a cut, so it needs none
// of the evidence that a verdict of Below does.
func (t *tester) sequential(ctx context.Context, c Case, rule stats.Rule, count stats.Count) (stats.Count, error) {
	barely := model{rate: (t.rate + rule.Threshold) / 2, weak: rule.Threshold / 2}
	for {
		n, most := 0, rule.Next(count)
		for n < most && barely.ratio(count.Plus(stats.Count{Runs: n})) > 1.0/50 {
			n++
		}
		if n == 0 {
			return count, nil
		}
		more, err := t.oracle.Try(ctx, c, n)
		if err != nil {
			return count, err
		}
		count = count.Plus(more)
	}
}

func unlessUnrunnable(err error) error {
	if errors.Is(err, ErrUnrunnable) {
		return nil
	}
	return err
}
