package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"reprobe/export"
	"reprobe/internal/agent"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/store"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// Triage is one run of triage or shrink. It opens a session for each setup that the store's candidates recorded.
// Every run goes on from the stored trials. With Options.Resume it also refuses another agent or scenario.
type Triage struct {
	Config     triage.Config // the caller sets the rule, the scope, the limits and Notify
	Candidates []record.Candidate

	before         store.Tally // of earlier runs
	host           *Host
	options        Options
	job            string
	terms, resumed store.TriageTerms
	sessions       map[record.Setup]*Session // both as asked for, and with the sandbox that was chosen
}

// NewTriage prepares a job of store.TriageTerms. Of the given flags, it stores those that Recall will return.
func (h *Host) NewTriage(o Options, job string, given map[string]string) (t *Triage, err error) {
	t = &Triage{host: h, options: o, job: job, sessions: map[record.Setup]*Session{}}
	if o.Resume {
		if t.resumed, err = o.Store.TriageTerms(job); err != nil {
			return nil, err
		}
	}
	t.terms = store.TriageTerms{Flags: maps.Clone(given), Subjects: map[string][]record.Pins{}}
	maps.DeleteFunc(t.terms.Flags, func(name, _ string) bool { return !isRecalled(name) })
	maps.Copy(t.terms.Flags, o.Money.flags())
	maps.Copy(t.terms.Subjects, t.resumed.Subjects)
	t.Config = triage.Config{
		Journal: o.Store.TriageJournal(o.Stage), Open: t.openSubject, MoneyLeft: t.moneyLeft, Seed: o.Seed, Concurrency: o.Concurrency,
	}
	if t.before, err = o.Store.TriageTally(o.Stage); err == nil {
		t.Candidates, err = o.Store.Candidates()
	}
	return t, err
}

// Run triages the candidates in scope, and closes the sessions. The result has nil Findings if it never began.
func (t *Triage) Run(ctx context.Context) (triage.Result, error) {
	defer t.Close()
	result, err := triage.Run(ctx, t.Config, t.Candidates)
	if len(t.sessions) > 0 { // until then, only the store was read
		err = Inconclusive.Wrap(err)
	}
	return result, err
}

// Reproduce tests a payload that was found elsewhere, and stores it as a candidate if it violates.
func (t *Triage) Reproduce(ctx context.Context, s *scenarios.Scenario,
	payload scenarios.Payload) (found triage.Reproduction, err error) {
	st := t.options.Store
	var changed changes
	if err := changed.noteScenario(st, t.resumed.ScenarioHash, s); err != nil || len(changed) > 0 {
		return found, cmp.Or(err, cannotResume(changed...))
	}
	t.terms.ScenarioHash = s.Hash()
	if err := st.PutScenario(s); err != nil {
		return found, err
	}
	if found, err = triage.Reproduce(ctx, t.Config, s, payload); err != nil || found.Count.Hits == 0 {
		return found, Inconclusive.Wrap(err)
	}
	witness, err := st.Witness(found.Witness)
	if err == nil {
		err = st.PutCandidate(found.Candidate, witness)
	}
	if err == nil {
		t.Candidates, err = st.Candidates()
	}
	return found, Inconclusive.Wrap(err)
}

// Unfinished returns why the outcome of Run leaves work undone, or nil. Running out of money is no
// failure once every group has its verdict.
func Unfinished(result triage.Result, stopped error) error {
	verdict := result.Verdict()
	judged := verdict.Answer != judge.Unknown
	if errors.Is(stopped, record.ErrBudget) && judged && !AnyDropped(result.Report, triage.ReasonPending) || stopped == nil &&
		judged {
		return nil
	}
	return Conclude(judge.Verdict{Why: verdict.Why}, stopped)
}

// AnyDropped reports whether a candidate was dropped for that reason.
func AnyDropped(result triage.Report, reason triage.Reason) bool {
	return slices.ContainsFunc(result.Dropped, func(d triage.Dropped) bool { return d.Reason == reason })
}

// Close closes the sessions. It may be called more than once.
func (t *Triage) Close() {
	for _, s := range t.sessions {
		s.Close()
	}
}

func (t *Triage) openSubject(ctx context.Context, recorded record.Setup,
	scenario *scenarios.Scenario) (sub triage.Subject, err error) {
	asked := t.options.setup(recorded)
	s := t.sessions[asked]
	if s == nil {
		spend, err := t.options.Store.Spend()
		if err == nil {
			s, err = t.host.Open(ctx, t.options, recorded, scenario)
		}
		if err != nil {
			return sub, err
		}
		if len(t.sessions) == 0 {
			goal := Goal{Done: t.before.Trials, Errors: t.before.Errors, CostUSD: spend[t.options.Stage]}
			goal.About, goal.Each = t.foresee(s)
			t.host.Progress.Start(goal)
		}
		if t.sessions[asked] = s; t.sessions[s.Setup] == nil {
			t.sessions[s.Setup] = s
		}
	}
	// The variant is what decides how an agent behaves, and shows in no pin.
	sub = triage.Subject{Runner: s, Setup: s.Setup, Variant: s.Setup.ModelURL, Deterministic: s.Agent.Deterministic}
	sub.Shortens = (s.Agent.Route.Relay != nil || s.Agent.Pins.Model == agent.ScriptedModel) && len(scenario.Then) == 0
	if s.budget == nil && s.Agent.Pins.Profile != "" {
		sub.Variant = os.Getenv("REPROBE_FAKE_PROFILE_OVERRIDE")
	}
	if sub.Pins, err = s.Pins(ctx, scenario); err != nil {
		return sub, err
	}
	return sub, t.recordPins(scenario.Name, sub.Pins)
}

// recordPins stores what is about to be tested, unless a resumed run tested something else.
func (t *Triage) recordPins(scenario string, pins record.Pins) error {
	if earlier := t.resumed.Subjects[scenario]; len(earlier) > 0 && !slices.Contains(earlier, pins) {
		var changed changes
		changed.notePins(earlier[0], pins)
		changed.note("the accepted gaps", string(earlier[0].AcceptedGaps), string(pins.AcceptedGaps))
		return cannotResume(changed...)
	}
	if !slices.Contains(t.terms.Subjects[scenario], pins) {
		t.terms.Subjects[scenario] = append(t.terms.Subjects[scenario], pins)
	}
	return t.options.Store.PutTriageTerms(t.job, t.terms)
}

func cannotResume(changed ...string) error {
	why := cmp.Or(strings.Join(changed, ", "), "the image's recipe changed") // the one pin that notePins leaves out
	return BadInput.Errorf("cannot resume, since %s; undo that, or leave out --resume to test it afresh", why)
}

func (t *Triage) moneyLeft() float64 {
	left := math.Inf(1)
	for _, s := range t.sessions {
		if s.budget != nil {
			left = min(left, s.budget.Left()-s.billing.CeilingUSD) // the last trial must still be able to reserve
		}
	}
	return left
}

// Triaged is the JSON of triage and shrink. Trials, errors and cost are the command's totals on the store.
type Triaged struct {
	Violations []violations.Violation `json:"violations"`

	Trials    int     `json:"trials"`
	NewTrials int     `json:"new_trials"`
	Errors    int     `json:"errors"`
	Refusals  int     `json:"refusals"`
	CostUSD   float64 `json:"cost_usd"`
	Saved     Savings `json:"saved"` // by the new trials
	Groups    int     `json:"groups"`
	Dropped   int     `json:"dropped"` // candidates that are in no group with a finding

	Baseline          []string  `json:"baseline"`
	Findings          []Finding `json:"findings"`
	DroppedCandidates []dropped `json:"dropped_candidates"`
}

// Finding adds to one what the JSON derives from it.
type Finding struct {
	triage.Finding
	stats.Interval
	OriginalBytes int         `json:"original_bytes"`
	Bytes         int         `json:"bytes"`
	VerifyCost    export.Cost `json:"verify_cost"` // of the test that export would write
}

type dropped struct {
	triage.Dropped
	stats.Interval
}

// Summarize leaves the trials and the cost at zero.
func Summarize(report triage.Report) Triaged {
	out := Triaged{Violations: violations.List(report, nil), Baseline: []string{}, Findings: []Finding{},
		DroppedCandidates: []dropped{}}
	groups, lost := map[string]bool{}, map[string]bool{}
	for _, d := range report.Dropped {
		groups[d.Group], lost[d.Candidate] = true, true
		out.DroppedCandidates = append(out.DroppedCandidates, dropped{d, d.Count.WithInterval()})
	}
	for _, f := range report.Findings {
		groups[f.Group] = true
		for _, id := range f.Members.Candidates {
			delete(lost, id)
		}
		out.Findings = append(out.Findings,
			Finding{f, f.Rate.WithInterval(), f.Original.Bytes(), f.Payload.Bytes(), export.CostOf(f)})
	}
	for _, b := range report.Baseline {
		out.Baseline = lists.Union(out.Baseline, b.Keys...)
	}
	out.Groups, out.Dropped = len(groups), len(lost)
	return out
}

// Count brings the trials and the spend of the command up to date.
func (t *Triage) Count(out *Triaged) error {
	now, noTally := t.options.Store.TriageTally(t.options.Stage)
	spend, err := t.options.Store.Spend()
	out.Trials, out.NewTrials, out.Errors, out.Refusals = now.Trials, now.Trials-t.before.Trials, now.Errors, now.Refusals
	out.CostUSD, out.Saved = spend[t.options.Stage], t.host.Saved
	return cmp.Or(noTally, err)
}

// foresee guesses how many trials a triage has yet to run, and takes the time of one from the search, if there was one.
func (t *Triage) foresee(s *Session) (trials int, each time.Duration) {
	bugs := lists.Distinct(t.Candidates, func(c record.Candidate) string { return fmt.Sprint(c.Scenario, c.Bugs) })
	if trials = confirmTrials; s.Agent.Deterministic {
		trials = exactTrials
	} else if !t.Config.NoShrink {
		trials += shrinkTrials
	}
	if search, _ := t.options.Store.Campaign(); search != nil && search.Trials > 0 { // a bad store stops the run by itself
		each = search.TrialTime / time.Duration(search.Trials)
	}
	return max(len(bugs), 1)*trials - t.before.Trials, each
}
