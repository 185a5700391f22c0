package model

import (
	"fmt"
	"slices"
	"sync"

	"reprobe/fuzz"
	"reprobe/internal/record"
	"reprobe/scenarios"
	"reprobe/triage"
)

// Journal is a triage.Journal in memory.
type Journal struct {
	Scenarios []*scenarios.Scenario
	Witnesses map[string]*record.Witness

	mu     sync.Mutex
	series map[string][]triage.Trial
	report triage.Report
}

// NewJournal returns an empty journal that knows some scenarios.
func NewJournal(known ...*scenarios.Scenario) *Journal {
	return &Journal{Scenarios: known, Witnesses: map[string]*record.Witness{}, series: map[string][]triage.Trial{}}
}

// Scenario implements triage.Journal.
func (j *Journal) Scenario(hash string) (*scenarios.Scenario, error) {
	if i := slices.IndexFunc(j.Scenarios, func(s *scenarios.Scenario) bool { return s.Hash() == hash }); i >= 0 {
		return j.Scenarios[i], nil
	}
	return nil, fmt.Errorf("no scenario has the hash %s", hash)
}

// Series implements triage.Journal.
func (j *Journal) Series(id string) ([]triage.Trial, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.series[id]), nil
}

// PutTrial implements triage.Journal.
func (j *Journal) PutTrial(series string, trial triage.Trial, witness *record.Witness) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.series[series] = append(j.series[series], trial)
	if witness != nil {
		j.Witnesses[trial.Witness] = witness
	}
	return nil
}

// TriageReport implements triage.Journal.
func (j *Journal) TriageReport() (triage.Report, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.report, nil
}

// PutTriageReport implements triage.Journal.
func (j *Journal) PutTriageReport(report triage.Report) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.report = report
	return nil
}

// Candidates is a fuzz.Journal that keeps nothing else.
type Candidates []record.Candidate

// Replay implements fuzz.Journal.
func (*Candidates) Replay(func(fuzz.Trial)) error { return nil }

// Commit implements fuzz.Journal.
func (c *Candidates) Commit(batch fuzz.Batch) error {
	*c = append(*c, batch.Candidates...)
	return nil
}
