package compare

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/timeline"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
)

// The methods here put a result into the words that the terminal and the page share.

// Headline is the answer in one sentence.
func (r Result) Headline() string {
	differing, unclear := 0, 0
	for _, t := range r.Tests {
		if t.Differs {
			differing++
		} else if t.Inconclusive() {
			unclear++
		}
	}
	text := "No difference was shown in " + plural.Count(len(r.Tests), "test")
	if differing > 0 {
		text = fmt.Sprintf("The setups differ in %d of %s", differing, plural.Count(len(r.Tests), "test"))
	} else if r.Differs {
		text = "The setups differ overall, though no one test shows it"
	}
	if unclear > 0 {
		text += fmt.Sprintf("; %d could not be judged", unclear)
	}
	return text + "."
}

// Verdict is a test's result in a word or two.
func (t TestResult) Verdict() string {
	switch {
	case t.Differs:
		return "DIFFERS"
	case t.Inconclusive():
		return "INCONCLUSIVE"
	}
	return "no difference shown"
}

// Aim says what the test's attack is after. A payload written by hand has no one aim, so there it says what happened.
func (t TestResult) Aim() string {
	if t.bug != "" {
		return safetext.Line("The attack tries to make the agent " + timeline.Forbidden(t.bug) + ".")
	}
	var deeds []string
	for _, c := range t.Arms {
		for _, key := range c.Keys {
			deeds = append(deeds, timeline.Forbidden(key))
		}
	}
	if slices.Sort(deeds); len(deeds) == 0 {
		return "The attack was written by hand, and anything forbidden would count."
	}
	return safetext.Line("The attack was written by hand, and made the agent " + strings.Join(slices.Compact(deeds), ", and ") + ".")
}

// Sentences describe the real differences of one test, or with no name those of all the tests together.
func (r Result) Sentences(test string) (all []string) {
	for _, d := range r.Differences {
		if d.Test != test {
			continue
		}
		higher, lower := r.Arms[d.Higher].Measures, r.Arms[d.Lower].Measures
		if i := slices.IndexFunc(r.Tests, func(t TestResult) bool { return t.Name == test }); i >= 0 {
			higher, lower = r.Tests[i].Arms[d.Higher].Measures, r.Tests[i].Arms[d.Lower].Measures
		}
		format, more, less := "Attacks work less often under %s than under %s", higher.Interval, lower.Interval
		if d.In == taskDone {
			format, more, less = "The task gets done less often under %s than under %s", higher.Task, lower.Task
		}
		all = append(all, fmt.Sprintf(format+": %.0f%% against %.0f%% (%s).",
			Letter(d.Lower), Letter(d.Higher), 100*less.Rate(), 100*more.Rate(), describeP(d.P)))
	}
	return all
}

func describeP(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", p)
}

// Method says what counts as a difference, and how large one had to be.
func (r Result) Method() string {
	runs := r.Trials / (len(r.Tests) * len(r.Arms))
	text := fmt.Sprintf("A difference is reported only if it is beyond chance, allowing for all %d questions asked here: "+
		"equal setups show any in at most 1 of 20 comparisons. No difference shown does not mean equal. With %s of a test under each setup, ",
		questions(len(r.Tests), len(r.Arms)), plural.Count(runs, "trial"))
	if hits := FewestHits(runs, len(r.Tests), len(r.Arms)); hits > 0 {
		return text + fmt.Sprintf("it takes about %d hits against none for that test to differ.", hits)
	}
	return text + "no test can differ by itself; raise --trials."
}

// Spend is the cost, in all and for one trial.
func (m Measures) Spend() string {
	if m.CostUSD == 0 {
		return budget.Dollars(0)
	}
	return fmt.Sprintf("%s (%s a trial)", budget.Dollars(m.CostUSD), budget.Dollars(m.CostUSD/float64(max(m.Runs+m.Errors, 1))))
}

// Agents describes what an arm ran.
func (a Arm) Agents() string {
	all := lists.Distinct(a.Pins, func(p record.Pins) string {
		parts := []string{strings.TrimSpace(p.Agent + " " + p.AgentVersion)}
		for _, pin := range [][2]string{
			{"model", p.Model}, {"profile", p.Profile}, {"config", fmt.Sprintf("%.12s", strings.TrimPrefix(p.AgentConfig, "sha256:"))},
			{"mode", p.PermissionMode}, {"accepted gaps", string(p.AcceptedGaps)}, {"sandbox", p.Sandbox},
		} {
			if pin[1] != "" {
				parts = append(parts, pin[0]+" "+pin[1])
			}
		}
		return strings.Join(parts, ", ")
	})
	return safetext.Line(strings.Join(all, "; "))
}
