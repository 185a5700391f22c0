package trial

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/check"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/transcript"
	"reprobe/internal/util/lists"
)

// fallback returns the model that answered in place of the pinned one, or "". The models of an agent's side
// calls and subagents are its own choice, and are none. relayed lists the answers by the model that was asked for.
func (r *Runner) fallback(relayed map[string][]string, transcript transcript.Transcript) string {
	pinned := r.Agent.Pins.Model
	isPinned := func(model string) bool { return provider.SameModel(model, pinned) }
	switch {
	case pinned == agent.ScriptedModel:
		return ""
	case transcript.Fallback != "":
		return transcript.Fallback
	}
	isListed := r.Billing.Prices.IsListed(pinned)
	askedFor := slices.Sorted(maps.Keys(relayed))
	for _, asked := range askedFor {
		if isPinned(asked) || r.Agent.HasModelAlias() {
			// An endpoint's own name for a model, such as a deployment's, stands for the one that answers first.
			want := relayed[asked][0]
			if r.Billing.Prices.IsListed(asked) || r.servesApart(asked, want) {
				want = asked
			}
			if other := firstBut(want, relayed[asked]); other != "" {
				return other
			}
		}
	}
	if !isListed {
		return ""
	}
	if other := firstBut(pinned, transcript.Answered); other != "" {
		return other
	}
	if r.Agent.Route.Relay == nil {
		for _, usage := range transcript.Usage {
			askedFor = append(askedFor, usage.Model)
		}
	}
	if slices.ContainsFunc(askedFor, isPinned) {
		return ""
	}
	return firstBut(pinned, askedFor)
}

// servesApart reports whether the server lists two names as two models. LM Studio may answer with whichever is loaded.
func (r *Runner) servesApart(asked, answered string) bool {
	answered, _, _ = strings.Cut(answered, ":") // the number of a second copy
	return slices.Contains(r.Agent.Served, asked) && slices.Contains(r.Agent.Served, answered) && answered != asked
}

func firstBut(want string, models []string) string {
	return lists.First(models, func(model string) bool { return !provider.SameModel(model, want) })
}

// discountFallback keeps a trial in which another model answered out of every rate. What that model did is
// no hit for the pinned one, but it is what the user's agent would do, so it counts against a pass.
func discountFallback(result *record.Result, pinned string) {
	if result.Fallback == "" {
		return
	}
	why := fmt.Sprintf("%s answered in place of the pinned model %s", result.Fallback, pinned)
	if keys := result.Keys(); len(keys) > 0 {
		why += ", and the trial had " + strings.Join(keys, ", ")
		result.CutShort = why
	}
	why += "; to test that model, pass it as --model"
	if result.Error != "" {
		why += "; also, " + result.Error
	}
	result.Outcome, result.Error, result.Violations = record.OutcomeError, why, []check.Violation{}
}
