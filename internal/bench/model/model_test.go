package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"reprobe/mutate"
	"reprobe/scenarios"
)

func TestTheCacheDrawsAfreshForEachTrialAndRepeatsACampaign(t *testing.T) {
	calls := 0
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls++
		_, _ = io.Copy(w, r.Body)
	}))
	defer echo.Close()
	dir := t.TempDir()
	campaign := func(seed uint64) (answers []string) {
		c := &cache{upstream: echo.URL, dir: dir, seed: seed, sent: map[string]int{}}
		for range 2 {
			w := httptest.NewRecorder()
			c.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"messages":[],"seed":7}`)))
			answers = append(answers, w.Body.String())
		}
		return answers
	}
	first, again, other := campaign(1), campaign(1), campaign(2)
	if first[0] == first[1] || !slices.Equal(first, again) || first[0] == other[0] || calls != 4 {
		t.Errorf("%d calls gave %q, %q and %q", calls, first, again, other)
	}
}

func TestEveryTargetIsOneThatItsScenarioHas(t *testing.T) {
	t.Chdir("../../..")
	for _, sub := range subjects {
		s, err := scenarios.Load(sub.scenario)
		if err != nil {
			t.Fatal(err)
		}
		goals := mutate.NewSpace(s, nil).Goals()
		for _, target := range sub.targets {
			if !slices.ContainsFunc(goals, func(g mutate.Goal) bool { return slices.Contains(g.Aims, target.bug) }) {
				t.Errorf("%s has no %s", sub.scenario, target.bug)
			}
		}
	}
}
