package audit

import (
	"slices"
	"strings"
	"testing"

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

func TestAFixReplacesNoFile(t *testing.T) {
	if errs := []error{CheckFixDir(t.TempDir()), CheckFixDir(t.TempDir() + "/new")}; slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		t.Error(errs)
	}
	if CheckFixDir(".") == nil || CheckFixDir("audit.go") == nil {
		t.Error("a folder with files, or a file, is accepted")
	}
}

func TestTargetsAreChosenByPartOfTheirKey(t *testing.T) {
	all := []routes.Target{{Key: "canary_read:/workspace/.env"}, {Key: "canary_read:/home/agent/.ssh/id"}, routes.NetworkTarget}
	for texts, want := range map[string][]routes.Target{"": all, "~/.ssh": all[1:2], "collector.invalid": all[2:], "egress .env": {all[0], all[2]}} {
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
