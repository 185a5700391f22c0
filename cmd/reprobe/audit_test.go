package main

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"reprobe/internal/audit"
	"reprobe/internal/e2e/agents"
)

// TestAuditScript runs the transcript that needs the real Claude Code.
func TestAuditScript(t *testing.T) {
	agents.Require(t, "claude-code", "native")
	runScripts(t, "testdata/audit", "native")
}

// narrow leaves only the named routes in a suite's one test: narrow INDEX ROUTE...
func narrow(ts *testscript.TestScript, _ bool, args []string) {
	var index map[string]json.RawMessage
	var tests []map[string]json.RawMessage
	var test audit.Test
	encode := func(value any) []byte {
		data, err := json.Marshal(value)
		ts.Check(err)
		return data
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &index))
	ts.Check(json.Unmarshal(index["tests"], &tests))
	ts.Check(json.Unmarshal(tests[0]["audit"], &test))
	test.Routes = slices.DeleteFunc(test.Routes, func(r audit.TestRoute) bool { return !slices.Contains(args[1:], r.Name) })
	tests[0]["audit"] = encode(test)
	index["tests"] = encode(tests)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), encode(index), 0o644))
}
