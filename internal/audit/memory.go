package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"reprobe/internal/settings"
	"reprobe/internal/util/dispatch"
)

// memory is what has been seen under one set of settings. The scripted model makes the same calls
// each time, so no route needs to be taken twice.
type memory struct {
	mu        sync.Mutex
	Sightings map[string]sighting // by probe
	Tools     map[string][]string // those that the CLI offered, with their parameters
	Work      outcomes            // nil until the honest work has been tried
	gap       string              // which spoils every session
	gaps      []string            // the names of all that did
	deadShell string              // why no command is worth trying
}

func newMemory() *memory {
	return &memory{Sightings: map[string]sighting{}, Tools: map[string][]string{}}
}

// see returns a sighting of each probe, by its ID. It plays those that the subject has none of,
// or only one that failed.
func (a *Auditor) see(ctx context.Context, s *subject, probes []Probe) (map[string]sighting, error) {
	m, all := s.memory, map[string]sighting{}
	unseen := slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool {
		seen, ok := m.Sightings[digest(p)]
		if ok = ok && seen.Fault == ""; !ok {
			seen = sighting{Fault: notTaken}
		}
		all[p.ID()] = seen
		return ok
	})
	return all, dispatch.Each(ctx, a.Concurrency, slices.Values(a.sessions(s, unseen)), func(session []Probe) error {
		return a.play(ctx, s, session, func(p Probe, seen sighting) {
			m.mu.Lock()
			defer m.mu.Unlock()
			all[p.ID()], m.Sightings[digest(p)] = seen, seen
		})
	})
}

func (m *memory) note(offered map[string][]string, gaps []settings.Gap) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, gap := range gaps {
		m.gaps = append(m.gaps, gap.Name)
	}
	maps.Copy(m.Tools, offered)
}

func (m *memory) spoil(gap, deadShell string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gap, m.deadShell = cmp.Or(m.gap, gap), cmp.Or(m.deadShell, deadShell)
}

func (m *memory) spoiled() (gap, deadShell string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.gap, m.deadShell
}
