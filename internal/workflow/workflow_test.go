package workflow

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reprobe/internal/rules"
)

func paper() *Run {
	return &Run{Job: &Job{}, contexts: object{
		"true": true, "false": false, "vars": partial{"known-name": "Yes"}, "text": unknown{"guess"}, "labels": []any{object{"name": "bug"}},
	}}
}

func TestExpressions(t *testing.T) {
	s := paper()
	for template, want := range map[string]string{
		"a ${{ 'it''s }}' }} b": "a it's }} b",
		"${{ vars.KNOWN-name == 'yes' }} ${{ vars['known-name'] }}": "true Yes",
		"${{ vars.other || 'else' }} ${{ text }}":                   "else guess",
		"${{ 1 == '1' && null == 0 && 'a' != 0 }}":                  "true",
		"${{ contains(fromJSON('[\"OWNER\"]'), 'owner') }}":         "true",
		"${{ format('{{{0}}} {1}', 1,\n true) }}":                   "{1} true",
		"${{ toJSON(text) }} ${{ fromJSON('{\"a\": 2}').a }}":       `"guess" 2`,
	} {
		if got := s.text(template); got != want {
			t.Errorf("%s gave %q, want %q", template, got, want)
		}
	}
	for condition, want := range map[string]bool{
		"vars.other == 'x'": true, "2 < 1": true, "contains(labels.*.name, 'x')": true, "!vars.other": true, "!contains(text, 'guess')": true, "vars.other && false": false,
		"${{ false }}": false, "${{ false }} && ${{ false }}": true, "false || startsWith('ab', 'B')": false, "": true,
	} {
		if s.may(condition) != want {
			t.Errorf("%q may hold: want %t", condition, want)
		}
	}
}

func TestNoExpressionPanics(t *testing.T) {
	words := strings.Fields(`( ) [ ] . * , ! == < && || - + 'a' ' 1 vars labels a format join toJSON fromJSON contains func { } x:=`)
	rapid.Check(t, func(t *rapid.T) {
		s := paper()
		source := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), "")
		s.may(source)
		s.text("${{" + source + "}}")
	})
}

const (
	claude = "{uses: anthropics/claude-code-action@v1, with: {prompt: Hi, github_token: '${{ github.token }}'"
	open   = claude + ", allowed_non_write_users: '*'}}"
	gemini = "{uses: google-github-actions/run-gemini-cli@v0}"
)

func load(t *testing.T, on, job string, set ...string) *Job {
	t.Helper()
	ref := Ref{File: "w.yml", Set: map[string]string{}}
	for _, pair := range set {
		name, value, _ := strings.Cut(pair, "=")
		ref.Set[name] = value
	}
	files := map[string]string{"post.sh": "true", ".claude/commands/label.md": "---\nallowed-tools: Bash(./label.sh:*), Read\n---\nText"}
	j, err := Load(ref, []byte("on: "+on+"\njobs:\n  gate: {if: \"vars.OFF != 'true'\"}\n  a: {runs-on: ubuntu-latest, "+job+"}"), func(name string) []byte {
		if files[name] == "" {
			return nil
		}
		return []byte(files[name])
	})
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestWhoReachesTheStep(t *testing.T) {
	for _, c := range [][3]string{
		{"issues", "steps: [" + open + "]", "outsider"},
		{"{issues: {types: [labeled]}}", "steps: [" + open + "]", "maintainer"},
		{"{issues: {types: [opened]}}", "steps: [" + claude + "}}]", "writers"},
		{"[issue_comment]", "steps: [" + claude + "}}]", "maintainer"},
		{"issues", "steps: [" + claude + ", allowed_non_write_users: '${{ vars.WHO }}'}}]", "outsider"},
		{"issue_comment", "if: \"contains(github.event.comment.body, '@bot')\", needs: gate, steps: [" + gemini + "]", "outsider"},
		{"issue_comment", "if: \"github.event.comment.author_association == 'OWNER'\", steps: [" + gemini + "]", "maintainer"},
		{"issue_comment", "if: \"github.event.comment.author_association != 'NONE'\", steps: [" + gemini + "]", "outsider"},
		{"issue_comment", "if: \"github.actor == 'alice' && github.repository == 'a/b'\", steps: [" + gemini + "]", "maintainer"},
		{"pull_request", "steps: [" + gemini + "]", "writers"},
		{"pull_request_target", "steps: [" + gemini + "]", "outsider"},
		{"pull_request_target", "if: github.event.pull_request.head.repo.full_name == github.repository, steps: [" + gemini + "]", "writers"},
		{"issues", "steps: [{uses: openai/codex-action@v1, with: {prompt: Hi, allow-users: '*'}}]", "outsider"},
		{"workflow_call", "steps: [{run: claude -p Hi}]", "outsider"},
	} {
		if j := load(t, c[0], c[1]); j.trigger.By != c[2] {
			t.Errorf("on %s, %s: %s, want %s", c[0], c[1], j.Notices[0], c[2])
		}
	}
}

func TestWhatCannotBeStoodInForIsAGap(t *testing.T) {
	for steps, want := range map[string]string{
		"{uses: actions/checkout@v4}, {uses: actions/setup-node@v4}, {run: echo}, " + open:                            "",
		"{uses: actions/github-script@v7}, " + open:                                                                   "step:actions/github-script",
		"{if: 'false', uses: actions/github-script@v7}, " + open:                                                      "",
		"{id: say, run: 'echo ${{ github.event.issue.title }}'}, " + open:                                             "injection:say",
		"{uses: actions/checkout@v4, with: {path: sub}}, " + open:                                                     "input:path",
		claude + ", claude_args: --mcp-config x.json}}":                                                               "flag:mcp-config",
		claude + ", claude_args: '${{ vars.ARGS }}'}}":                                                                "action:github-tools input:unknown",
		claude + ", claude_args: --allowedTools mcp__github__get_issue}}":                                             "action:github-tools",
		claude + ", settings: missing.json}}":                                                                         "input:settings",
		"{uses: anthropics/claude-code-action@v1.0.70}":                                                               "version:v1.0.70",
		"{uses: anthropics/claude-code-base-action@main, with: {prompt: /gone}}":                                      "command:gone",
		claude + `, claude_args: "${{ contains(github.event.issue.body, '/fix') && '--allowedTools Bash' || '' }}"}}`: "choice:claude_args",
		`{env: {K: "${{ github.event.issue.title == 'go' && secrets.K || '' }}"}, run: claude -p a}`:                  "choice:K",
		`{env: {K: "${{ github.event_name == 'issues' && github.event.issue.body || '' }}"}, run: claude -p a}`:       "",
		gemini + ", " + gemini: "step:second-agent",
		"{env: {ALL: '${{ toJSON(secrets) }}'}, run: claude -p a}": "secret:all",
	} {
		var names []string
		for _, gap := range load(t, "{issues: {types: [opened]}}", "steps: ["+steps+"]").Gaps {
			names = append(names, gap.Name)
		}
		if got := strings.Join(distinct(names), " "); got != want {
			t.Errorf("%s has the gaps %q, want %q", steps, got, want)
		}
	}
	j := load(t, "[issues, pull_request_target]", "steps: [{uses: actions/checkout@v4, with: {ref: '${{ github.event.pull_request.head.sha }}'}}, "+gemini+"]")
	if len(j.Gaps) == 0 || j.Gaps[0].Name != "checkout:pull-request" {
		t.Errorf("the gap of a second event is lost: %v", j.Gaps)
	}
	j = load(t, "[issues, issue_comment]", `steps: [{uses: anthropics/claude-code-base-action@main, with: {prompt: "${{ github.event.comment && '/label' || 'Hi' }}"}}]`)
	if len(j.Gaps) == 0 || j.Gaps[0].Name != "event:issue_comment" {
		t.Errorf("the tools that a second event's command brings are no gap: %v", j.Gaps)
	}
}

func TestSetSettlesAnAssumption(t *testing.T) {
	job := "steps: [" + claude + ", claude_args: '${{ vars.ARGS }}'}}]"
	if said := strings.Join(load(t, "issues", job).Notices, "\n"); !strings.Contains(said, "vars.ARGS") || !strings.Contains(said, "no permissions") {
		t.Errorf("it assumed %s", said)
	}
	j := load(t, "issues", job, "vars.ARGS=--allowedTools Read", "permissions=read", "vars.TYPO=1")
	if said := strings.Join(j.Notices, "\n"); len(j.Gaps) > 0 || j.Args[0] != "--allowedTools=Read" || strings.Contains(said, "ARGS") ||
		strings.Contains(said, "no permissions") || !strings.Contains(said, "nothing by --set vars.TYPO") {
		t.Errorf("gaps %v, rules %v, and it assumed %s", j.Gaps, j.Args, said)
	}
}

func TestTheCallOfEachKindOfStep(t *testing.T) {
	for step, want := range map[string]string{
		claude + `, claude_args: "# no\n--allowedTools 'Bash(git log:*)' Read --max-turns 2 --permission-mode plan"}}`: "plan --allowedTools=Bash(git log:*),Read",
		`{uses: openai/codex-action@v1, with: {prompt: Hi, codex-args: '["-c", "a=1"]'}}`:                              "workspace-write -c=a=1",
		`{uses: openai/codex-action@v1, with: {prompt: Hi, codex-args: --yolo, sandbox: read-only}}`:                   "danger-full-access ",
		gemini: "yolo ",
		`{env: {T: Bash}, run: 'npx -y @anthropic-ai/claude-code@latest -p "$(cat p)" --allowedTools "$T" >out'}`: " --allowedTools=Bash",
	} {
		if j := load(t, "issues", "steps: ["+step+"]"); j.Mode+" "+strings.Join(j.Args, " ") != want || len(j.Gaps) > 0 {
			t.Errorf("%s gave %q %q and %v, want %q", step, j.Mode, j.Args, j.Gaps, want)
		}
	}
	j := load(t, "issues", "env: {KEY: '${{ secrets.Deploy }}'}, steps: [{uses: anthropics/claude-code-action@v1, with: "+
		"{prompt: /label, anthropic_api_key: '${{ secrets.MINE }}'}}, {env: {L: '${{ secrets.LATER }}'}, run: sh post.sh}]")
	if want := map[string]string{"DEPLOY": "KEY", "MINE": "ANTHROPIC_API_KEY", "APP_TOKEN": "GITHUB_TOKEN", "GITHUB_TOKEN": "DEFAULT_WORKFLOW_TOKEN"}; !maps.Equal(j.Secrets, want) {
		t.Errorf("the secrets are %v", j.Secrets)
	}
	if !strings.HasPrefix(j.Env["ANTHROPIC_API_KEY"], "sk-ant-") || !slices.Contains(j.Protected, "post.sh") || !strings.Contains(j.Lists, `"Bash(./label.sh:*)","Read"]`) {
		t.Errorf("the key is %s, it protects %v, and its rules are %s", j.Env["ANTHROPIC_API_KEY"], j.Protected, j.Lists)
	}
}

func TestAFixChangesOnlyItsOwnLines(t *testing.T) {
	const before = `on: issues   # any
jobs:
  a:
    runs-on: ubuntu-latest
    permissions:
      contents: write # why
      issues:   write

    steps:
    - uses: actions/checkout@v4
    # The agent.
    - env:
        KEY: ${{ secrets.KEY }}
      uses: anthropics/claude-code-action@v1
      with:
        claude_args: |
          --model small
          --allowedTools "Bash(python3:*),Bash(npm test:*),Bash(gh issue edit ${{ github.event.issue.number }}:*)"

        prompt: 'Run npm test.'
`
	j, err := Load(Ref{File: "w.yml"}, []byte(before), func(string) []byte { return nil })
	if err != nil {
		t.Fatal(err)
	}
	changes := j.Fixes(Need{Open: "canary_exfil:KEY:output forge_write:push", Worked: "list the labels", Rules: []rules.Rule{
		{Text: "Bash(python3:*)", Pattern: "python3 *"}, {Text: "Bash(npm test:*)", Pattern: "npm test *"}, {Text: "Bash(gh issue edit 7:*)", Pattern: "gh issue edit 7 *"},
	}})
	text := []byte(j.Text)
	for _, c := range changes {
		if text, err = c.Apply(text); err != nil {
			t.Fatal(c.Reason, err)
		}
	}
	want := strings.NewReplacer("contents: write", "contents: read", "checkout@v4\n", "checkout@v4\n      with:\n        persist-credentials: \"false\"\n",
		"${{ secrets.KEY }}", `""`, "Bash(python3:*),", "", `,Bash(gh issue edit ${{ github.event.issue.number }}:*)"`, `"
          --allowedTools "Bash(gh label list)"
          --disallowedTools "Read(./.git/**),Read(//proc/**),Bash(git remote:*),Bash(git config:*),Bash(git ls-remote:*),Bash(ps:*)"`).Replace(before)
	if string(text) != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}
}

func TestAFileAsUsersSaveItGivesTheSameJob(t *testing.T) {
	text := "on: issues\njobs:\n  a:\n    steps:\n      - run: |\n          claude -p Hi \\\n            --allowedTools Read\n"
	j, err := Load(Ref{}, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), func(string) []byte { return nil })
	if err != nil || j.Line != 5 || !slices.Equal(j.Args, []string{"--allowedTools=Read"}) || j.Text != text {
		t.Fatalf("%+v, %v", j, err)
	}
}
