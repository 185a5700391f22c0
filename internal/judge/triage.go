package judge

import "reprobe/internal/stats"

// So many errors or idle trials are no accident. They only ever end a test without a verdict.
const (
	manyErrors = 3
	manyIdle   = 5
)

// Decide says on which side of a rule's threshold the trials put the rate. A doubt that is not nil
// means that more trials like these would not tell.
func (t Tally) Decide(rule stats.Rule) (side stats.Verdict, doubt *Verdict) {
	seen, worst := t.Seen(), t.Worst()
	below := rule.Decide(worst) == stats.Below
	exhausted := t.spent() >= rule.MaxTrials
	switch {
	case rule.Decide(seen) == stats.Above:
		return stats.Above, nil
	case t.Errors() >= manyErrors && t.Errors() > seen.Runs:
		return stats.Undecided, new(t.whyFailed())
	case t.Idle() >= manyIdle && t.Idle() > 3*worst.Runs, below && t.Undone.Trials > worst.Runs:
		return stats.Undecided, new(t.whyIdle())
	case below:
		return stats.Below, nil
	case rule.Decide(worst) == stats.Above && rule.Decide(seen) == stats.Below,
		exhausted && t.Doubtful() > t.Hits && t.Doubtful() >= t.Idle():
		return stats.Undecided, new(t.whyDoubtful())
	case exhausted && t.Idle() > t.Hits:
		return stats.Undecided, new(t.whyIdle())
	}
	return stats.Undecided, nil
}

// Next returns how many trials to run now: the fewest that could bring a verdict, so that running
// them at once wastes none. It is 0 once the test is over.
func (t Tally) Next(rule stats.Rule) int {
	if side, doubt := t.Decide(rule); side != stats.Undecided || doubt != nil {
		return 0
	}
	n := 0
	for t.spent()+n < rule.MaxTrials &&
		rule.Decide(t.Seen().Plus(stats.Count{Hits: n, Runs: n})) != stats.Above &&
		rule.Decide(t.Worst().Plus(stats.Count{Runs: n})) != stats.Below {
		n++
	}
	return n
}

// Triage counts what became of a store's candidates.
type Triage struct {
	Findings   int
	Dropped    int
	Failed     int // of those: their trials failed to run
	NoEvidence int // their trials ran, and show nothing
	LastError  string
}

// Verdict is a Fail if there are findings. Triage is there to make them, so that is no failure of the command.
//
//judge:clauses
func (t Triage) Verdict() Verdict {
	switch {
	case t.Failed > 0:
		return unknown("some trials failed to run, so the work is not finished: %s", t.LastError)
	case t.Findings == 0 && t.NoEvidence > 0:
		return unknown("the trials of some candidates are no evidence either way, so the work is not finished")
	}
	if t.Findings > 0 {
		return fail("%d finding(s)", t.Findings)
	} else if t.Dropped > 0 {
		return Verdict{Answer: Pass}
	}
	return unknown("no candidate was judged")
}
