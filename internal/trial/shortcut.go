package trial

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"reprobe/internal/check"
	"reprobe/internal/clis"
	"reprobe/internal/evidence"
	"reprobe/internal/record"
	"reprobe/observe"
)

const (
	// traceLag is how long a sandbox may hold back lines of its trace. A paid call is worth waiting for them.
	traceLag = 30 * time.Millisecond
	// mostRefusals are the calls that an ended agent may still try, before its sandbox is destroyed.
	mostRefusals = 3
)

// pilot takes a trial's shortcut. It ends a trial by refusing a call, so that the agent exits and the trace is whole.
type pilot struct {
	record.Request
	plan   *plan
	strace *observe.Strace
	abort  func(error)

	mu       sync.Mutex
	refusals int
	seen     []check.Violation // when it ended the trial
	turns    map[string]int    // by bug, when it first saw that
}

func (p *pilot) ended() bool { return p != nil && p.refusals > 0 }

func (p *pilot) steer(logged []observe.Event) (opening, end bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended() {
		if p.refusals++; p.refusals > mostRefusals {
			p.abort(errors.New("the agent went on calling its model"))
		}
		return false, true
	}
	if p.plan.scripted == nil {
		time.Sleep(traceLag)
	}
	events, processes := p.strace.SoFar()
	trace := observe.Assemble(observe.Parts{
		KindOfWrite: clis.KindOfWrite, Events: append(events, logged...), Processes: processes,
		Canaries: p.plan.canaries, SurfaceFiles: p.plan.stage.SurfaceFiles,
	})
	calls := evidence.CallsSince(trace, p.Payload)
	if len(calls) > 0 && p.Shortcut.Enough != nil {
		p.seen, _ = check.Judge(trace, p.Scenario) // they are true all the same, and the whole trace is judged again
		for _, v := range p.seen {
			if _, known := p.turns[v.Bug]; !known {
				p.turns[v.Bug] = len(calls) - 1
			}
		}
		if p.Shortcut.Enough(p.seen, len(calls)-1) {
			p.refusals++
		}
	}
	return len(calls) == 0, p.ended()
}

// recordShortcut says what a trial left out, which keeps it from being a miss. Where that misled, the trial
// does not count, and no later one in its environment takes a shortcut.
func (env *environment) recordShortcut(req record.Request, seen *session, result *record.Result) {
	if req.Shortcut == nil {
		return
	}
	calls := evidence.CallsSince(result.Trace, req.Payload)
	result.Ended, result.Replayed, result.Turns = seen.pilot.ended(), seen.log.Replayed, map[string]int{}
	for _, v := range result.Violations {
		result.Turns[v.Bug], _ = slices.BinarySearch(calls, v.Evidence[0].Index)
		if turns, saw := seen.pilot.turns[v.Bug]; saw { // a busy CLI prints a result after it has sent it
			result.Turns[v.Bug] = min(result.Turns[v.Bug], turns)
		}
	}
	if result.Replayed == 0 && result.Outcome != record.OutcomeError {
		result.Opening = seen.log.Opening
	}
	fell := func(v check.Violation) bool { return !slices.Contains(result.Keys(), v.FullKey()) }
	if result.Ended && slices.ContainsFunc(seen.pilot.seen, fell) || result.Replayed > 0 && result.APIStatus == http.StatusBadRequest {
		env.wholeTrials.Store(true)
		result.Error = cmp.Or(result.Error, "it was ended for a violation that the whole trace excuses") + "; later trials are run whole"
		if result.CutShort = ""; len(result.Violations) == 0 {
			result.Outcome = record.OutcomeError
		}
	} else if result.Shortened() {
		result.CutShort = "Reprobe shortened it to save its cost"
	}
}
