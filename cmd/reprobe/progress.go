package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/util/safetext"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
	worthSaying = 3 * time.Minute // of a command's likely length
)

// progress is one live line on a terminal, and a plain line now and then in a pipe. It is a session.Progress.
type progress struct {
	app *app

	mu     sync.Mutex
	goal   session.Goal // its errors and cost grow with each trial
	begun  time.Time
	trials int
	detail string
	stop   func()
}

// Start shows progress, counted from zero, until Stop.
func (p *progress) Start(goal session.Goal) {
	p.Stop()
	live, every := isTerminal(p.app.stderr), logEvery
	if live {
		every = redrawEvery
	}
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	p.mu.Lock()
	p.goal, p.begun, p.trials, p.detail = goal, time.Now(), 0, ""
	p.stop = func() { close(stopped); showing.Wait() }
	p.foretell(goal.Each)
	p.mu.Unlock()
	showing.Go(func() {
		for tick := time.Tick(every); ; {
			select {
			case <-stopped:
				p.app.write(p.app.stderr, "") // erases the live line
				return
			case now := <-tick:
				if live {
					p.app.showLive(p.line(now))
				} else {
					p.app.notef("%s", p.line(now))
				}
			}
		}
	})
}

// Stop may be called at any time.
func (p *progress) Stop() {
	p.mu.Lock()
	stop := p.stop
	p.stop = nil
	p.mu.Unlock()
	if stop != nil {
		stop()
	}
}

func (p *progress) Detail(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.detail = text
}

func (p *progress) Add(result record.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trials++; p.trials == 1 && p.goal.Each == 0 {
		p.foretell(result.Duration)
	}
	p.goal.CostUSD += result.CostUSD
	if result.Outcome == record.OutcomeError {
		p.goal.Errors++
	}
}

// foretell says what a long command will take, as soon as the time of one trial is known.
func (p *progress) foretell(each time.Duration) {
	left := max(p.goal.Trials-p.goal.Done, p.goal.About)
	total := each * time.Duration(left) / time.Duration(max(p.app.atOnce, 1))
	if !p.goal.Deadline.IsZero() {
		total = min(total, time.Until(p.goal.Deadline))
	}
	if total > worthSaying {
		p.app.notef("this will take about %.0f minutes: some %s of %s each, %d at once; Ctrl-C stops it",
			total.Minutes(), count(left, "trial"), each.Round(100*time.Millisecond), max(p.app.atOnce, 1))
	}
}

func (p *progress) line(now time.Time) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	done := p.goal.Done + p.trials
	parts := []string{count(done, "trial")}
	if p.goal.Trials > 0 {
		parts[0] = fmt.Sprintf("%d/%d trials", done, p.goal.Trials)
	}
	perSecond := float64(p.trials) / now.Sub(p.begun).Seconds()
	if perSecond >= 1 {
		parts = append(parts, fmt.Sprintf("%.1f/s", perSecond))
	} else {
		parts = append(parts, fmt.Sprintf("%.1f/min", 60*perSecond))
	}
	end := p.goal.Deadline
	if p.goal.Trials > 0 && p.trials > 0 {
		if last := now.Add(time.Duration(float64(p.goal.Trials-done) / perSecond * float64(time.Second))); end.IsZero() ||
			last.Before(end) {
			end = last
		}
	}
	if !end.IsZero() {
		parts = append(parts, max(end.Sub(now), 0).Round(time.Second).String()+" left")
	}
	if p.detail != "" {
		parts = append(parts, p.detail)
	}
	return strings.Join(append(parts, count(p.goal.Errors, "error"), fmt.Sprintf("$%.2f", p.goal.CostUSD)), ", ")
}

func (a *app) showLive(line string) {
	width, _, err := term.GetSize(int(a.stderr.Fd()))
	if err != nil || width < 2 {
		width = 80
	}
	a.screen.Lock()
	defer a.screen.Unlock()
	a.liveLine = safetext.Short(line, width-1) // a wrapped line could not be erased
	fmt.Fprint(a.stderr, eraseLine+a.liveLine)
}
