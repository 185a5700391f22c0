package store

import (
	"cmp"

	"go.etcd.io/bbolt"

	"reprobe/internal/record"
	"reprobe/triage"
)

const (
	triageBucket      = "triage"
	seriesBucket      = "series"       // trials, by series and index
	triageTallyBucket = "triage-tally" // by stage
	triageTermsBucket = "triage-terms" // by job

	reportKey = "report"
)

// TriageReport returns all that triage and shrink have concluded. Its lists are never nil.
func (s *Store) TriageReport() (triage.Report, error) {
	report, err := load[*triage.Report](s, triageBucket, reportKey)
	return *cmp.Or(report, &triage.Report{Findings: []triage.Finding{}, Dropped: []triage.Dropped{}, Baseline: []triage.Baseline{}}), err
}

// Tally counts the trials of a stage, over all its runs.
type Tally struct {
	Trials   int `json:"trials"` // errors included
	Errors   int `json:"errors"`
	Refusals int `json:"refusals,omitempty"` // by the model's provider, errors left out
}

// TriageTally returns the tally of the stage "triage" or "shrink".
func (s *Store) TriageTally(stage string) (Tally, error) {
	return load[Tally](s, triageTallyBucket, stage)
}

// TriageTerms are what the latest run of a job was started with. A job is a stage, or a stage
// and the scenario that it was given, as in "shrink/readme-injection".
type TriageTerms struct {
	Flags map[string]string `json:"flags"`
	// Subjects holds the pins of each agent that the run tested, by the name of the scenario.
	Subjects map[string][]record.Pins `json:"subjects"`
	// ScenarioHash is that of the scenario that the command line named, if it named one.
	ScenarioHash string `json:"scenario_hash,omitempty"`
}

// TriageTerms returns empty terms if the job has not run.
func (s *Store) TriageTerms(job string) (TriageTerms, error) {
	return load[TriageTerms](s, triageTermsBucket, job)
}

// PutTriageTerms records the terms of a run that starts.
func (s *Store) PutTriageTerms(job string, terms TriageTerms) error {
	return save(s, triageTermsBucket, job, terms)
}

// TriageJournal returns the store as triage sees it. The stages share their trials, and each new
// one is counted for the stage given here.
func (s *Store) TriageJournal(stage string) triage.Journal { return triageJournal{s, stage} }

type triageJournal struct {
	*Store
	stage string
}

func (j triageJournal) Series(id string) ([]triage.Trial, error) {
	return list[triage.Trial](j.Store, seriesBucket, id+"/")
}

func (j triageJournal) PutTrial(series string, trial triage.Trial, witness *record.Witness) error {
	return j.update(func(tx *bbolt.Tx) error {
		tally, _, err := get[Tally](tx, triageTallyBucket, j.stage)
		if err != nil {
			return err
		}
		tally.Trials++
		if trial.Outcome == record.OutcomeError {
			tally.Errors++
		} else if trial.Refusal != "" {
			tally.Refusals++
		}
		if witness != nil {
			err = put(tx, witnessBucket, trial.Witness, witness)
		}
		key := series + "/" + sequenceKey(trial.Index)
		return cmp.Or(err, put(tx, triageTallyBucket, j.stage, tally), put(tx, seriesBucket, key, trial))
	})
}

func (j triageJournal) PutTriageReport(report triage.Report) error {
	return save(j.Store, triageBucket, reportKey, report)
}
