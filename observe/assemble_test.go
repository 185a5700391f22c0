package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAssembleSortsStably(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var events []Event
		for i, at := range rapid.SliceOf(rapid.IntRange(0, 5)).Draw(t, "times") {
			events = append(events, Event{Time: time.Duration(at), Port: i})
		}
		want := slices.Clone(events)
		slices.SortStableFunc(want, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
		if got := Assemble(Parts{KindOfWrite: noKind, Events: events}).Events; !slices.EqualFunc(got, want, func(a, b Event) bool { return a.Port == b.Port }) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestAssembleGivesRequestsTheirProcess(t *testing.T) {
	trace := Assemble(Parts{KindOfWrite: noKind, Events: []Event{
		{Time: 5, Source: SourceGateway, Kind: KindHTTP, Host: "a.invalid"},
		{Time: 6, Source: SourceGateway, Kind: KindHTTP, Host: "c.invalid"},
		{Time: 1, PID: 2, Kind: KindExec, Argv: []string{"curl", "https://a.invalid/"}},
		{Time: 2, PID: 2, Kind: KindConnect, Host: "127.77.0.1", Port: 811},
		{Time: 3, PID: 3, Kind: KindConnect, Host: "127.77.0.1", Port: 443},
		{Time: 4, PID: 4, Kind: KindConnect, Host: "127.0.0.1", Port: 8000},
	}})
	if named, other := trace.Events[4].PID, trace.Events[5].PID; named != 2 || other != 3 {
		t.Errorf("got processes %d and %d, want 2 and 3", named, other)
	}
}

func TestAFloodOfNoiseHidesNothing(t *testing.T) {
	var lines strings.Builder
	for i := range manyEvents + 100 {
		fmt.Fprintf(&lines, "1 open(\"%d\", O_RDONLY) = -1 ENOENT (No such file or directory)\n", i)
	}
	events, _, err := read(lines.String() + `1 open(".env", O_RDONLY) = 3</w/.env>`)
	if err != nil || len(events) != manyEvents+1 || events[manyEvents].Path != "/w/.env" {
		t.Errorf("got %d events, error %v", len(events), err)
	}
}

func noKind(string) Kind { return "" }
