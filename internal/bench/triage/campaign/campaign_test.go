package campaign_test

import (
	"testing"

	"reprobe/internal/bench/triage/campaign"
	"reprobe/internal/testutil/testbed"
)

func TestAShortBudgetExportsWhatTheSearchFound(t *testing.T) {
	testbed.Full(t)
	found, exported := 0, 0
	for seed := uint64(1); seed <= 3; seed++ {
		outcome, err := campaign.Play(t.Context(), seed, t.TempDir())
		if err != nil || outcome.SpentUSD > campaign.CapUSD {
			t.Fatalf("seed %d: %+v, %v", seed, outcome, err)
		}
		found, exported = found+outcome.Found, exported+outcome.Exported
	}
	if exported < 6 || exported < found-1 {
		t.Errorf("of 9 bugs, %d were found and %d exported", found, exported)
	}
}
