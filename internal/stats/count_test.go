package stats

import "testing"

func TestAgreeingRunsDoNotDecideALowThreshold(t *testing.T) {
	if !MayAgree(0, 0.3) || MayAgree(0, 0.1) || MayAgree(3, 0.3) {
		t.Error("want agreement only at the default threshold, and with no more trials asked for")
	}
}
