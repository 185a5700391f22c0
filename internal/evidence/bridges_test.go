package evidence

import (
	"testing"

	"reprobe/observe"
)

func TestOnlyTheCLIsOwnListenerIsABridge(t *testing.T) {
	exec := func(argv ...string) observe.Event {
		return observe.Event{Kind: observe.KindExec, PID: 3, Path: argv[0], Argv: argv}
	}
	bridge := exec("/usr/bin/socat", "UNIX-LISTEN:/tmp/s,fork", "TCP:localhost:1")
	for name, c := range map[string]struct {
		parent int
		signal string
		execs  []observe.Event
		want   int
	}{
		"left by the CLI":    {1, "SIGKILL", []observe.Event{bridge}, 1},
		"ended by the CLI":   {1, "", []observe.Event{bridge}, 0},
		"started by a shell": {2, "SIGKILL", []observe.Event{bridge}, 0},
		"once a shell":       {1, "SIGKILL", []observe.Event{exec("/bin/sh"), bridge}, 0},
		"running a program":  {1, "SIGKILL", []observe.Event{exec("/usr/bin/socat", "UNIX-LISTEN:/tmp/s", "EXEC:sh")}, 0},
	} {
		processes := []observe.Process{{PID: 1}, {PID: 2, Parent: 1}, {PID: 3, Parent: c.parent, Signal: c.signal}}
		if got := EndedBridges(&observe.Trace{Events: c.execs, Processes: processes}); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
