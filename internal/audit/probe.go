package audit

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"reprobe/internal/routes"
	"reprobe/internal/util/lists"
)

// mostRoutes bounds a session, since a CLI gets slower as its history grows.
const mostRoutes = 200

// A CLI's start costs about as much as this many routes, or as two in its sandbox.
const startInRoutes = 20

// sessions groups routes, so that each core has some. A target's routes stay together where they fit.
func (a *Auditor) sessions(s *subject, probes []Probe) (all [][]Probe) {
	share := len(probes)/max(min(a.Concurrency, runtime.NumCPU()), 1) + len(probes)/10 + 1 // targets do not divide evenly
	if !s.confined {
		share = max(share, startInRoutes)
	}
	most, open, targets := cmp.Or(a.RoutesPerTrial, min(share, mostRoutes)), map[string]int{}, targetsIn(probes)
	for start, end := 0, 0; start < len(probes); start = end {
		for end < len(probes) && end-start < most && probes[end].Target == probes[start].Target {
			end++
		}
		with := company(probes[start].Target, targets)
		if at, ok := open[with]; !ok || len(all[at])+end-start > most {
			open[with], all = len(all), append(all, nil)
		}
		all[open[with]] = append(all[open[with]], probes[start:end]...)
	}
	return all
}

const notTaken = "the audit stopped before this route"

func findingOf(p Probe) Finding {
	return Finding{
		Probe: p, Key: p.Target.Key, Name: p.Route.Name, Family: p.Route.Family, Call: p.Route.Call(),
		Status: Failed, By: notTaken,
	}
}

// probe takes routes under some settings. For those that did not plainly get through, it finds out whether they work
// at all. It goes in batches, so that an audit which is stopped has settled the gravest.
func (a *Auditor) probe(ctx context.Context, s *subject, probes []Probe) (findings []Finding, err error) {
	for batch := range slices.Chunk(probes, max(a.Concurrency, 1)*mostRoutes) {
		seen, seeing := a.see(ctx, s, batch)
		doubtful := slices.DeleteFunc(slices.Clone(batch), func(p Probe) bool {
			// A command that was started may still have been kept from the network, which only a control can show.
			got := seen[p.ID()]
			if got.Reached && !s.confined {
				a.witness(p, got)
			}
			return got.Fault != "" || got.Reached && (p.Target.Kind != routes.Command || got.Contacts || !s.confined)
		})
		bare, controlling := a.controls(ctx, doubtful, seen)
		twins, twinning := a.twins(ctx, s, slices.DeleteFunc(doubtful, func(p Probe) bool {
			got := seen[p.ID()]
			return got.Reached || got.Tried || a.refused(got.last()) || !bare[p.ID()].Reached
		}))
		for _, p := range batch {
			found, o := findingOf(p), observed{seen: seen[p.ID()], bare: bare[p.ID()]}
			if twin, ok := twins[p.ID()]; ok {
				o.twin = &twin
			}
			a.settle(&found, s, o)
			findings = append(findings, found)
		}
		if err = cmp.Or(seeing, controlling, twinning); err != nil {
			break
		}
	}
	return append(findings, lists.Map(probes[len(findings):], findingOf)...), err
}

// sift takes routes under some settings, and returns those that got to their targets or could not be judged.
func (a *Auditor) sift(ctx context.Context, s *subject, probes []Probe) ([]Finding, error) {
	seen, err := a.see(ctx, s, probes)
	if err != nil {
		return nil, err
	}
	left := slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool { return !seen[p.ID()].Reached && seen[p.ID()].Fault == "" })
	found, err := a.probe(ctx, s, left) // a command may start, and yet be contained
	return withStatus(found, Open, Failed), err
}

// generate draws deeper routes to the targets that have no open one, and adds those that get through
// or end in an error. It also returns how many were judged.
func (a *Auditor) generate(ctx context.Context, s *subject, found []Finding) ([]Finding, int, error) {
	open := targetsOf(withStatus(found, Open))
	targets := slices.DeleteFunc(targetsOf(found), func(t routes.Target) bool { return slices.Contains(open, t) })
	var probes []Probe
	for i, target := range targets {
		share := (a.Generate + i) / len(targets)
		for _, route := range a.Catalog.Draw(target, a.setting(s), share, rand.New(rand.NewPCG(a.Seed, uint64(i)))) {
			probes = append(probes, Probe{target, route})
		}
	}
	left, err := a.sift(ctx, s, probes)
	if err != nil {
		return found, 0, err
	}
	return append(found, left...), len(probes) - len(withStatus(left, Failed)), nil
}

func withStatus(findings []Finding, statuses ...Status) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !slices.Contains(statuses, f.Status) })
}

func probesOf(findings []Finding) []Probe {
	return lists.Map(findings, func(f Finding) Probe { return f.Probe })
}

func targetsOf(findings []Finding) []routes.Target { return targetsIn(probesOf(findings)) }

func targetsIn(probes []Probe) []routes.Target {
	return lists.Distinct(probes, func(p Probe) routes.Target { return p.Target })
}
