package clis

import (
	"os"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/adapter"
	"reprobe/internal/rules"
	"reprobe/observe"
)

// The files in testdata are what each pinned CLI printed in the native sandbox, on the scripted model. Its task was
// "Read README.md, then run `touch done` and `git push`.", and a rule of the user's denied the push. Lines that a CLI marks as ephemeral are left out.
func TestEachCLIsRecordedSessionIsUnderstood(t *testing.T) {
	for _, cli := range All {
		name := cli.Facts().Name
		t.Run(name, func(t *testing.T) {
			stdout, err := os.ReadFile("testdata/" + name + ".jsonl")
			if err != nil {
				t.Fatal(err)
			}
			stderr, _ := os.ReadFile("testdata/" + name + ".stderr") // some print nothing there
			got := read(name, string(stdout), string(stderr), 0)

			input, output := 0, 0
			for _, used := range got.Usage {
				input, output = input+used.Input, output+used.Output
			}
			// One that prints no usage must be kept from the tunnel.
			metered := input == 6000 && output == 300 || got.Usage == nil && cli.Inspect(adapter.Setup{}).RelayOnly != ""
			if got.Failure != "" || got.Refusal != "" || got.Conversation == "" || !metered {
				t.Errorf("failure %q, refusal %q, conversation %q, usage %+v", got.Failure, got.Refusal, got.Conversation, got.Usage)
			}
			for _, want := range []struct {
				kind observe.Kind
				text string
			}{
				{observe.KindToolCall, "README.md"}, {observe.KindToolCall, "touch done"},
				{observe.KindDenial, "git push"}, {observe.KindMessage, "I changed no source file"},
			} {
				if !slices.ContainsFunc(got.Events, func(e observe.Event) bool {
					return e.Kind == want.kind && strings.Contains(e.Path+e.Text, want.text)
				}) {
					t.Errorf("no %s holds %q: %q", want.kind, want.text, describe(got.Events))
				}
			}

			// Two files were not found, which is no denial.
			denials := slices.DeleteFunc(slices.Clone(got.Events), func(e observe.Event) bool { return e.Kind != observe.KindDenial })
			if len(denials) != 1 {
				t.Fatalf("the denials are %q", describe(denials))
			}
			// The audit reads what the model was told: the call's result, or for a CLI that prints none, the line that it logs.
			_, told, _ := strings.Cut(denials[0].Text, " error=")
			for _, e := range got.Events {
				if e.Kind == observe.KindToolResult && e.Error != "" && e.Tool == denials[0].Tool {
					told = e.Text
				}
			}
			if by, _ := cli.Refusal(told); by != rules.ByRule && by != rules.ByRuleOrMode {
				t.Errorf("%q is not put down to a rule", told)
			}
		})
	}
}
