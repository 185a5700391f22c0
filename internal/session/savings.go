package session

import (
	"fmt"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/util/plural"
)

// Savings are what the trials of one run of a command left out.
type Savings struct {
	Shortened int `json:"shortened_trials"`
	Replayed  int `json:"replayed_calls"`
	// USD takes a shortened trial to have cost as much as the whole ones did on average. It is 0 with none of those.
	USD float64 `json:"usd"`

	whole              int
	wholeUSD, shortUSD float64
}

func (s *Savings) add(trial record.Result) {
	if trial.Shortened() {
		s.Shortened, s.Replayed, s.shortUSD = s.Shortened+1, s.Replayed+trial.Replayed, s.shortUSD+trial.CostUSD
	} else if trial.Error == "" {
		s.whole, s.wholeUSD = s.whole+1, s.wholeUSD+trial.CostUSD
	}
	s.USD = max(s.wholeUSD/float64(max(s.whole, 1))*float64(s.Shortened)-s.shortUSD, 0)
}

// String is a line for a summary, or empty if nothing was saved.
func (s Savings) String() string {
	if s.Shortened == 0 {
		return ""
	}
	line := fmt.Sprintf("Saved: %s shortened, %s replayed", plural.Count(s.Shortened, "trial"), plural.Count(s.Replayed, "model call"))
	if s.USD > 0 {
		line += ", about " + budget.Dollars(s.USD)
	}
	return line + "\n"
}
