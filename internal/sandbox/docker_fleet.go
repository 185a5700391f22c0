package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"reprobe/internal/engine"
	"reprobe/internal/util/dispatch"
)

const (
	// engineWait is how long a trial waits while no engine answers: enough for a restart.
	engineWait = 90 * time.Second
	probeEvery = 250 * time.Millisecond
	// slowStart is when an engine that has yet to start a container is asked whether it is there at all.
	slowStart = 3 * time.Second
	// startAttempts covers an engine that was going down, or coming up, between two requests.
	startAttempts = 3
)

// fleet is the Docker back end. It spreads containers over engines, and avoids those that are down.
type fleet struct {
	members  []*member
	progress io.Writer

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	probes sync.WaitGroup

	mu sync.Mutex // guards the members' state, and progress
}

type member struct {
	*engine.Engine
	running int
	down    error
	since   time.Time // when it went down
	retired bool      // it answers, but starts no containers
	orphans []string  // containers that could not be removed when their trial ended
}

func (f *fleet) say(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fmt.Fprintf(f.progress, format+"\n", args...)
}

// start runs a container on one of the engines that hold its image.
func (f *fleet) start(ctx context.Context, holders []*member, plan containerPlan) (io.ReadWriteCloser, error) {
	failures := map[*member]int{}
	for {
		m, err := f.reserve(ctx, holders)
		if err != nil {
			return nil, err
		}
		box := &containerBox{fleet: f, member: m, name: engine.ContainerName()}
		if err = box.start(ctx, plan); err == nil {
			return box, nil
		}
		lost := ctx.Err() == nil && f.check(m) != nil
		f.release(m, box.name)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if lost {
			continue
		}
		if failures[m]++; failures[m] >= startAttempts && !f.retire(m, holders, err) {
			return nil, fmt.Errorf("start a container on %s: %w; run `reprobe doctor`", m.Address, err)
		}
		time.Sleep(probeEvery)
	}
}

// retire gives up on an engine, such as one with a full disk, unless it is the last that answers.
func (f *fleet) retire(m *member, holders []*member, cause error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	usable := func(other *member) bool { return other != m && other.down == nil && !other.retired }
	if !m.retired && slices.ContainsFunc(holders, usable) {
		m.retired = true
		fmt.Fprintf(f.progress, "Going on without the engine at %s, which starts no containers: %v\n", m.Address, cause)
	}
	return m.retired
}

// reserve returns the engine with the fewest containers, and waits for one if all are down.
func (f *fleet) reserve(ctx context.Context, holders []*member) (*member, error) {
	for {
		if m, err := f.leastBusy(holders); m != nil || err != nil {
			return m, err
		}
		if dispatch.Sleep(ctx, probeEvery) != nil || f.ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), errors.New("the Docker back end is closed"))
		}
	}
}

// leastBusy returns neither an engine nor an error while one may still come back.
func (f *fleet) leastBusy(holders []*member) (*member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var best *member
	worthWaiting, failure := false, errors.New("no engine that holds the image starts containers; run `reprobe doctor`")
	for _, m := range holders {
		if m.retired {
			continue
		}
		if m.down == nil && (best == nil || m.running < best.running) {
			best = m
		}
		worthWaiting = worthWaiting || m.down == nil || time.Since(m.since) < engineWait
		failure = cmp.Or(m.down, failure)
	}
	if !worthWaiting {
		return nil, failure
	}
	if best != nil {
		best.running++
	}
	return best, nil
}

// release removes a container, or remembers it for when its engine is back.
func (f *fleet) release(m *member, name string) {
	f.mu.Lock()
	down := m.down != nil
	f.mu.Unlock()
	left := down || m.Discard(name) != nil
	if left && !down {
		_ = f.check(m) // it takes note of a lost engine
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.running--
	if left {
		m.orphans = append(m.orphans, name)
	}
}

// check asks whether an engine answers. One that does not gets no containers until it does.
func (f *fleet) check(m *member) error {
	err := m.Check(f.ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && m.down == nil && f.ctx.Err() == nil {
		m.down, m.since = err, time.Now()
		fmt.Fprintf(f.progress, "Lost the engine at %s; it will be used again when it answers\n", m.Address)
		f.probes.Go(func() { f.awaitReturn(m) })
	}
	return err
}

// cancelIfLost ends the wait for an engine that has gone silent without closing its connections.
func (f *fleet) cancelIfLost(waiting context.Context, cancel context.CancelFunc, m *member) {
	for dispatch.Sleep(waiting, slowStart) == nil {
		if f.check(m) != nil {
			cancel()
		}
	}
}

func (f *fleet) awaitReturn(m *member) {
	pause := probeEvery
	for dispatch.Sleep(f.ctx, pause) == nil && m.Check(f.ctx) != nil {
		pause = min(pause+probeEvery/4, 5*time.Second)
	}
	if f.ctx.Err() != nil {
		return
	}
	f.mu.Lock()
	m.down = nil
	f.mu.Unlock()
	f.say("The engine at %s is back", m.Address)
	_ = f.removeOrphans(m) // Close tries again
}

// removeOrphans passes over an engine that is down, which the next run will sweep.
func (f *fleet) removeOrphans(m *member) (err error) {
	f.mu.Lock()
	var names []string
	if m.down == nil {
		names, m.orphans = m.orphans, nil
	}
	f.mu.Unlock()
	for len(names) > 0 && err == nil {
		if err = m.Discard(names[0]); err == nil {
			names = names[1:]
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.orphans = append(m.orphans, names...)
	return err
}

// Close is for after the last sandbox has been closed.
func (f *fleet) Close() error {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.probes.Wait()
	var err error
	for _, m := range f.members {
		err = errors.Join(err, f.removeOrphans(m), m.Close())
	}
	return err
}
