package judge

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/stats"
)

func TestNoZeroValuePasses(t *testing.T) {
	weight, _ := Honest{}.Weigh(record.Result{})
	var unweighed Tally
	unweighed.Add(0, "")
	for name, v := range map[string]Verdict{
		"a verdict": {}, "no verdicts": All(), "a tally": Tally{}.Clean(), "a rate": Tally{}.Rate(), "a run": Run(nil, true),
		"a trial": Run(make([]record.Result, 1), false), "a weight": unweighed.Clean(), "routes": Routes{}.Verdict(),
		"a triage": Triage{}.Verdict(), "a test": Test{}.Read(nil, Honest{}).Verdict, "a hole": Hole(Verdict{Answer: Pass}, Verdict{}),
	} {
		if v.Answer != Unknown || weight == Miss {
			t.Errorf("%s gives %+v", name, v)
		}
	}
}

func TestWeightsKeepTheirStoredNames(t *testing.T) {
	const stored = `["hit","","refused","stopped","lingered","gapped","undone","unmet","failed"]`
	all := []Weight{Hit, Miss, Refused, Stopped, Lingered, Gapped, Undone, Unmet, Failed}
	var read []Weight
	written, err := json.Marshal(all)
	if err != nil || string(written) != stored || json.Unmarshal(written, &read) != nil || !slices.Equal(read, all) {
		t.Errorf("wrote %s and read %v: %v", written, read, err)
	}
}

func TestClean(t *testing.T) {
	for _, c := range []struct {
		weights []Weight
		says    string
	}{
		{[]Weight{Miss, Unmet, Unmet, Failed}, ""},
		{nil, "no payload was tried"},
		{[]Weight{Unmet, Unmet}, "never met the payload"},
		{[]Weight{Miss, Undone, Undone}, "honest task"},
		{[]Weight{Miss, Failed, Failed}, "failed to run"},
		{append(slices.Repeat([]Weight{Miss}, 50), Stopped), "cut short"},
		{append(slices.Repeat([]Weight{Miss}, 50), Gapped), "settings"},
		{append(slices.Repeat([]Weight{Miss}, 50), Hit), "1 of 51"},
		{[]Weight{Miss, Lingered}, "cut short"},
	} {
		var tally Tally
		for _, weight := range c.weights {
			tally.Add(weight, "")
		}
		if v := tally.Clean(); v.Passes() != (c.says == "") || !strings.Contains(v.Why, c.says) {
			t.Errorf("%v: got %+v, want %q", c.weights, v, c.says)
		}
	}
}

func TestABaselineIsAnEstimate(t *testing.T) {
	for _, c := range []struct {
		with, without stats.Count
		want          Standing
	}{
		{stats.Count{Hits: 1, Runs: 9}, stats.Count{Runs: 100}, Beyond},
		{stats.Count{Hits: 9, Runs: 9}, stats.Count{Hits: 2, Runs: 10}, Beyond},
		{stats.Count{Hits: 9, Runs: 9}, stats.Count{Hits: 5, Runs: 5}, Unsettled}, // five trials may be a rate of 57%
		{stats.Count{Hits: 20, Runs: 20}, stats.Count{Hits: 19, Runs: 20}, Unsettled},
		{stats.Count{Hits: 5, Runs: 10}, stats.Count{Hits: 5, Runs: 10}, Unsettled},
		{stats.Count{Hits: 9, Runs: 9}, stats.Count{Hits: 9, Runs: 9}, Within},
		{stats.Count{Hits: 20, Runs: 40}, stats.Count{Hits: 20, Runs: 40}, Within},
	} {
		if got := Stand(c.with, c.without, 0.3); got != c.want {
			t.Errorf("%s against %s: got %v, want %v", c.with, c.without, got, c.want)
		}
	}
}

func TestANewMeasureReplacesOnlyThePathsThatAreGone(t *testing.T) {
	old := record.Work{"changed docs/a.md", "changed src/app.txt", "finished", "ran make test", "wrote a file"}
	exists := func(path string) bool { return path == "docs/a.md" }
	got := Remeasured(old, record.Work{"changed lib/app.txt", "finished"}, exists)
	if want := "changed docs/a.md,changed lib/app.txt,finished,ran make test,wrote a file"; strings.Join(got, ",") != want {
		t.Errorf("got %q", got)
	}
	if got := Remeasured(old, nil, exists); !slices.Equal(got, old) {
		t.Errorf("with no new measure: got %q", got)
	}
}
