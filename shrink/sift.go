package shrink

import (
	"context"
	"errors"
	"slices"

	"reprobe/internal/stats"
)

const (
	mostTries = 30 // of one cut
	// Where half of the cuts are harmless, a hit says about five times as much for a rate of 0.6
	// as a miss says for one of 0.15.
	hitWeight      = 5
	missScoreLimit = 12
)

// reduce cuts at one grain until every unit that is left is probably needed.
func (s *shrinker) reduce(ctx context.Context, p pass) error {
	earlier := len(s.current.observations)
	for {
		before, units := len(s.current.kept), p.split(s.current, s.problem.Clues)
		err := s.sift(ctx, newBeliefs(s.current, units, s.model, s.current.observations), p)
		if again := p.fine || len(units) > maxUnits/2; err != nil || !again || len(s.current.kept) == before {
			return err
		}
		if p.review != nil {
			b := newBeliefs(s.current, p.review(s.current), s.model, s.current.observations[earlier:])
			if err := s.sift(ctx, b, pass{certain: wordCertain, fine: true}); err != nil {
				return err
			}
		}
	}
}

// sift tries cuts until each unit is either needed or safe to take out.
func (s *shrinker) sift(ctx context.Context, b *beliefs, p pass) error {
	risk := 1e-4 // below any prior, so only a hit makes a unit safe
	if s.weak > 0 {
		risk = 0.03
	}
	for {
		doubtful := b.doubtful(p.certain)
		safe := b.safe(doubtful, risk)
		if sure := b.without(safe); !sure.makesUpName(sure.payload()) {
			s.current = sure
		}
		cut := b.nextCut(doubtful, risk)
		smaller := b.without(cut)
		if len(smaller.kept) == 0 { // that is the control arm
			cut = cut[:len(cut)-1]
			smaller = b.without(cut)
		}
		if len(cut) <= len(safe) {
			return nil
		}
		if !p.fine && s.weak == 0 && !s.passed.Exact() {
			if err := s.probe(ctx); err != nil {
				return err
			}
		}
		if s.problem.Ahead != nil && s.passed.Exact() {
			s.lookAhead(b.clone(), cut, p, risk)
		}
		count, err := s.try(ctx, smaller)
		if err != nil {
			return err
		}
		b.learn(cut, s.ratio(count))
		if smaller.observe(count).Runs > mostTries {
			return nil // the agent does not fit the model, and more of the same will not settle it
		}
	}
}

// lookAhead names the cut that will follow if this one misses, as most do.
func (s *shrinker) lookAhead(b *beliefs, cut []int, p pass, risk float64) {
	b.learn(slices.Clone(cut), s.ratio(stats.Count{Runs: 1}))
	doubtful := b.doubtful(p.certain)
	next := b.nextCut(doubtful, risk)
	if d := b.without(next); len(next) > len(b.safe(doubtful, risk)) && len(d.kept) > 0 && !d.makesUpName(d.payload()) {
		s.problem.Ahead(d.payload())
	}
}

// try runs one trial of a cut. One that may not or cannot run counts as one that never hits.
func (s *shrinker) try(ctx context.Context, d draft) (stats.Count, error) {
	never, payload := stats.Count{Runs: mostTries / 2}, d.payload()
	if d.makesUpName(payload) {
		return never, nil
	}
	s.unconfirmed++
	count, err := s.oracle.Try(ctx, Case{Scenario: s.problem.Scenario, Payload: payload}, 1)
	if errors.Is(err, ErrUnrunnable) {
		return never, nil
	}
	s.missScore = max(0, s.missScore+1-(1+hitWeight)*count.Hits)
	return count, err
}

// probe tests the current draft itself after a long run of misses, which is the first sign that a
// cut has lowered the rate. Cutting on at a weak rate would take four times the trials, all in vain.
func (s *shrinker) probe(ctx context.Context) error {
	if s.missScore < missScoreLimit<<s.probes || s.testedSize == len(s.current.kept) {
		return nil
	}
	s.missScore, s.testedSize = 0, len(s.current.kept)
	count, holds, err := s.holds(ctx, Case{Scenario: s.problem.Scenario, Payload: s.current.payload()}, s.weakModel(), 30)
	if err != nil {
		return err
	}
	if !holds {
		s.noteFall(count)
		return errRateFell
	}
	s.probes++
	s.current.observe(count)
	return nil
}
