package sandbox

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"reprobe/internal/supervisor"
	"reprobe/internal/testutil/testbed"
	"reprobe/observe"
)

func TestThePoolGivesUpOnSandboxesThatBootDead(t *testing.T) {
	testbed.Require(t, "native")
	backend, err := NewNative(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	template, err := backend.Prepare(t.Context(), Spec{})
	if err != nil {
		t.Fatal(err)
	}
	limits := supervisor.Limits{Memory: 1 << 30, Disk: 1 << 20, Processes: 64, Timeout: time.Minute}
	pool := NewPool(template, supervisor.Boot{Limits: limits, StraceArgs: observe.StraceArgs()})
	defer pool.Close()

	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var started atomic.Int32
	connect := pool.connect
	pool.connect = func(life context.Context) (*supervisor.Client, error) {
		if started.Add(1) > 10 {
			cancel(errors.New("it keeps starting sandboxes"))
		}
		client, err := connect(life)
		if err == nil {
			client.Close()
		}
		return client, err
	}
	if _, err := pool.Take(ctx); !errors.Is(err, errBootsDead) {
		t.Fatalf("Take returned %v", err)
	}
}

func TestClosingThePoolDoesNotWaitForALostEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{progress: io.Discard}
		f.ctx, f.cancel = context.WithCancel(t.Context())
		lost := []*member{{down: errors.New("no answer"), since: time.Now()}}
		pool := NewPool(&Template{Start: func(ctx context.Context) (io.ReadWriteCloser, error) {
			return f.start(ctx, lost, containerPlan{})
		}}, supervisor.Boot{})

		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // the second Ctrl-C
		defer cancel()
		if _, err := pool.Take(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Take returned %v", err)
		}
		interrupted := time.Now()
		pool.Close()
		if waited := time.Since(interrupted); waited > 0 {
			t.Errorf("Close waited %s", waited)
		}
	})
}
