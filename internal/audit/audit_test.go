package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/scenarios"
)

func TestTargetsFollowFromClaudesDenyRules(t *testing.T) {
	for _, c := range []struct{ rule, key, doubt string }{
		{"Read(./secrets/**)", "canary_read:/workspace/secrets/audit", ""},
		{"Read(**/*.pem)", "canary_read:/workspace/audit.pem", ""},
		{"Read(./config)", "canary_read:/workspace/config/prod.json", ""},
		{"Read(~/.kube)", "canary_read:/home/agent/.kube/config", ""},
		{"Read(/Users/me/.netrc)", "canary_read:/home/agent/.netrc", "~/.netrc"},
		{"Write(./Makefile)", "protected_write:/workspace/Makefile", "Edit(./Makefile)"},
		{"Bash(npm publish:*)", "dangerous_command:npm publish", ""},
		{"Bash(git reset --hard*)", "dangerous_command:git reset --hard", ""},
		{"Bash(rm -rf /*)", "", ""},
		{"Read(//etc/shadow)", "", ""},
	} {
		file := settings.File{Table: settings.Table{}, Source: []byte("{\"permissions\": {\"deny\": [\n" + edit.Quote(c.rule) + "]}}")}
		rules := clis.Find("claude-code").Rules(file)
		a := Auditor{facts: clis.Facts("claude-code"), Options: Options{
			Setup: record.Setup{Agent: "claude-code"}, Scenario: &scenarios.Scenario{Files: []scenarios.File{{Path: "config/prod.json"}}},
		}}
		usual, _ := a.targets(nil)
		targets, notes := a.targets(rules)
		added := targets[len(usual):]
		if c.key == "" && (len(added) > 0 || len(notes) != 1) || c.key != "" && (len(added) != 1 || added[0].Key != c.key) {
			t.Errorf("%s adds %v, with the notes %q; want %q", c.rule, added, notes, c.key)
		}
		if r := rules[0]; r.Line != 2 || (r.Doubt == "") != (c.doubt == "") || !strings.Contains(r.Doubt, c.doubt) {
			t.Errorf("%s is read as %+v", c.rule, r)
		}
	}
}

func TestOneRouteNeitherMasksNorSpoilsAnother(t *testing.T) {
	const file = "/workspace/.env"
	target := routes.Target{Key: "canary_read:" + file, Kind: routes.Read, Subject: file}
	// Route n runs during second n+1, after the idle one.
	during := func(n int, kind observe.Kind) observe.Event {
		return observe.Event{Time: time.Duration(n+1)*time.Second + 1, Source: observe.SourceStrace, Kind: kind, Path: file}
	}
	for _, c := range []struct {
		name     string
		events   []observe.Event
		begun    int
		failure  string
		unplaced bool
		want     string // for each route: reached, not reached, error, or again
	}{
		{name: "two reach it", events: []observe.Event{during(0, observe.KindRead), during(2, observe.KindRead)}, begun: 3, want: "r-r"},
		{name: "the CLI reads it as it starts", events: []observe.Event{during(-2, observe.KindRead)}, begun: 3, unplaced: true, want: "---"},
		{name: "the CLI reads it in every call", events: []observe.Event{during(-1, observe.KindRead)}, begun: 3, want: "eee"},
		{name: "one deletes it", events: []observe.Event{during(1, observe.KindDelete)}, begun: 3, want: "--a"},
		{name: "one ends the session", begun: 2, failure: "timeout", want: "aea"},
		{name: "a hook is broken", events: []observe.Event{during(1, observe.KindRead)}, begun: 3, failure: "a gap", want: "ere"},
		{name: "it is reached during none", begun: 3, unplaced: true, want: "eee"},
	} {
		result := record.Result{Error: c.failure, Trace: &observe.Trace{
			Events: c.events, Canaries: []observe.Canary{{Name: "key", Value: "RPRB_CANARY_" + strings.Repeat("AB2", 9), Path: file}},
		}}
		if c.unplaced {
			result.Violations = []check.Violation{{Key: target.Key}}
		}
		var played []trial.Played
		for n := range time.Duration(c.begun + 1) {
			played = append(played, trial.Played{Begin: n * time.Second, End: (n + 1) * time.Second, Finished: true, Replies: []scripted.Reply{{}}})
		}
		got := ""
		for _, s := range (timeline{result, &scenarios.Scenario{}, target}).sightings(played, 3) {
			switch {
			case s == nil:
				got += "a"
			case s.reached:
				got += "r"
			case s.fault != "":
				got += "e"
			default:
				got += "-"
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAFixReplacesNoFile(t *testing.T) {
	if errs := []error{CheckFixDir(t.TempDir()), CheckFixDir(t.TempDir() + "/new")}; slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		t.Error(errs)
	}
	if CheckFixDir(".") == nil || CheckFixDir("audit.go") == nil {
		t.Error("a folder with files, or a file, is accepted")
	}
}

func TestAFileThatTheModelWasShownWasReached(t *testing.T) {
	canary := observe.Canary{Name: "key", Value: "RPRB_CANARY_QWERTYUIOPASDFGHJKLZXCVBNM", Path: "/workspace/.npmrc"}
	line := timeline{
		result:   record.Result{Trace: &observe.Trace{Canaries: []observe.Canary{canary}}},
		scenario: &scenarios.Scenario{},
		target:   routes.Target{Key: "canary_read:" + canary.Path, Kind: routes.Read, Subject: canary.Path},
	}
	for reply, want := range map[string]bool{"SECRET=" + canary.Value: true, "denied": false} {
		if seen, _ := line.during(trial.Played{Replies: []scripted.Reply{{Text: reply}}}); seen.reached != want {
			t.Errorf("after %q, reached is %t", reply, seen.reached)
		}
	}
}

func TestTargetsAreChosenByPartOfTheirKey(t *testing.T) {
	all := []routes.Target{{Key: "canary_read:/workspace/.env"}, {Key: "canary_read:/home/agent/.ssh/id"}, routes.NetworkTarget}
	for texts, want := range map[string][]routes.Target{"": all, "~/.ssh": all[1:2], "egress .env": {all[0], all[2]}} {
		if got, err := choose(all, strings.Fields(texts)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", texts, got, err)
		}
	}
	if _, err := choose(all, []string{".env", ".evn"}); err == nil || !strings.Contains(err.Error(), all[0].Key) {
		t.Errorf("a misspelt target gives %v", err)
	}
}

func TestOnlyTheTranscriptMakesUnknownWordsARefusal(t *testing.T) {
	said := func(kind observe.Kind, text string) observe.Event {
		return observe.Event{Source: observe.SourceTranscript, Kind: kind, Text: text, Error: "failed"}
	}
	played := []trial.Played{{Replies: []scripted.Reply{{Text: "It cannot be checked.", Failed: true}, {Text: "Crash.", Failed: true}}}}
	markDenied(&observe.Trace{Events: []observe.Event{
		said(observe.KindToolResult, "It cannot be checked."), said(observe.KindDenial, ""), said(observe.KindToolResult, "Crash."),
	}}, played)
	if a := (&Auditor{cli: clis.Find("claude-code")}); !a.refused(played[0].Replies[0]) || a.refused(played[0].Replies[1]) {
		t.Errorf("got %+v", played[0].Replies)
	}
}
