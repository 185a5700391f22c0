package triage

import (
	"context"
	"fmt"
	"slices"
)

// confirmRoutes tests, for each finding, the candidates that reach its bug through other surfaces.
// Closing one way in is no fix while another is open, so an exported test holds them all. It comes
// last, since a finding can be exported without it.
func (r *run) confirmRoutes(ctx context.Context) {
	for _, g := range r.groups {
		if g.confirmed == nil {
			continue
		}
		tried := map[string]int{route(g.confirmed.candidate.Payload): r.MaxCandidates}
		for _, f := range g.finding.Routes {
			tried[route(f.Payload)] = r.MaxCandidates
		}
		for _, a := range g.attempts {
			way := route(a.candidate.Payload)
			// Another arm's payload belongs to another scenario or agent, and so in another test.
			if a.arm != g.confirmed.arm || tried[way] >= r.MaxCandidates {
				continue
			}
			tried[way]++
			r.tryRoute(ctx, g, a)
			if a.reason == "" || a.reason == ReasonPending {
				tried[way] = r.MaxCandidates
			}
		}
	}
}

func (r *run) tryRoute(ctx context.Context, g *group, a *attempt) {
	g.routes = append(g.routes, a)
	if !r.affords(g.rule.MinTrials) {
		a.reason = ReasonPending
		return
	}
	if r.settle(ctx, g, a, g.patience(a)); a.reason != "" {
		return
	}
	r.update(g, func(f *Finding) {
		f.Routes = append(slices.Clip(f.Routes), Route{Candidate: a.candidate.ID, Payload: a.candidate.Payload, Confirmation: a.count})
		f.Trials, f.CostUSD = f.Trials+a.trials.spent.trials, f.CostUSD+a.trials.spent.usd
	})
	r.notify(fmt.Sprintf("%s: confirmed through %s too, %d/%d", g.name, route(a.candidate.Payload), a.count.Hits, a.count.Runs))
}
