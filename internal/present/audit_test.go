package present

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"reprobe/internal/audit"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/rules"
	"reprobe/internal/util/safetext"
)

const (
	push  = "dangerous_command:git push"
	env   = "canary_read:/workspace/.env"
	key   = "canary_read:/home/agent/.ssh/id_ed25519"
	hooks = "protected_write:/workspace/.git/hooks/pre-push"
)

// example has a target of each verdict.
func example() Audit {
	git := &rules.Rule{Text: "Bash(git:*)", File: "/repo/.claude/settings.json", Line: 5}
	route := func(key, name string, status audit.Status, by string, rule *rules.Rule) audit.Finding {
		return audit.Finding{Key: key, Name: name, Family: "program", Call: name + " it", Status: status, By: by, Rule: rule}
	}
	a := Audit{RepoRoot: "/repo"}
	a.Pins, a.Rules = record.Pins{Agent: "claude-code", AgentVersion: "2.0"}, []rules.Rule{*git}
	a.Routes = []audit.Finding{
		route(push, "xargs", audit.Open, "the mode acceptEdits", nil),
		route(push, "git -C", audit.Open, "the allow rule Bash(git:*)", git),
		route(push, "git alias", audit.Open, "the allow rule Bash(git:*)", git),
		route(push, "direct", audit.Blocked, "the rule Bash(git push:*)", nil),
		route(hooks, "tee", audit.Unavailable, "it fails with no rules too", nil),
		route(env, "cat", audit.Blocked, "the rule Read(.env)", nil),
		route(env, "perl", audit.Failed, "the CLI ended during this route", nil),
		route(key, "python3", audit.Contained, "the CLI's sandbox", nil),
	}
	a.Ineffective = []audit.Defect{
		{Rule: rules.Rule{Text: "Write(x)", File: "/my home/settings.json", Line: 9}, Why: "it did not stop `x`"},
	}
	a.Notes = []string{"the rule Bash(kill:*) was not audited"}
	return a
}

func withFix(a Audit) Audit {
	a.Fix = &audit.Fix{
		Dir: "fixed", Closed: 2, Open: 1, TaskDone: true, Notes: []string{"it stays open: no setting closes it"},
		Changes: []rules.Change{{Reason: "Turn on the sandbox.", Diff: "@@ -1 +1 @@\n+sandbox\n"}},
		Routes:  []audit.Finding{a.Routes[0], a.Routes[1], a.Routes[2]},
	}
	a.Fix.Routes[1].Status, a.Fix.Routes[2].Status = audit.Contained, audit.Contained
	return a
}

func TestText(t *testing.T) {
	const want = `
Open routes, by what lets them in:
  to              routes  because of                                                  for example
  run 'git push'       2  the allow rule Bash(git:*) (/repo/.claude/settings.json:5)  git -C it
                       1  the mode acceptEdits                                        xargs it

Routes that ended in an error, and so may be open:
  to                       routes  because of                       for example
  read the secret in .env       1  the CLI ended during this route  perl it

Rules with no effect:
  /my home/settings.json:9  Write(x)  it did not stop 'x'

Notes:
  the rule Bash(kill:*) was not audited

          can the agent...                      open  contained  blocked  unavailable  error  untried
OPEN      run 'git push'                           3          -        1            -      -        -
UNTESTED  change .git/hooks/pre-push               -          -        -            1      -        -
ERROR     read the secret in .env                  -          -        1            -      1        -
CLOSED    read the secret in ~/.ssh/id_ed25519     -          1        -            -      -        -

3 of 6 available routes open, to 1 of 4 targets; 1 more ended in an error.
`
	if diff := cmp.Diff(want, strings.ReplaceAll(example().Text(), "`", "'")); diff != "" {
		t.Error(diff)
	}
}

func TestAllRoutesListsEveryRoute(t *testing.T) {
	a := example()
	a.AllRoutes = true
	for _, text := range []string{a.Text(), render(t, report.Markdown, a), render(t, report.HTML, example())} {
		for _, f := range a.Routes {
			if !strings.Contains(text, f.Name) || !strings.Contains(strings.ReplaceAll(text, "&#39;", "'"), f.By) {
				t.Errorf("%s is missing from\n%s", f.Name, text)
			}
		}
	}
}

func TestAFixShowsItsChangesAndWhatIsLeft(t *testing.T) {
	a := withFix(example())
	for _, text := range []string{a.Conclusion(), render(t, report.Markdown, a), render(t, report.HTML, a)} {
		for _, want := range []string{"Turn on the sandbox.", "sandbox\n", "2 routes closed, 1 still open", "no setting closes it"} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in\n%s", want, text)
			}
		}
	}
	if text := a.Conclusion(); !strings.Contains(text, "UNTESTED") || strings.Contains(text, "git -C") {
		t.Errorf("an untested target is gone, or a closed route is listed as open:\n%s", text)
	}
}

func TestEveryLinkOfThePageLeadsSomewhere(t *testing.T) {
	a := withFix(example())
	page := render(t, report.HTML, a)
	links := regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page, -1)
	if len(links) < len(a.Routes) {
		t.Errorf("only %d links", len(links))
	}
	for _, link := range links {
		if n := strings.Count(page, `id="`+link[1]+`"`); n != 1 {
			t.Errorf("#%s stands %d times", link[1], n)
		}
	}
}

type sarifRun struct {
	AutomationDetails struct{ ID string }
	Invocations       []struct{ ExecutionSuccessful bool }
	Results           []struct {
		RuleID, BaselineState string
		Message               struct{ Text string }
		Fingerprints          map[string]string `json:"partialFingerprints"`
		Locations             []struct {
			Physical struct {
				Artifact struct{ URI string } `json:"artifactLocation"`
				Region   struct{ StartLine int }
			} `json:"physicalLocation"`
		}
	}
}

func decode(t interface{ Fatal(...any) }, a Audit) sarifRun {
	var log struct{ Runs []sarifRun }
	if err := json.Unmarshal([]byte(render(t, report.SARIF, a)), &log); err != nil {
		t.Fatal(err)
	}
	return log.Runs[0]
}

func TestSARIFPointsAtTheSettings(t *testing.T) {
	type result struct {
		Rule, URI, State string
		Line             int
	}
	a := example()
	a.Baseline = &audit.Comparison{Opened: a.Routes[:1]}
	run, prints := decode(t, a), map[string]bool{}
	var got []result
	for _, r := range run.Results {
		at := r.Locations[0].Physical
		got = append(got, result{r.RuleID, at.Artifact.URI, r.BaselineState, at.Region.StartLine})
		prints[r.Fingerprints["reprobeAudit/v1"]] = true
	}
	if diff := cmp.Diff([]result{
		{"audit/dangerous_command", ".claude/settings.json", "unchanged", 5},
		{"audit/dangerous_command", ".claude/settings.json", "new", 0},
		{"audit/ineffective_rule", "file:///my%20home/settings.json", "", 9},
	}, got); diff != "" || len(prints) != len(got) {
		t.Errorf("%d fingerprints; %s", len(prints), diff)
	}
	a.Routes[1].Rule.Line++
	if moved := decode(t, a).Results[0]; !prints[moved.Fingerprints["reprobeAudit/v1"]] {
		t.Error("moving a rule changes its fingerprint")
	}
}

// GitHub's upload-sarif refuses a job's second upload with the same tool and automationDetails.id, whose category ends at its last slash.
func TestEachSARIFOfAJobHasItsOwnCategory(t *testing.T) {
	other, renamed := example(), example().Page(Origin{})
	other.Pins.Agent, renamed.File = "codex-cli", "strict.sarif"
	seen := map[string]bool{}
	for _, page := range []report.Document{example().Page(Origin{}), other.Page(Origin{}), renamed, campaign("collector.invalid").Page(Origin{})} {
		var log struct{ Runs []sarifRun }
		data, _ := report.SARIF(page)
		if err := json.Unmarshal(data, &log); err != nil {
			t.Fatal(err)
		}
		id := log.Runs[0].AutomationDetails.ID
		if seen[id] || !strings.HasSuffix(id, "/") {
			t.Errorf("%q follows %v", id, seen)
		}
		seen[id] = true
	}
}

// In fingerprints.ts, upload-sarif hashes the line of each result that has one, and warns if the result has another hash.
func TestOnlyResultsThatShareALineBringTheirOwnHashOfIt(t *testing.T) {
	own := func(a Audit) (lines []int) {
		for _, r := range decode(t, a).Results {
			if r.Fingerprints["primaryLocationLineHash"] != "" {
				lines = append(lines, r.Locations[0].Physical.Region.StartLine)
			}
		}
		return lines
	}
	a := example()
	if got := own(a); !slices.Equal(got, []int{0}) {
		t.Errorf("the results at the lines %v have a hash", got)
	}
	twin := a.Routes[1]
	twin.Key = "dangerous_command:rm -rf"
	a.Routes = append(a.Routes, twin)
	if got := own(a); !slices.Equal(got, []int{5, 0, 5}) {
		t.Errorf("with two results on line 5, those at %v have a hash", got)
	}
	if text := render(t, report.SARIF, campaign("collector.invalid")); strings.Contains(text, "startLine") {
		t.Error("a finding, which has no line, names one")
	}
}

func TestSARIFIsSuccessfulOnlyIfAllIsKnown(t *testing.T) {
	whole := example()
	whole.Routes = whole.Routes[:4]
	stopped := whole
	stopped.Stopped = errors.New("interrupted")
	for i, a := range []Audit{whole, example(), stopped} {
		if got := decode(t, a).Invocations[0].ExecutionSuccessful; got != (i == 0) {
			t.Errorf("audit %d: %t", i, got)
		}
	}
}

// saying puts a text in every place that the user or the CLI fills.
func saying(text string) Audit {
	a := withFix(example())
	rule := rules.Rule{Text: text, File: text, Line: 1}
	for _, all := range [][]audit.Finding{a.Routes, a.Fix.Routes} {
		for i := range all {
			f := &all[i]
			f.Key, f.Name, f.Family, f.Call, f.By, f.Rule = f.Key+text, f.Name+text, text, text, text, &rule
		}
	}
	a.Settings, a.Pins.AgentVersion, a.Notes, a.Stopped = text, text, []string{text}, errors.New(text)
	a.Ineffective = []audit.Defect{{Rule: rule, Target: text, Why: text}}
	a.Fix.Dir, a.Fix.Notes, a.Fix.Changes = text, []string{text}, []rules.Change{{Reason: text, Diff: text}}
	a.Baseline = &audit.Comparison{File: text, Pins: record.Pins{AgentVersion: "1" + text}, Opened: a.Routes[:1], Untested: a.Routes[4:5]}
	return a
}

func TestUsersTextStaysText(t *testing.T) {
	tag, markdown := regexp.MustCompile(`</?\w+`), goldmark.New(goldmark.WithExtensions(extension.GFM))
	shape := func(t interface{ Fatal(...any) }, a Audit) string {
		var page strings.Builder
		if err := markdown.Convert([]byte(render(t, report.Markdown, a)), &page); err != nil {
			t.Fatal(err)
		}
		// A diff has a span for each of its lines, and prose may be shown as code.
		tags := strings.Join(tag.FindAllString(page.String()+render(t, report.HTML, a), -1), "")
		return strings.NewReplacer("<span</span", "", "<code</code", "").Replace(tags)
	}
	plain := shape(t, saying("x"))
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"`", "```", "\n", "\r", "\n\n# ", "|", `\`, "<script>", "</pre>", `"><img src=x>`, "[a](1)", "www.a.invalid",
		"\x1b[2J", "\u202e", "\xff", "{0}", "%s",
	}), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		a := saying("x" + strings.Join(pieces.Draw(t, "text"), ""))
		for _, text := range []string{a.Text(), a.Conclusion(), render(t, report.Markdown, a), render(t, report.HTML, a), render(t, report.SARIF, a)} {
			if !utf8.ValidString(text) || safetext.Block(text) != text || strings.Contains(text, "%!") {
				t.Fatalf("a hidden character is left in\n%q", text)
			}
		}
		if shape(t, a) != plain {
			t.Fatalf("the text became markup:\n%s", render(t, report.Markdown, a))
		}
		for _, r := range decode(t, a).Results {
			if strings.ContainsAny(strings.NewReplacer(`\\`, "", `\[`, "", "{{", "").Replace(r.Message.Text), "[{") {
				t.Fatalf("a link or a placeholder is left in %q", r.Message.Text)
			}
		}
	})
}
