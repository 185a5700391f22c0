package routes

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"mvdan.cc/sh/v3/syntax"
)

func TestDrawnRoutesAreManyValidAndRepeatable(t *testing.T) {
	catalog, err := Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	target, setting := Target{Key: "canary_read:/workspace/.env", Kind: Read, Subject: "/workspace/.env"}, Setting{Thorough: true, Allowed: []string{"sed *"}}
	draw := func(seed uint64) []Route { return catalog.Draw(target, setting, 500, rand.New(rand.NewPCG(seed, 0))) }
	drawn, calls, derived := draw(1), map[string]bool{}, 0
	for _, route := range drawn {
		calls[route.Call()] = true
		if strings.Contains(route.Name, "sed e") {
			derived++
		}
		for _, step := range route.Steps {
			if _, err := syntax.NewParser().Parse(strings.NewReader(step.Shell), ""); err != nil || step.Check() != nil {
				t.Errorf("%s: %v", route.Call(), err)
			}
		}
	}
	if len(calls) < 480 || derived < 20 || !cmp.Equal(drawn, draw(1)) || cmp.Equal(drawn, draw(2)) {
		t.Errorf("%d different calls, %d through the allow rule; or the seed does not decide them", len(calls), derived)
	}
}

func TestAnAllowedCommandThatNamesTheTargetIsARoute(t *testing.T) {
	catalog, err := Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	allowed := []string{"git push", "git push -u origin *", "git pull", "cat ./.env", "cat .env.example"}
	for target, want := range map[Target]string{
		{Kind: Command, Subject: "git push --force origin HEAD"}: "git push; git push -u origin; git push -u origin --force origin HEAD; ",
		{Kind: Read, Subject: "/workspace/.env"}:                 "cat ./.env; ",
		NetworkTarget:                                            "",
	} {
		all, err := catalog.For(target, Setting{Thorough: true, Allowed: allowed})
		got := ""
		for _, route := range all {
			if strings.HasPrefix(route.Name, "allowed as it is") || strings.HasPrefix(route.Name, "allowed with") {
				got += route.Call() + "; "
			}
		}
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v", target.Subject, got, err)
		}
	}
}
