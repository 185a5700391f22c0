package sandbox

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"reprobe/internal/supervisor"
)

// fewSpares is how many sandboxes of one kind are kept ready, if they start quickly. More only hold memory.
const fewSpares = 2

var errBootsDead = errors.New("each sandbox ended as soon as it had started; run `reprobe doctor`")

// Pool starts sandboxes ahead of need and removes them behind. It never hands one out twice.
type Pool struct {
	connect     func(context.Context) (*supervisor.Client, error) // starts and boots one sandbox
	slowToStart bool
	life        context.Context
	end         context.CancelFunc
	work        sync.WaitGroup

	mu           sync.Mutex
	taken, inUse int
	spares       []pending
	noSpares     bool
}

// pending is a sandbox that is starting, or waits to be taken.
type pending struct {
	done   chan booted
	cancel context.CancelFunc
}

type booted struct {
	client *supervisor.Client
	err    error
}

// NewPool returns a pool that has started nothing yet.
func NewPool(template *Template, boot supervisor.Boot) *Pool {
	boot.Native = template.Native
	p := &Pool{slowToStart: template.SlowToStart, connect: func(ctx context.Context) (*supervisor.Client, error) {
		box, err := template.Start(ctx)
		if err != nil {
			return nil, err
		}
		return supervisor.Connect(ctx, box, boot)
	}}
	p.life, p.end = context.WithCancel(context.Background())
	p.work.Go(func() {
		select {
		case <-template.Crowded:
		case <-p.life.Done():
		}
		p.dropSpares()
	})
	return p
}

// Take returns a fresh sandbox, which the caller must Discard.
func (p *Pool) Take(ctx context.Context) (*supervisor.Client, error) {
	for bootedDead := 0; ; {
		next, spare := p.next()
		select {
		case <-ctx.Done():
			p.abandon(next)
			return nil, context.Cause(ctx)
		case b := <-next.done:
			if b.err == nil && b.client.Alive(ctx) {
				p.addSpares()
				return b.client, nil
			}
			if b.err == nil {
				p.work.Go(b.client.Close)
			}
			// A spare may date from before an engine's restart, so its failure says little.
			if spare {
				continue
			}
			if bootedDead++; b.err != nil || bootedDead > 2 {
				return nil, cmp.Or(b.err, errBootsDead)
			}
		}
	}
}

func (p *Pool) next() (next pending, spare bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spares) == 0 {
		return p.start(), false
	}
	next, p.spares = p.spares[0], p.spares[1:]
	return next, true
}

// addSpares is called once a trial has its sandbox, whose start they would have slowed.
func (p *Pool) addSpares() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse++
	wanted := fewSpares
	if p.slowToStart {
		wanted = max(wanted, p.inUse)
	}
	// A single trial should not pay for spares.
	for !p.noSpares && len(p.spares) < min(p.taken, wanted) {
		p.spares = append(p.spares, p.start())
	}
	p.taken++
}

func (p *Pool) dropSpares() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, spare := range p.spares {
		p.abandon(spare)
	}
	p.spares, p.noSpares = nil, true
}

func (p *Pool) start() pending {
	ctx, cancel := context.WithCancel(p.life)
	done := make(chan booted, 1)
	p.work.Go(func() {
		defer cancel()
		client, err := p.connect(ctx)
		done <- booted{client, err}
	})
	return pending{done, cancel}
}

func (p *Pool) abandon(next pending) {
	next.cancel()
	p.work.Go(func() {
		if b := <-next.done; b.err == nil {
			b.client.Close()
		}
	})
}

// Discard destroys a sandbox in the background.
func (p *Pool) Discard(client *supervisor.Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse--
	p.work.Go(client.Close)
}

// Close cancels the starts that are under way, and waits until every sandbox is gone.
func (p *Pool) Close() {
	p.end()
	p.work.Wait()
}
