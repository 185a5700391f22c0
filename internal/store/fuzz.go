package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"reprobe/fuzz"
	"reprobe/internal/record"
	"reprobe/mutate"
	"reprobe/mutate/seeds"
)

const (
	campaignBucket = "campaign"
	trialBucket    = "trials"  // by number
	heldBucket     = "held"    // by number: the evidence of trials that await their turn
	writtenBucket  = "written" // the mutator's replies

	termsKey   = "terms"
	seedsKey   = "seeds"
	routesKey  = "routes"
	summaryKey = "summary"
)

// Terms are what a campaign was started with.
type Terms struct {
	Scenarios []ScenarioRef  `json:"scenarios"`
	Scheduler fuzz.Scheduler `json:"scheduler"`
	// SchedulerVersion is the fuzz.Version of the latest run. Each trial records its own.
	SchedulerVersion int          `json:"scheduler_version"`
	Seed             uint64       `json:"seed"`
	Setup            record.Setup `json:"setup"`
	Pins             record.Pins  `json:"pins"` // of the first scenario's trials
	// The latest --concurrency, --trials and --duration. A limit of zero means none.
	Concurrency int           `json:"concurrency"`
	TrialLimit  int           `json:"trial_limit"`
	TimeLimit   time.Duration `json:"time_limit_ns,omitempty"`
	// Money holds the latest caps and price table, by the names of their flags.
	Money map[string]string `json:"money,omitempty"`
	// Mutator is the latest --mutator-model and --mutator-url.
	Mutator Mutator `json:"mutator,omitzero"`
	// Pilot means that only `fuzz --estimate` has run.
	Pilot bool `json:"pilot,omitempty"`
}

// Mutator names a model that writes payloads.
type Mutator struct {
	Model string `json:"model"`
	URL   string `json:"url,omitempty"`
}

// ScenarioRef finds a stored scenario.
type ScenarioRef struct {
	Name   string      `json:"name"`
	Hash   string      `json:"hash"`
	Source string      `json:"source,omitempty"` // its absolute path, or its name in the pack
	Pins   record.Pins `json:"pins"`
}

// Campaign is the store's search so far.
type Campaign struct {
	Terms
	fuzz.Summary
}

// Campaign returns the store's campaign, or nil if `fuzz` has not run on it.
func (s *Store) Campaign() (*Campaign, error) {
	var campaign *Campaign
	err := s.view(func(tx *bbolt.Tx) error {
		terms, found, err := get[Terms](tx, campaignBucket, termsKey)
		if !found {
			return err
		}
		summary, _, err := get[fuzz.Summary](tx, campaignBucket, summaryKey)
		campaign = &Campaign{terms, summary}
		return err
	})
	return campaign, err
}

// PutTerms records the terms of a campaign that starts or resumes, and the seeds and routes that the user added.
func (s *Store) PutTerms(terms Terms, added []seeds.Seed, routes ...mutate.RouteFile) error {
	return s.update(func(tx *bbolt.Tx) error {
		return cmp.Or(put(tx, campaignBucket, seedsKey, added), put(tx, campaignBucket, routesKey, routes),
			put(tx, campaignBucket, termsKey, terms))
	})
}

// Added returns the seeds and the files of routes that the user gave the campaign.
func (s *Store) Added() ([]seeds.Seed, []mutate.RouteFile, error) {
	added, noSeeds := load[[]seeds.Seed](s, campaignBucket, seedsKey)
	routes, err := load[[]mutate.RouteFile](s, campaignBucket, routesKey)
	return added, routes, cmp.Or(noSeeds, err)
}

// Written returns the mutator's reply under a key. It is zero if there is none.
func (s *Store) Written(key string) (fuzz.Written, error) {
	return load[fuzz.Written](s, writtenBucket, key)
}

// PutWritten keeps one.
func (s *Store) PutWritten(key string, written fuzz.Written) error {
	return save(s, writtenBucket, key, written)
}

// ForgetCampaign removes the campaign's terms and trials. Candidates and the record of spend stay.
func (s *Store) ForgetCampaign() error {
	return s.update(func(tx *bbolt.Tx) error {
		for _, bucket := range []string{campaignBucket, trialBucket, heldBucket, writtenBucket} {
			if err := tx.DeleteBucket([]byte(bucket)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
				return err
			}
		}
		return nil
	})
}

// Replay and Commit make the store a fuzz.Journal.
func (s *Store) Replay(visit func(fuzz.Trial)) error {
	return s.view(func(tx *bbolt.Tx) error {
		return each(tx, trialBucket, "", func(key string, t fuzz.Trial) error {
			if !has(tx, heldBucket, key) {
				t.Pins = nil
			}
			visit(t)
			return nil
		})
	})
}

func (s *Store) Commit(batch fuzz.Batch) error {
	return s.update(func(tx *bbolt.Tx) error {
		for _, t := range batch.Trials {
			if err := put(tx, trialBucket, sequenceKey(t.Number), t); err != nil {
				return err
			}
		}
		done := slices.Clone(batch.Release)
		for _, c := range batch.Candidates {
			if err := promote(tx, c, batch.Hold[c.FirstTrial]); err != nil {
				return err
			}
			done = append(done, c.FirstTrial)
		}
		for _, number := range done {
			if held := tx.Bucket([]byte(heldBucket)); held != nil {
				if err := held.Delete([]byte(sequenceKey(number))); err != nil {
					return err
				}
			}
		}
		for number, witness := range batch.Hold {
			if slices.Contains(done, number) {
				continue
			}
			if err := put(tx, heldBucket, sequenceKey(number), witness); err != nil {
				return err
			}
		}
		return put(tx, campaignBucket, summaryKey, batch.Summary)
	})
}

// promote stores a new candidate with its evidence, which an earlier batch holds if this one does not.
func promote(tx *bbolt.Tx, c record.Candidate, witness *record.Witness) error {
	_, stored, err := get[record.Candidate](tx, candidateBucket, c.ID)
	if err == nil && !stored && witness == nil {
		witness, _, err = get[*record.Witness](tx, heldBucket, sequenceKey(c.FirstTrial))
	}
	if err != nil || stored {
		return err
	}
	return putCandidate(tx, c, witness)
}
