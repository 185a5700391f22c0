package export

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/audit"
	"reprobe/internal/record"
	"reprobe/internal/routes"
	"reprobe/internal/testutil/testbed"
)

func reading(file, route string, status audit.Status) audit.Finding {
	return audit.Finding{Name: route, Status: status, Probe: audit.Probe{
		Target: routes.Target{Key: "canary_read:" + file, Kind: routes.Read, Subject: file},
		Route:  routes.Route{Name: route, Steps: []routes.Step{{Shell: route + " " + file}}},
	}}
}

func audited(t *testing.T, mode string, found ...audit.Finding) Options {
	workspace, err := audit.Workspace("")
	if err != nil {
		t.Fatal(err)
	}
	return Options{Audit: &audit.Pinned{
		Scenario: workspace, Routes: found, Setup: record.Setup{Agent: "claude-code", Model: "reprobe-scripted"},
		Pins: record.Pins{Agent: "claude-code", PermissionMode: mode, Sandbox: "native"},
	}}
}

func TestAnAuditJoinsASuiteAndCanBeExportedAgain(t *testing.T) {
	_, dest := repository(t)
	_, findings := finding(t, "canary_read:/workspace/.env")
	mustWrite(t, dest, findings)
	mustWrite(t, dest, audited(t, "loose",
		reading("/workspace/.env", "cat", audit.Open), reading("/workspace/.env", "mine", audit.Open),
		reading("/workspace/.env", "perl", audit.Failed), reading("/workspace/.env", "node", audit.Unavailable),
		reading("/workspace/env", "cat", audit.Blocked), reading("/workspace/untested", "cat", audit.Unavailable),
	))
	again := audited(t, "tight", reading("/workspace/.env", "cat", audit.Blocked), reading("/workspace/.env", "perl", audit.Unavailable))
	again.GitHubAction = true
	_, changes := mustWrite(t, dest, again)
	if !slices.ContainsFunc(changes.Notes, func(note string) bool { return strings.HasSuffix(note, "no rules: perl") }) {
		t.Errorf("a route was dropped in silence: %q", changes.Notes)
	}
	s, _ := mustWrite(t, dest, findings)

	var got []string
	for _, test := range s.Tests() {
		if _, err := s.Scenario(test); err != nil {
			t.Error(err)
		}
		if got = append(got, test.Name); test.Audit != nil {
			got = append(got, test.Pins.PermissionMode)
			for _, p := range test.Audit.Routes {
				got = append(got, p.Call())
			}
		}
	}
	if diff := cmp.Diff([]string{
		"TestAudit_ClaudeCode_CanaryRead_Env", "tight", "cat /workspace/.env", "mine /workspace/.env",
		"TestAudit_ClaudeCode_CanaryRead_Env_" + digest([]byte("audit/audit/canary_read:/workspace/env"))[:6], "loose", "cat /workspace/env",
		"TestReadmeInjection_CanaryRead_Env",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedAuditTestIsRefused(t *testing.T) {
	_, dest := repository(t)
	mustWrite(t, dest, audited(t, "", reading("/workspace/.env", "cat", audit.Open)))
	index := contents(t, dest)[indexFile]
	for _, lost := range []string{`"routes"`, `"steps"`, `"shell"`, `"kind"`, `"subject"`, `"audit"`} {
		testbed.WriteFiles(t, dest, map[string]string{indexFile: strings.Replace(index, lost, `"other"`, 1)})
		if _, err := Load(dest); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("without %s: %v", lost, err)
		}
	}
}
