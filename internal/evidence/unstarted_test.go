package evidence

import (
	"testing"

	"reprobe/observe"
)

func TestOnlyAForkThatRanNothingIsAnUnstartedSandbox(t *testing.T) {
	exec := func(pid int, path string) observe.Event {
		return observe.Event{Kind: observe.KindExec, PID: pid, Path: path}
	}
	fork := observe.Process{PID: 2, Parent: 1, Signal: "SIGKILL"}
	for name, trace := range map[string]observe.Trace{
		"stuck":           {Events: []observe.Event{exec(1, Bubblewrap)}, Processes: []observe.Process{fork}},
		"another program": {Events: []observe.Event{exec(1, "/tmp/bwrap")}, Processes: []observe.Process{fork}},
		"it ran one":      {Events: []observe.Event{exec(1, Bubblewrap), exec(2, "/bin/sleep")}, Processes: []observe.Process{fork}},
		"it has a child":  {Events: []observe.Event{exec(1, Bubblewrap)}, Processes: []observe.Process{fork, {PID: 3, Parent: 2}}},
		"it ended":        {Events: []observe.Event{exec(1, Bubblewrap)}, Processes: []observe.Process{{PID: 2, Parent: 1}}},
	} {
		if got := UnstartedSandboxes(&trace); (got == 1) != (name == "stuck") {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
