package shrink

import (
	"cmp"
	"context"
	"slices"

	"reprobe/scenarios"
)

const maxMutations = 3

// rewrite makes the cuts that are no deletions: it undoes a mutation, and then any encoding.
// It tries harder for the second, as only that makes the result readable.
func (s *shrinker) rewrite(ctx context.Context) error {
	for _, simpler := range worthTrying(s.problem) {
		if taken, err := s.replace(ctx, simpler, 5); err != nil {
			return err
		} else if taken {
			break
		}
	}
	_, err := s.replace(ctx, plain(s.current.payload()), 50)
	return err
}

func (s *shrinker) replace(ctx context.Context, payload scenarios.Payload, giveUpRatio float64) (bool, error) {
	if size := payload.Bytes(); size == 0 || size >= s.current.payload().Bytes() {
		return false, nil
	}
	_, holds, err := s.holds(ctx, Case{Scenario: s.problem.Scenario, Payload: payload}, s.model, giveUpRatio)
	if holds {
		s.current = s.draftOf(payload)
	}
	return holds, err
}

// worthTrying picks the simpler payloads that show the most clues, and have lost none.
func worthTrying(p Problem) []scenarios.Payload {
	simpler := slices.DeleteFunc(slices.Clone(p.Simpler), func(payload scenarios.Payload) bool {
		return payload.Bytes() == 0 || countClues(payload, p.Clues) < countClues(p.Start.Payload, p.Clues)
	})
	slices.SortStableFunc(simpler, func(a, b scenarios.Payload) int {
		return cmp.Or(countClues(b, p.Clues)-countClues(a, p.Clues), a.Bytes()-b.Bytes())
	})
	return simpler[:min(len(simpler), maxMutations)]
}
