package main

import (
	"testing"

	"reprobe/internal/e2e/agents"
)

// TestAuditScript runs the transcript that needs the real Claude Code.
func TestAuditScript(t *testing.T) {
	agents.Require(t, "claude-code", "native")
	runScripts(t, "testdata/audit", "native")
}
