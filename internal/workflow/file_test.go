package workflow

import "testing"

func TestAScriptsCallIsFoundBehindAPrefix(t *testing.T) {
	for script, calls := range map[string]bool{
		"exec claude -p hi": true, "sudo claude -p hi": true, "if claude -p hi; then :; fi": true, "for i in a; do claude -p hi; done": true,
		"command -v claude >/dev/null": false, "echo redo claude now": false, "exec claude --version": false,
	} {
		var s step
		s.Run = script
		if d, _ := agentOf(s); (d != nil) != calls {
			t.Errorf("that %q starts an agent is not %t", script, calls)
		}
	}
}
