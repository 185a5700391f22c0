package dispatch

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStopStartsNoMoreAndWaitsForWhatIsInFlight(t *testing.T) {
	cause := errors.New("stop")
	for _, byContext := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			var finished atomic.Int32
			err := Times(ctx, 3, 100, func(i int) error {
				defer finished.Add(1)
				if i != 4 {
					time.Sleep(time.Minute)
					return nil
				}
				if time.Sleep(time.Second); byContext {
					cancel(cause)
					return nil
				}
				return cause
			})
			if !errors.Is(err, cause) || finished.Load() != 6 {
				t.Errorf("by the context: %t: %d finished, with %v", byContext, finished.Load(), err)
			}
		})
	}
}
