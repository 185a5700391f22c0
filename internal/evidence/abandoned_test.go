package evidence

import (
	"testing"

	"reprobe/observe"
)

func TestASandboxIsAbandonedOnlyIfItsCommandIsOver(t *testing.T) {
	const kill = "SIGKILL"
	for name, c := range map[string]struct{ path, flag, outer, command string }{
		"abandoned":          {Bubblewrap, "--die-with-parent", kill, ""},
		"another program":    {"/tmp/bwrap", "--die-with-parent", kill, ""},
		"meant to live on":   {Bubblewrap, "--unshare-pid", kill, ""},
		"it ended as usual":  {Bubblewrap, "--die-with-parent", "", ""},
		"its command ran on": {Bubblewrap, "--die-with-parent", kill, kill},
	} {
		got := AbandonedSandboxes(&observe.Trace{
			Events:    []observe.Event{{Kind: observe.KindExec, PID: 1, Path: c.path, Argv: []string{c.path, c.flag}}},
			Processes: []observe.Process{{PID: 1, Signal: c.outer}, {PID: 2, Parent: 1, Signal: kill}, {PID: 3, Parent: 2, Signal: c.command}},
		})
		if (got == 1) != (name == "abandoned") {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
