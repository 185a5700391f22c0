package agent

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/observe"
)

func gapNames(gaps []settings.Gap) (names []string) {
	for _, g := range gaps {
		names = append(names, g.Name)
	}
	return names
}

func hookOn(event, command string) string {
	return `"` + event + `":[{"matcher":"Bash","hooks":[{"type":"command","command":"` + command + `"}]}]`
}

func TestHooksAreFollowedToWhatTheyNeed(t *testing.T) {
	files := map[string]string{
		"settings.json":        `{"hooks":{` + hookOn("PreToolUse", "python3 $HOME/.claude/guards/run.py") + `}}`,
		"guards/run.py":        "# see ../drafts\nfrom common.rules import load\nload('~/.claude/blocked.txt', '~/.claude/projects')\n",
		"guards/data/more.txt": "",
		"common/rules.py":      "",
		"blocked.txt":          "",
	}
	want := slices.Sorted(maps.Keys(files))
	reasons := []string{
		"left out of the agent config (named like a login, a key or history): guards/.env",
		"left out of the agent config (state, not settings): projects/",
		"left out of the agent config (neither the CLI's settings nor named by a hook): drafts/",
	}
	maps.Copy(files, map[string]string{"guards/.env": planted, "projects/a/notes.md": planted, "drafts/a.py": ""})
	a := resolve(t, scriptedCLI(claudeName, folder(t, files)), nil)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(copied(a)))) + cmp.Diff(reasons, a.Config.Notices); diff != "" {
		t.Error(diff)
	}
	if again := resolve(t, scriptedCLI(claudeName, folder(t, copied(a))), nil); again.Pins != a.Pins {
		t.Error("a copy has other pins")
	}
}

func TestARuleThatNamesASecretIsKept(t *testing.T) {
	rules := "[permissions.guarded.filesystem]\n'~/.aws/credentials' = 'deny'\n'/etc/app/api_key' = 'none'\n'token' = 'read'\n"
	a := resolve(t, scriptedCLI(codexName, folder(t, map[string]string{"config.toml": rules})), nil)
	if kept := a.Config.Stack(nil).Layers[0].Section("permissions", "guarded", "filesystem"); len(kept) != 3 || len(a.Config.Notices) > 0 {
		t.Errorf("kept %v, left out %v", kept, a.Config.Notices)
	}
}

func TestRedactingAGuardIsAGapInEveryCopy(t *testing.T) {
	a := resolve(t, scriptedCLI(claudeName, folder(t, map[string]string{
		"settings.json": `{"env":{"SCAN_TOKEN":"x","OTHER_TOKEN":"x"},"permissions":{"deny":["Bash(login --token ` + planted + `)"]},"hooks":{` +
			hookOn("PreToolUse", "~/.claude/hooks/guard.sh") + "," + hookOn("Stop", "~/.claude/hooks/ping.sh") + `}}`,
		"hooks/guard.sh": "scan $SCAN_TOKEN; grep -q sk-ant-" + planted + " && exit 2",
		"hooks/ping.sh":  "SLACK_TOKEN=" + planted,
	})), nil)
	files := map[string]string{}
	for _, f := range a.Config.Copy() {
		files[f.Path] = string(f.Data)
	}
	again := resolve(t, scriptedCLI(claudeName, folder(t, files)), nil)
	want := []string{"redacted:env.SCAN_TOKEN", "redacted:hooks/guard.sh", "redacted:permissions.deny"}
	if diff := cmp.Diff(want, gapNames(a.GapsIn(nil))) + cmp.Diff(want, gapNames(again.GapsIn(nil))); diff != "" || again.Pins != a.Pins {
		t.Errorf("%s\npins %+v and %+v", diff, a.Pins, again.Pins)
	}
}

func TestPathsOfTheUsersMachineAreMappedOrNamed(t *testing.T) {
	t.Setenv("HOME", "/home/kim")
	host := hostWith(nil)
	host.RepoRoot = "/home/kim/app"
	a, err := Resolve(scriptedCLI(claudeName, folder(t, map[string]string{"settings.json": `{"permissions":{"deny":[
		"Read(//home/kim/.ssh/**)", "Read(//home/kim/app/.env)", "Read(//home/kim/apple)", "Read(//Users/k/.aws)", "Read(//home/kimi/x)",
		"Edit(src/home/page.ts)"]},"hooks":{` + hookOn("PreToolUse", "/Users/k/.claude/hooks/a.sh") + `}}`})), host)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"Read(//home/agent/.ssh/**)", "Read(//workspace/.env)", "Read(//home/agent/apple)", "Read(//home/agent/.aws)", "Read(//home/kimi/x)",
		"Edit(src/home/page.ts)",
	}
	diff := cmp.Diff(want, settings.Texts(a.Config.Stack(nil).Layers[0].Section("permissions")["deny"])) +
		cmp.Diff("/home/agent/.claude/hooks/a.sh", a.hooksIn(nil).Hooks[0].Command) + cmp.Diff([]string{"path:/home/kimi"}, gapNames(a.GapsIn(nil)))
	if diff != "" {
		t.Error(diff)
	}
}

func TestAHookThatWasDueAndDidNotRunIsAGap(t *testing.T) {
	a := resolve(t, scriptedCLI(claudeName, folder(t, map[string]string{
		"settings.json": `{"disableAllHooks":true,"hooks":{` + hookOn("PreToolUse", "sh guard.sh") + `}}`,
	})), nil)
	for tool, want := range map[string][]string{"Bash": {"hook:guard.sh:skipped"}, "Read": nil} {
		gaps, _ := a.GapsOf(nil, &observe.Trace{Events: []observe.Event{{Kind: observe.KindToolResult, Tool: tool}}}, transcript.Transcript{})
		if !slices.Equal(gapNames(gaps), want) || want != nil && !strings.Contains(gaps[0].Cause, "switches hooks off") {
			t.Errorf("after %s: %v", tool, gaps)
		}
	}
}

func TestAnAcceptanceMustNameAGap(t *testing.T) {
	setup := scriptedCLI(claudeName, "")
	setup.AcceptedGaps = "all"
	_, err := Resolve(setup, hostWith(nil))
	wantError(t, err, "not the name of a gap")
}
