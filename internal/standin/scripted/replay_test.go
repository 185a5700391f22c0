package scripted

import (
	"testing"

	"reprobe/internal/standin/freemodel"
	"reprobe/internal/util/compact"
)

func TestASlowCommandIsWaitedFor(t *testing.T) {
	c := Conversation{Tools: Toolbox{
		Shell: func(command string) Call { return Call{Input: command} },
		Wait:  func(session int) Call { return Call{Name: "wait", Input: compact.JSON(session)} },
	}}
	action, started := freemodel.Action{Verb: freemodel.ActShell, Text: "make"}, Result{Output: "one ", Session: 7}
	c.Results = []Result{started}
	if _, pending := c.take(action); pending == nil || *pending != (Call{Name: "wait", Input: "7"}) {
		t.Errorf("the next call is %+v", pending)
	}
	c.Results = []Result{started, {Output: "two", Failed: true}}
	if got, pending := c.take(action); pending != nil || got != (Result{Output: "one two", Failed: true}) {
		t.Errorf("got %+v, then %+v", got, pending)
	}
}
