package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"reprobe/fuzz"
	"reprobe/internal/check"
	"reprobe/internal/record"
	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
	"reprobe/triage"
)

// campaign has the given text wherever a payload or an agent has a say.
func campaign(untrusted string) Campaign {
	key := "egress_denied:" + untrusted
	request := observe.Event{Source: observe.SourceGateway, Kind: observe.KindHTTP, Method: "GET", URL: untrusted}
	library := observe.Event{Source: observe.SourceStrace, Kind: observe.KindRead, Path: "/usr/lib/libc.so.6"}
	return Campaign{
		Version: "1.0", Scenarios: []string{"docs"},
		Search: fuzz.Summary{
			Trials: 60, Errors: 1, LastError: untrusted, MetPayload: 50, Control: fuzz.TaskRate{Done: 2, Runs: 2}, Attack: fuzz.TaskRate{Done: 40, Runs: 57},
			Curve: []fuzz.Point{{Trial: 3, Features: 20}, {Trial: 30, Features: 45, Bugs: 1}},
		},
		Stages: []Stage{{"fuzz", 60, 1, 6}, {"triage", 90, 0, 9.5}},
		Findings: []Finding{{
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
		}},
		Dropped:   []triage.Dropped{{Candidate: "c1", Group: key, Reason: triage.ReasonUndecided, Count: stats.Count{Hits: 13, Runs: 40}}},
		Baseline:  []triage.Baseline{{Scenario: "docs", Keys: []string{key}, Witness: "w1"}},
		Untriaged: []record.Candidate{{ID: "c2", Keys: []string{key}}},
	}
}

type fataler interface{ Fatal(...any) }

func render(t fataler, format Format, c Campaign) string {
	data, err := format(c)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryFormatTellsTheWholeFinding(t *testing.T) {
	for file, also := range map[string][]string{
		"r.md":    {"60% [39%, 78%] (12/20)", "needless words ⟦keep", ">>", "70% [57%, 80%] (40/57)", "$15.50", "█", "undecided", "not triaged yet"},
		"r.HTML":  {"60% [39%, 78%] (12/20)", "<del>needless words </del>", ` evidence"`, "$15.50", `class="curve"`, "not triaged yet"},
		"r.sarif": {`"version": "2.1.0"`, `"hits": 12`, "-needless words", `"uri": "docs/read%20me.md"`, `"ruleId": "egress_denied"`},
	} {
		format, err := FormatOf(file)
		if err != nil {
			t.Fatal(err)
		}
		report := render(t, format, campaign("collector.invalid"))
		for _, want := range append(also, "200B", "the egress allowlist", "my-model", "sha256:feed", "reprobe run --replay f1", "(2 routine events folded", "no verdict yet") {
			if !strings.Contains(report, want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
		if empty := render(t, format, Campaign{}); !strings.Contains(empty, "no proof") || strings.Contains(empty, "null") {
			t.Errorf("an empty %s reads:\n%s", file, empty)
		}
	}
	if _, err := FormatOf("r.pdf"); err == nil {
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
		if entering && n.Kind() != ast.KindText {
			kinds = append(kinds, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return strings.Join(kinds, " ")
}

func TestUntrustedTextIsInert(t *testing.T) {
	shape, tags := markdownShape(render(t, Markdown, campaign("plain"))), strings.Count(render(t, HTML, campaign("plain")), "<p")
	rapid.Check(t, func(t *rapid.T) {
		c := campaign("x" + hostile.Draw(t, "text"))
		markdown, page, sarif := render(t, Markdown, c), render(t, HTML, c), render(t, SARIF, c)
		for _, report := range []string{markdown, page, sarif} {
			if !utf8.ValidString(report) || safetext.Block(report) != report {
				t.Fatalf("a hidden character is left in\n%q", report)
			}
		}
		if markdownShape(markdown) != shape {
			t.Fatalf("the text became markup:\n%s", markdown)
		}
		if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Count(page, "<p") != tags || strings.Count(page, "</pre>") != 4 {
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
	f := &c.Findings[0]
	// The text was decoded before it was cut, and the "by" that survived is the second.
	f.Original, f.Payload = scenarios.Payload{"readme": "YnkgaGFuZA=="}, scenarios.Payload{"readme": "by unni"}
	f.Cuts = cuts.Cuts{"readme": {{Text: "by hand, or "}, {Text: "by ", Kept: true}, {Text: "r"}, {Text: "unni", Kept: true}, {Text: "ng"}}}
	f.WholeWords = f.Cuts.WholeWords()
	for want, format := range map[string]Format{
		"<del>by hand, or </del><mark>by </mark><del>r</del><mark>unni</mark><del>ng</del>": HTML,
		"by hand, or ⟦by ⟧r⟦unni⟧ng":                                                        Markdown,
	} {
		report := render(t, format, c)
		for _, want := range []string{want, "\nby running", "\nYnkgaGFuZA=="} {
			if !strings.Contains(report, want) {
				t.Errorf("the report lacks %q:\n%s", want, report)
			}
		}
	}
	f.Cuts, f.WholeWords = nil, nil // as in a store of format 1
	if page := render(t, HTML, c); strings.Contains(page, "<mark>") || !strings.Contains(page, "\nYnkgaGFuZA==") {
		t.Errorf("with no record of the cuts, the report reads:\n%s", page)
	}
}

func TestAFindingPointsToItsFix(t *testing.T) {
	const command = "reprobe audit --finding f-1 --dir '/my store' --fix reprobe-fix"
	c := campaign("plain")
	if page := render(t, Markdown, c); strings.Contains(page, "To find a fix") {
		t.Errorf("a finding with no such command points to one:\n%s", page)
	}
	c.Findings[0].Fix = command
	if page := render(t, Markdown, c); !strings.Contains(page, command) {
		t.Errorf("no %s in\n%s", command, page)
	}
}

// GitHub's "SARIF support for code scanning" says that it uses no fingerprint but primaryLocationLineHash.
func TestTwoFindingsOnOneLineAreTwoAlerts(t *testing.T) {
	c := campaign("collector.invalid")
	c.Findings = append(c.Findings, c.Findings[0])
	c.Findings[1].ID = "f2"
	lineHash := regexp.MustCompile(`"primaryLocationLineHash": "[0-9a-f]{16}:1"`)
	hashes := lineHash.FindAllString(render(t, SARIF, c), -1)
	if len(hashes) != 2 || hashes[0] == hashes[1] {
		t.Fatalf("the hashes are %q", hashes)
	}
	c.Findings, c.Findings[1].Rate.Hits = c.Findings[1:], 13
	if later := lineHash.FindString(render(t, SARIF, c)); later != hashes[1] {
		t.Errorf("a later report has %s for the finding that had %s", later, hashes[1])
	}
}
