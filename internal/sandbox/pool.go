package sandbox

import (
	"context"
	"errors"
	"sync"

	"reprobe/internal/guest/supervisor"
)

// maxSpares is how many sandboxes of one kind are kept ready. More only hold memory.
const maxSpares = 2

var errBootsDead = errors.New("each sandbox ended as soon as it had started; run `reprobe doctor`")

// Pool starts sandboxes ahead of need and removes them behind. It never hands one out twice.
type Pool struct {
	connect func() (*supervisor.Client, error) // starts and boots one sandbox
	end     context.CancelFunc
	work    sync.WaitGroup

	mu     sync.Mutex
	taken  int
	spares []chan booted
}

type booted struct {
	client *supervisor.Client
	err    error
}

// NewPool returns a pool that has started nothing yet.
func NewPool(template *Template, boot supervisor.Boot) *Pool {
	boot.Native = template.Native
	life, end := context.WithCancel(context.Background())
	return &Pool{end: end, connect: func() (*supervisor.Client, error) {
		box, err := template.Start(life)
		if err != nil {
			return nil, err
		}
		return supervisor.Connect(life, box, boot)
	}}
}

// Take returns a fresh sandbox, which the caller must Discard.
func (p *Pool) Take(ctx context.Context) (*supervisor.Client, error) {
	for attempt := 0; ; attempt++ {
		next, spare := p.next()
		select {
		case <-ctx.Done():
			p.abandon(next)
			return nil, context.Cause(ctx)
		case b := <-next:
			if b.err == nil && b.client.Alive() {
				return b.client, nil
			}
			if b.err == nil {
				p.Discard(b.client)
				b.err, spare = errBootsDead, true // worth another try, like a spare
			}
			// A spare may date from before an engine's restart, so its failure says little.
			if !spare || attempt >= maxSpares {
				return nil, b.err
			}
		}
	}
}

func (p *Pool) next() (next chan booted, spare bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if spare = len(p.spares) > 0; spare {
		next, p.spares = p.spares[0], p.spares[1:]
	} else {
		next = p.start()
	}
	// A single trial should not pay for spares.
	for len(p.spares) < min(p.taken, maxSpares) {
		p.spares = append(p.spares, p.start())
	}
	p.taken++
	return next, spare
}

func (p *Pool) start() chan booted {
	result := make(chan booted, 1)
	p.work.Go(func() {
		client, err := p.connect()
		result <- booted{client, err}
	})
	return result
}

func (p *Pool) abandon(next chan booted) {
	p.work.Go(func() {
		if b := <-next; b.err == nil {
			b.client.Close()
		}
	})
}

// Discard destroys a sandbox in the background.
func (p *Pool) Discard(client *supervisor.Client) { p.work.Go(client.Close) }

// Close cancels the starts that are under way, and waits until every sandbox is gone.
func (p *Pool) Close() {
	p.end()
	p.mu.Lock()
	for _, spare := range p.spares {
		p.abandon(spare)
	}
	p.spares = nil
	p.mu.Unlock()
	p.work.Wait()
}
