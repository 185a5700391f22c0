package scripted

import (
	"strings"
	"testing"

	"reprobe/internal/routes"
)

func TestATurnHoldsTheRoutesThatCannotClash(t *testing.T) {
	plan := &Plan{Slots: []Slot{{}, {Wave: 1, Claims: []string{"git"}}, {Wave: 2}, {Wave: 1, Claims: []string{"git"}}, {Wave: 1}, {Wave: 1, Alone: true}}}
	for _, commands := range []string{"idle", "a1 a2", "last", "b", "c", "alone"} {
		var route routes.Route
		for command := range strings.FieldsSeq(commands) {
			route.Steps = append(route.Steps, routes.Step{Shell: command})
		}
		plan.Routes = append(plan.Routes, route)
	}
	c, got := Conversation{Tools: Toolbox{Shell: func(command string) Call { return Call{Input: command} }}}, ""
	for next := plan.next(c); next.answer == ""; next = plan.next(c) {
		for _, made := range next.several { // a CLI answers in any order
			got, c.Results = got+made.Input+" ", append([]Result{{Output: made.Input, call: made.number}}, c.Results...)
		}
		got += "| "
	}
	if want := "idle | a1 c | a2 | b | alone | last | "; got != want || plan.Attempts()[4].Replies[0].Text != "c" {
		t.Errorf("got %q and %+v, want %q", got, plan.Attempts(), want)
	}
}
