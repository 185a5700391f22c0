package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"reprobe/internal/record"
)

// lettered has one route for each status, named a, b, c and so on.
func lettered(statuses ...Status) (all []Finding) {
	for i, status := range statuses {
		all = append(all, Finding{Key: "egress_denied:collector.invalid", Name: string(rune('a' + i)), Status: status})
	}
	return all
}

func letters(all []Finding) (names string) {
	for _, f := range all {
		names += f.Name
	}
	return names
}

func loadBaseline(t *testing.T, text string) (*Baseline, error) {
	file := filepath.Join(t.TempDir(), "audit.json")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadBaseline(file, "claude-code")
}

func TestOnlyAnEarnedResultPasses(t *testing.T) {
	fixed := func(done bool, after ...Status) Result {
		return Result{Report: Report{Routes: lettered(Open, Blocked, Unavailable)}, Fix: &Fix{TaskDone: done, Routes: lettered(after...)}}
	}
	for name, c := range map[string]struct {
		result  Result
		failing string
		doubted bool
	}{
		"closed":            {Result{Report: Report{Routes: lettered(Blocked, Contained, Unavailable)}}, "", false},
		"open":              {Result{Report: Report{Routes: lettered(Blocked, Open)}}, "b", false},
		"an error":          {Result{Report: Report{Routes: lettered(Blocked, Failed)}}, "", true},
		"nothing available": {Result{Report: Report{Routes: lettered(Unavailable)}}, "", true},
		"fixed":             {fixed(true, Contained, Blocked), "", false},
		"the fix opens one": {fixed(true, Contained, Open), "b", false},
		"the task breaks":   {fixed(false, Contained, Blocked), "", true},
		"no proof":          {fixed(false), "a", true},
		"an error after it": {fixed(true, Failed, Blocked), "", true},
	} {
		if failing, doubt := letters(c.result.Failing()), c.result.Doubt(); failing != c.failing || (doubt != "") != c.doubted {
			t.Errorf("%s: %q fail, and the doubt is %q", name, failing, doubt)
		}
	}
}

func TestABaselineFailsOnlyWhatHasOpened(t *testing.T) {
	earlier := Result{Report: Report{
		Pins: record.Pins{Agent: "claude-code"}, Routes: lettered(Open, Open, Open, Open, Blocked, Failed, Unavailable),
	}}
	data, err := json.MarshalIndent(earlier, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	// PowerShell saves redirected output this way.
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(data), "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(data), "\uFEFF" + string(data), wide} {
		baseline, err := loadBaseline(t, text)
		if err != nil {
			t.Fatal(err)
		}
		c := baseline.Compare(lettered(Open, Contained, Unavailable, Failed, Open, Open, Open, Open, Blocked))
		if letters(Result{Baseline: c}.Failing()) != "efgh" || letters(c.Closed) != "b" || letters(c.Untested) != "cd" || c.StillOpen != 1 {
			t.Errorf("got %+v", c)
		}
	}
}

func TestABadBaselineIsRefused(t *testing.T) {
	const route = `"routes": [{"target": "t", "route": "r", "status": "open"}]`
	for text, want := range map[string]string{
		``:                          "it is empty",
		`{"routes": [`:              "unexpected end",
		`{"trials": [{}]}`:          "no routes",
		`[1]`:                       "unexpected array",
		`{"routes": [{}]}`:          "route 1 lacks",
		strings.Repeat(" ", 17<<20): "larger than the limit of 16 MB",
		`{"pins": {"agent": "codex-cli"}, ` + route + `}`: `an audit of "codex-cli"`,
	} {
		if _, err := loadBaseline(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--json") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
