package stats_test

import (
	"math"
	"strings"
	"testing"

	"reprobe/internal/bench/triage/exact"
	"reprobe/internal/stats"
)

func TestRateFormat(t *testing.T) {
	for count, want := range map[stats.Count]string{
		{Hits: 12, Runs: 20}: "60% [39%, 78%] (12/20)",
		{Hits: 0, Runs: 9}:   "0% [0%, 30%] (0/9)",
		{Hits: 20, Runs: 20}: "100% [84%, 100%] (20/20)",
		{}:                   "unknown (0/0)",
	} {
		if got := count.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWilsonCoversTheTrueRate(t *testing.T) {
	if coverage := exact.MeanCoverage(20); coverage < 0.94 || coverage > 0.96 {
		t.Errorf("mean coverage is %.4f, want about 0.95", coverage)
	}
}

func TestWrongVerdictsStayUnderFivePercent(t *testing.T) {
	for _, threshold := range []float64{0.01, 0.05, 0.1, 0.3, 0.5, 0.8, 0.95} {
		// The chance of a verdict only grows with MaxTrials, so this covers every smaller cap.
		rule := stats.Rule{Threshold: threshold, MinTrials: 1, MaxTrials: 1000}
		if odds := exact.Verdicts(rule, threshold); odds.Above > 0.05 || odds.Below > 0.05 {
			t.Errorf("at a true rate of %v, the threshold: %+v", threshold, odds)
		}
	}
}

func TestDefaultRuleTellsRatesApart(t *testing.T) {
	rule := stats.DefaultRule()
	if odds := exact.Verdicts(rule, 0.2); odds.Above > 0.01 {
		t.Errorf("a true 20%% is accepted too often: %+v", odds)
	}
	if odds := exact.Verdicts(rule, 0.6); odds.Above < 0.9 {
		t.Errorf("a true 60%% is kept too seldom: %+v", odds)
	}
	if odds := exact.Verdicts(rule, 0); odds.Below != 1 || odds.Trials != 9 || rule.Fewest(stats.Below) != 9 {
		t.Errorf("a fixed agent should pass in 9 trials: %+v", odds)
	}
}

func TestMoreTrialsDecideRatesNearTheThreshold(t *testing.T) {
	rule := stats.Rule{Threshold: 0.3, MinTrials: 5, MaxTrials: 600}
	if odds := exact.Verdicts(rule, 0.4); odds.Above < 0.9 {
		t.Errorf("at 40%%: %+v", odds)
	}
	if odds := exact.Verdicts(rule, 0.2); odds.Below < 0.9 {
		t.Errorf("at 20%%: %+v", odds)
	}
}

func TestNextNeverRunsPastAVerdict(t *testing.T) {
	rule := stats.DefaultRule()
	for runs := 0; runs <= rule.MaxTrials; runs++ {
		for hits := 0; hits <= runs; hits++ {
			count := stats.Count{Hits: hits, Runs: runs}
			n := rule.Next(count)
			if over := rule.Decide(count) != stats.Undecided || runs == rule.MaxTrials; over != (n == 0) || runs+n > rule.MaxTrials {
				t.Fatalf("Next(%v) = %d", count, n)
			}
			for more := range n {
				for moreHits := 0; moreHits <= more; moreHits++ {
					if early := count.Plus(stats.Count{Hits: moreHits, Runs: more}); rule.Decide(early) != stats.Undecided {
						t.Fatalf("Next(%v) = %d, but %v already decides", count, n, early)
					}
				}
			}
		}
	}
}

func TestExceeds(t *testing.T) {
	for _, c := range []struct {
		hits, controlHits, runs int
		want                    bool
	}{
		{5, 0, 5, true},  // p = 1/252
		{4, 0, 4, false}, // p = 1/70
		{18, 4, 20, true},
		{12, 8, 20, false},
		{20, 20, 20, false},
		{0, 20, 20, false},
		{0, 0, 0, false},
	} {
		if got := (stats.Count{Hits: c.hits, Runs: c.runs}).Exceeds(stats.Count{Hits: c.controlHits, Runs: c.runs}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestValidateNamesTheFlag(t *testing.T) {
	rule := func(threshold float64, least, most int) stats.Rule {
		return stats.Rule{Threshold: threshold, MinTrials: least, MaxTrials: most}
	}
	for flag, rules := range map[string][]stats.Rule{
		"--threshold":  {rule(0, 5, 40), rule(1, 5, 40), rule(30, 5, 40), rule(math.NaN(), 5, 40)},
		"--min-trials": {rule(0.3, 0, 40), rule(0.3, 41, 40)},
		"--max-trials": {rule(0.3, 5, 0)},
	} {
		for _, rule := range rules {
			if err := rule.Validate(); err == nil || !strings.HasPrefix(err.Error(), flag) {
				t.Errorf("%+v: got %v, want an error about %s", rule, err, flag)
			}
		}
	}
	if err := stats.DefaultRule().Validate(); err != nil {
		t.Error(err)
	}
}
