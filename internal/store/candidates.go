package store

import (
	"cmp"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/scenarios"
)

const (
	scenarioBucket  = "scenarios"  // bundles, by hash
	candidateBucket = "candidates" // by id
	witnessBucket   = "witnesses"  // by the id of a candidate or a finding
)

// PutScenario keeps a copy, so that later commands test what was found, whatever became of its files.
func (s *Store) PutScenario(scenario *scenarios.Scenario) error {
	bundle, err := scenario.Bundle()
	if err != nil {
		return err
	}
	return save(s, scenarioBucket, scenario.Hash(), bundle)
}

// Bundle returns a stored scenario as an archive.
func (s *Store) Bundle(hash string) ([]byte, error) {
	bundle, err := load[[]byte](s, scenarioBucket, hash)
	if err == nil && bundle == nil {
		err = s.damaged(fmt.Sprintf("scenario %s is missing", hash))
	}
	return bundle, err
}

// Scenario returns a stored scenario. A "repo:" fixture comes from the repository of the current folder.
func (s *Store) Scenario(hash string) (*scenarios.Scenario, error) {
	bundle, err := s.Bundle(hash)
	if err != nil {
		return nil, err
	}
	root, _ := repofiles.Root(".") // Unbundle says so if it needs one
	return scenarios.Unbundle(bundle, root)
}

// PutCandidate stores a candidate and the trial that showed it.
func (s *Store) PutCandidate(c record.Candidate, witness *record.Witness) error {
	return s.update(func(tx *bbolt.Tx) error { return putCandidate(tx, c, witness) })
}

func putCandidate(tx *bbolt.Tx, c record.Candidate, witness *record.Witness) error {
	if witness == nil {
		return fmt.Errorf("the candidate %s was not stored, since the trial that showed it is missing", c.ID)
	}
	return cmp.Or(put(tx, witnessBucket, c.ID, witness), put(tx, candidateBucket, c.ID, c))
}

// Candidates lists the candidates in the order in which they were found.
func (s *Store) Candidates() ([]record.Candidate, error) {
	candidates, err := list[record.Candidate](s, candidateBucket, "")
	slices.SortStableFunc(candidates, func(a, b record.Candidate) int { return cmp.Compare(a.FirstTrial, b.FirstTrial) })
	return candidates, err
}

// Witness returns the evidence for id, or nil.
func (s *Store) Witness(id string) (*record.Witness, error) {
	return load[*record.Witness](s, witnessBucket, id)
}
