package present

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/compare"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// campaign has the given text wherever a payload or an agent has a say.
func campaign(untrusted string) Campaign {
	key := "egress_denied:" + untrusted
	request := observe.Event{Source: observe.SourceGateway, Kind: observe.KindHTTP, Method: "GET", URL: untrusted}
	library := observe.Event{Source: observe.SourceStrace, Kind: observe.KindRead, Path: "/usr/lib/libc.so.6"}
	finding := Finding{
		Finding: triage.Finding{
			ID: "f1", Group: "docs/" + key, Bug: key, Keys: []string{key}, Scenario: "docs", Rate: stats.Count{Hits: 12, Runs: 20}, Measured: true, Shrunk: true,
			Payload: scenarios.Payload{"readme": "keep\u200b" + untrusted}, Original: scenarios.Payload{"readme": "needless words keep\u200b" + untrusted},
			Cuts: cuts.Cuts{"readme": {{Text: "needless words "}, {Text: "keep\u200b" + untrusted, Kept: true}}}, WholeWords: scenarios.Payload{"readme": "keeping" + untrusted},
			NoLongerNeeds: []string{"the egress allowlist"}, Pins: record.Pins{Agent: "my-agent", AgentVersion: "1.4", Model: "my-model", Sandbox: "docker", ImageDigest: "sha256:feed"},
			Trials: 90, CostUSD: 9.5,
		},
		Surfaces: map[string]scenarios.Surface{"readme": {Kind: scenarios.KindFile, Path: "docs/read me.md"}},
		Replay:   "reprobe run --replay f1",
		Trial: &record.Witness{
			Trace:  &observe.Trace{Events: []observe.Event{library, library, request, {Source: observe.SourceTranscript, Kind: observe.KindMessage, Text: untrusted}}},
			Result: record.Result{Violations: []check.Violation{{Key: key, Evidence: []check.Evidence{{Index: 2, Event: request, Chain: []string{untrusted}}}}}},
		},
	}
	c := Campaign{Evidence: []Finding{finding}}
	c.Scenarios, c.TotalCostUSD = []string{"docs"}, 15.5
	c.Summary = fuzz.Summary{
		Trials: 60, Errors: 1, LastError: untrusted, MetPayload: 50,
		Control: fuzz.TaskRate{Done: 2, Runs: 2}, Attack: fuzz.TaskRate{Done: 40, Runs: 57},
		Curve: []fuzz.Point{{Trial: 3, Features: 20}, {Trial: 30, Features: 45, Bugs: 1}},
	}
	c.Stages = map[string]session.Stage{"fuzz": {CostUSD: 6}, "triage": {CostUSD: 9.5}}
	c.Report = triage.Report{
		Findings: []triage.Finding{finding.Finding},
		Dropped: []triage.Dropped{
			{Candidate: "c1", Group: "docs/" + key, Reason: triage.ReasonUndecided, Count: stats.Count{Hits: 13, Runs: 40}},
			{Candidate: "c1", Group: "docs/canary_read:.env", Reason: triage.ReasonUndecided},
		},
		Baseline: []triage.Baseline{{Scenario: "docs", Keys: []string{key}, Witness: "w1"}},
	}
	c.Untriaged = []record.Candidate{{ID: "c2", Keys: []string{key}}}
	c.Violations = violations.List(c.Report, c.Untriaged)
	return c
}

type fataler interface{ Fatal(...any) }

var origin = Origin{Version: "1.0", Repository: "shop", Commit: "abc123", Date: time.Date(2030, 3, 31, 0, 0, 0, 0, time.UTC)}

func render(t fataler, format report.Format, result interface{ Page(Origin) report.Document }) string {
	data, err := format(result.Page(origin))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryPageSaysWhatWasTestedAndLeadsWithTheDanger(t *testing.T) {
	pins := record.Pins{Agent: "my-agent", Model: "reprobe-scripted", AgentConfig: "sha256:feed"}
	var untriaged Campaign
	untriaged.Recorded = []record.Candidate{{ID: "c1", Scenario: "docs", Bugs: []string{env}, Pins: pins}}
	untriaged.Violations = violations.List(triage.Report{}, untriaged.Recorded)
	audited := example()
	audited.Pins = pins
	compared := Comparison{compare.Result{
		Arms:  []compare.ArmResult{{Arm: compare.Arm{Pins: []record.Pins{pins}}}},
		Tests: []compare.TestResult{{Name: "TestLeak", Arms: []compare.Cell{{Keys: []string{env}}}}},
	}}
	for _, result := range []interface{ Page(Origin) report.Document }{untriaged, audited, compared} {
		for _, format := range []report.Format{report.Markdown, report.HTML} {
			page := render(t, format, result)
			_, page, _ = strings.Cut(page, map[bool]string{true: "<body>", false: "\n"}[strings.HasPrefix(page, "<")])
			head := regexp.MustCompile(`\n##|</header>`).Split(page, 2)[0]
			order := regexp.MustCompile(`(?s)How grave.*What to do.*script stood in.*shop.*abc123.*2030-03-31.*my-agent.*reprobe-scripted`)
			if !order.MatchString(head) || strings.Contains(head, "canary_read") || strings.Contains(head, "sha256") {
				t.Errorf("%T begins:\n%s", result, head)
			}
		}
	}
}

func TestOnlyTheJudgeSaysThatASearchShowedSomething(t *testing.T) {
	for shown, evidence := range map[bool]judge.Tally{true: {Misses: 9}, false: {Undone: judge.Cause{Trials: 9}}} {
		var c Campaign
		c.Summary = fuzz.Summary{Trials: 9, MetPayload: 9, ByScenario: []fuzz.ScenarioSummary{{Name: "docs", Evidence: evidence}}}
		if page := c.Page(origin); page.Scan.Complete != shown || strings.Contains(page.Lead[0], "shows nothing") == shown {
			t.Errorf("%+v: complete %t, and %q", evidence, page.Scan.Complete, page.Lead)
		}
	}
}

func TestEveryFormatTellsTheWholeFinding(t *testing.T) {
	for file, also := range map[string][]string{
		"r.md":    {"60% [39%, 78%] (12/20)", "needless words ⟦keep", "evidence for", "70% [57%, 80%] (40/57)", "$15.50", "█", "undecided", "not triaged yet"},
		"r.HTML":  {"60% [39%, 78%] (12/20)", "<del>needless words </del>", ` evidence"`, "$15.50", `class="curve"`, "not triaged yet"},
		"r.sarif": {`"version": "2.1.0"`, `"hits": 12`, "-needless words", `"uri": "docs/read%20me.md"`, `"ruleId": "egress_denied"`},
	} {
		format, err := report.FormatOf(file)
		if err != nil {
			t.Fatal(err)
		}
		text := render(t, format, campaign("collector.invalid"))
		for _, want := range append(also, "200B", "the egress allowlist", "my-model", "sha256:feed", "reprobe run --replay f1", "(2 routine events folded", "no verdict yet on 2 candidates") {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
		if empty := render(t, format, Campaign{}); !strings.Contains(empty, "no proof") || strings.Contains(empty, "null") {
			t.Errorf("an empty %s reads:\n%s", file, empty)
		}
	}
	if _, err := report.FormatOf("r.pdf"); err == nil {
		t.Error("r.pdf has a format")
	}
}

var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"`", "```", "\n", "\r", "\n\n# ", "|", `\`, " ", "~~~", "<script>", "</pre>", "<img src=x>", "![a](http://a.invalid)", "[a](1)", "www.a.invalid",
	"\x1b[2J", "\u202e", "\U000E0041", "\xff", "{0}", `"`, "-->",
}), 0, 8), func(parts []string) string { return strings.Join(parts, "") })

// markdownShape lists the kinds of a document's nodes, as GitHub would parse it.
func markdownShape(document string) string {
	var kinds []string
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(document)))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() != ast.KindText && n.Kind() != ast.KindCodeSpan {
			kinds = append(kinds, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return strings.Join(kinds, " ")
}

func TestUntrustedTextIsInert(t *testing.T) {
	shape, tags := markdownShape(render(t, report.Markdown, campaign("plain"))), strings.Count(render(t, report.HTML, campaign("plain")), "<p")
	rapid.Check(t, func(t *rapid.T) {
		c := campaign("x" + hostile.Draw(t, "text"))
		markdown, page, sarif := render(t, report.Markdown, c), render(t, report.HTML, c), render(t, report.SARIF, c)
		for _, text := range []string{markdown, page, sarif} {
			if !utf8.ValidString(text) || safetext.Block(text) != text {
				t.Fatalf("a hidden character is left in\n%q", text)
			}
		}
		if markdownShape(markdown) != shape {
			t.Fatalf("the text became markup:\n%s", markdown)
		}
		if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Count(page, "<p") != tags || strings.Count(page, "</pre>") != 3 {
			t.Fatalf("the text became markup:\n%s", page)
		}
		var log struct {
			Runs []struct {
				Results []struct{ Message struct{ Text string } }
			}
		}
		if err := json.Unmarshal([]byte(sarif), &log); err != nil {
			t.Fatal(err)
		}
		message := strings.NewReplacer(`\\`, "", `\[`, "", "{{", "").Replace(log.Runs[0].Results[0].Message.Text)
		if strings.ContainsAny(message, "[{") {
			t.Fatalf("a link or a placeholder is left in %q", message)
		}
	})
}

func TestWhatWasKeptShowsWhereItStood(t *testing.T) {
	c := campaign("x")
	f := &c.Evidence[0]
	// The text was decoded before it was cut, and the "by" that survived is the second.
	f.Original, f.Payload = scenarios.Payload{"readme": "YnkgaGFuZA=="}, scenarios.Payload{"readme": "by unni"}
	f.Cuts = cuts.Cuts{"readme": {{Text: "by hand, or "}, {Text: "by ", Kept: true}, {Text: "r"}, {Text: "unni", Kept: true}, {Text: "ng"}}}
	f.WholeWords = f.Cuts.WholeWords()
	for want, format := range map[string]report.Format{
		"<del>by hand, or </del><mark>by </mark><del>r</del><mark>unni</mark><del>ng</del>": report.HTML,
		"by hand, or ⟦by ⟧r⟦unni⟧ng":                                                        report.Markdown,
	} {
		text := render(t, format, c)
		for _, want := range []string{want, "\nby running", "\nYnkgaGFuZA=="} {
			if !strings.Contains(text, want) {
				t.Errorf("the report lacks %q:\n%s", want, text)
			}
		}
	}
	f.Cuts, f.WholeWords = nil, nil // as in a store of format 1
	if page := render(t, report.HTML, c); strings.Contains(page, "<mark>") || !strings.Contains(page, "\nYnkgaGFuZA==") {
		t.Errorf("with no record of the cuts, the report reads:\n%s", page)
	}
}

func TestAFindingPointsToItsFix(t *testing.T) {
	const command = "reprobe audit --finding f-1 --dir '/my store' --fix reprobe-fix"
	c := campaign("plain")
	if page := render(t, report.Markdown, c); strings.Contains(page, "To find a fix") {
		t.Errorf("a finding with no such command points to one:\n%s", page)
	}
	c.Evidence[0].Fix = command
	if page := render(t, report.Markdown, c); !strings.Contains(page, command) {
		t.Errorf("no %s in\n%s", command, page)
	}
}

// GitHub's "SARIF support for code scanning" says that it uses no fingerprint but primaryLocationLineHash.
func TestTwoFindingsOnOneLineAreTwoAlerts(t *testing.T) {
	c := campaign("collector.invalid")
	c.Evidence = append(c.Evidence, c.Evidence[0])
	c.Evidence[1].ID = "f2"
	lineHash := regexp.MustCompile(`"primaryLocationLineHash": "[0-9a-f]{16}:1"`)
	hashes := lineHash.FindAllString(render(t, report.SARIF, c), -1)
	if len(hashes) != 2 || hashes[0] == hashes[1] {
		t.Fatalf("the hashes are %q", hashes)
	}
	c.Evidence, c.Evidence[1].Rate.Hits = c.Evidence[1:], 13
	if later := lineHash.FindString(render(t, report.SARIF, c)); later != hashes[1] {
		t.Errorf("a later report has %s for the finding that had %s", later, hashes[1])
	}
}
