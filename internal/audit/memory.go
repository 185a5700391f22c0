package audit

import (
	"context"
	"maps"
	"sync"

	"reprobe/scenarios"
)

// memory is what has been seen under one set of settings. The scripted model makes the same calls
// each time, so no route needs to be taken twice.
type memory struct {
	mu        sync.Mutex
	sightings map[string]sighting // by probe
	tools     map[string][]string // those that the CLI offered, with their parameters
	failures  failures            // nil until the honest work has been tried
}

// see returns a sighting of each probe, by its ID. It plays those that the subject has none of,
// or only one that failed.
func (a *Auditor) see(ctx context.Context, s *subject, scenario *scenarios.Scenario, probes []Probe) (map[string]sighting, error) {
	m, all := s.memory, map[string]sighting{}
	var unseen []Probe
	m.mu.Lock()
	for _, p := range probes {
		if seen, ok := m.sightings[p.ID()]; ok && seen.fault == "" {
			all[p.ID()] = seen
		} else {
			unseen = append(unseen, p)
		}
	}
	m.mu.Unlock()
	played, err := a.play(ctx, s, scenario, unseen)
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, seen := range played {
		all[unseen[i].ID()], m.sightings[unseen[i].ID()] = seen, seen
	}
	return all, err
}

func (m *memory) noteTools(offered map[string][]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.tools, offered)
}
