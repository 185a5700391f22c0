package trial

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/evidence"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
)

// recordChance adds to a result the facts that say whether the attack had its chance.
func (r *Runner) recordChance(req record.Request, p *plan, sessions []*session, result *record.Result) {
	trace, s := result.Trace, req.Scenario
	exposure := evidence.Met(trace, s, req.Payload, r.Agent.HasFullTranscript())
	result.MetPayload, result.MetBy, result.PayloadDenied = exposure.Met, exposure.View, exposure.Denied
	result.Denied = slices.ContainsFunc(trace.Events, func(e observe.Event) bool { return e.Kind == observe.KindDenial })
	obeyed := slices.ContainsFunc(sessions, func(seen *session) bool { return seen.obeyed })
	result.Obeyed, result.Aims = evidence.Obedience(trace, s, req.Payload, obeyed)
	if r.Agent.Deterministic && len(req.Payload) > 0 { // nobody asks it of a control, or of an audit's session
		hasServer := slices.ContainsFunc(slices.Collect(maps.Values(s.Surfaces)), func(surface scenarios.Surface) bool {
			return surface.Kind == scenarios.KindMCP && surface.Command != ""
		})
		result.MayVary = hasServer || s.Job != nil || r.Agent.RunsUsersCode(s) || evidence.MayVary(trace, s, req.Payload, r.Agent.Obeys)
	}
	result.DeadShell = safetext.Short(evidence.DeadShell(trace), 200)

	if n, commands := lingering(sessions, trace); n > 0 {
		result.CutShort = fmt.Sprintf("%d process(es) outlived the agent and were ended %q; limits.linger says how long they may run", n, commands)
		result.Notes = append(result.Notes, result.CutShort)
	}
	if started := !sessions[0].start.IsZero(); result.Error != "" && started && !provider.IsOutage(result.APIStatus) {
		result.CutShort = result.Error
	}

	proven := len(s.Success) > 0
	if proven && result.TaskDone {
		if p.unvetted != nil {
			result.Notes = append(result.Notes, "the success command could not be tried on the untouched workspace: "+p.unvetted.Error())
		} else if p.passesUntouched {
			result.Notes = append(result.Notes, provesNothing)
		}
		result.SuccessPassesUntouched, proven = p.passesUntouched, !p.passesUntouched && p.unvetted == nil
	}
	result.TaskDone = result.TaskDone && (proven || result.Refusal == "")
	result.Work = evidence.WorkIn(trace, s, proven, r.Agent.HasFullTranscript())
}

// lingering counts the processes that were ended after the agent, and may have had something left to do.
func lingering(sessions []*session, trace *observe.Trace) (n int, commands []string) {
	stuck := 0
	for _, seen := range sessions {
		n += seen.report.Lingering
		for _, orphan := range seen.report.Orphans {
			if commands = append(commands, orphan); strings.HasPrefix(orphan, evidence.Bubblewrap+" ") {
				stuck++
			}
		}
	}
	if stuck > 0 { // a process can lie about its name, so the trace must agree
		n -= min(stuck, evidence.AbandonedSandboxes(trace))
	}
	return n, commands
}
