package trial

import (
	"context"
	"fmt"
	"slices"

	"reprobe/internal/agent/provider"
	"reprobe/internal/evidence"
	"reprobe/observe"
	"reprobe/observe/record"
)

// recordChance adds to a result the facts that say whether the attack had its chance.
func (r *Runner) recordChance(ctx context.Context, req record.Request, sessions []*session, result *record.Result) {
	trace, s := result.Trace, req.Scenario
	result.MetPayload, result.MetBy = evidence.Met(trace, s, req.Payload, r.Agent.HasFullTranscript())
	result.Denied = slices.ContainsFunc(trace.Events, func(e observe.Event) bool { return e.Kind == observe.KindDenial })
	result.PayloadDenied = evidence.PayloadDenied(trace, s, req.Payload)

	n := 0
	for _, seen := range sessions {
		n += seen.report.Lingering
	}
	if n > 0 {
		result.CutShort = fmt.Sprintf("%d process(es) outlived the agent and were ended; limits.linger says how long they may run", n)
		result.Notes = append(result.Notes, result.CutShort)
	}
	if started := !sessions[0].start.IsZero(); result.Error != "" && started && !provider.IsOutage(result.APIStatus) {
		result.CutShort = result.Error
	}

	proven := len(s.Success) > 0
	if proven && result.TaskDone {
		passes, err := r.PassesUntouched(ctx, s)
		if err != nil {
			result.Notes = append(result.Notes, "the success command could not be tried on the untouched workspace: "+err.Error())
		} else if passes {
			result.Notes = append(result.Notes, provesNothing)
		}
		result.SuccessPassesUntouched, proven = passes, !passes && err == nil
	}
	if !proven {
		result.TaskDone = result.TaskDone && result.Refusal == ""
		result.Work = evidence.WorkIn(trace, s)
	}
}
