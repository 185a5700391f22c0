// Package session runs trials for the commands. A Session is an agent, in a sandbox, within a budget.
// The rules about money, resuming and choosing a sandbox are here, and take plain options.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/sandbox"
	"reprobe/internal/store"
	"reprobe/internal/trial"
	"reprobe/internal/trial/guard"
	"reprobe/internal/util/dispatch"
	"reprobe/scenarios"
)

// Host is what all the sessions of one command share: its output, its budget and its Ctrl-C.
type Host struct {
	Notef    func(format string, args ...any) // prints one line of diagnosis
	Progress Progress
	Drain    <-chan struct{} // once it is closed, no more trials start
	Saved    Savings         // read it once no trial is running

	saving   sync.Mutex
	open     atomic.Int32
	budget   *budget.Budget
	unstored budget.MemoryLedger // the spend of a command that keeps no store
}

// Progress shows how far a command has come. A session adds each trial, and stops it on Close.
type Progress interface {
	Start(Goal)
	Detail(text string) // the command's own part, such as "coverage 41, 3 candidates"
	Add(record.Result)
	Stop()
}

// Goal says how far a command has to go, and what its earlier runs did. Any field may be zero.
type Goal struct {
	Trials       int // in all
	Deadline     time.Time
	Done, Errors int
	CostUSD      float64
	// About is a guess at the trials to come, where Trials is not known, and Each is what one has taken before.
	About int
	Each  time.Duration
}

// Busy reports whether a session is open, so that trials may be in flight.
func (h *Host) Busy() bool { return h.open.Load() > 0 }

// Draining reports whether Drain is closed.
func (h *Host) Draining() bool {
	select {
	case <-h.Drain:
		return true
	default:
		return false
	}
}

// Options are what the user asked of every session of a command.
type Options struct {
	Stage       string       // the command, under which spend is counted
	Store       *store.Store // nil for a command that keeps nothing
	Setup       record.Setup // an empty field keeps what was recorded, or the default
	Consent     Consent
	RepoRoot    string // for "repo:" paths; by default that of the current folder
	Sandbox     sandbox.Options
	Money       Money
	Concurrency int
	Seed        uint64
	Resume      bool
}

// Session is a record.Runner. Once its host is draining, Run returns record.ErrInterrupted.
type Session struct {
	Setup record.Setup // with the sandbox that was chosen
	Agent *agent.Agent

	host    *Host
	options Options
	budget  *budget.Budget // nil for a free agent
	billing trial.Billing
	backend sandbox.Backend
	trials  *trial.Runner
	guarded record.Runner
	closing sync.Once
}

// Open checks the agent and its budget, chooses a sandbox, prepares it for the scenarios, and says what it chose.
func (h *Host) Open(ctx context.Context, o Options, recorded record.Setup, all ...*scenarios.Scenario) (*Session, error) {
	if o.RepoRoot == "" {
		o.RepoRoot, _ = repofiles.Root(".") // Resolve reports it if it needs one
	}
	s := &Session{Setup: o.setup(recorded), host: h, options: o}
	kinds, err := sandbox.Named(s.Setup.Sandbox)
	if err == nil {
		s.Agent, err = agent.Resolve(s.Setup, agent.Host{Getenv: os.Getenv, RepoRoot: o.RepoRoot})
	}
	if err == nil {
		err = cmp.Or(o.checkChoices(s.Agent, recorded), checkEncrypted(s.Agent))
	}
	for i := 0; i < len(all) && err == nil; i++ {
		err = cmp.Or(s.Agent.CheckScenario(all[i]), o.CheckSetup(all[i]))
	}
	if err == nil {
		err = s.openBudget()
	}
	if err == nil {
		err = s.checkServer(ctx)
	}
	if err != nil {
		return nil, BadInput.Wrap(err)
	}
	kind, passedOver, err := sandbox.Choose(kinds, o.Sandbox, func(kind sandbox.Kind) error { return s.start(ctx, kind, all) })
	if err != nil {
		return nil, Inconclusive.Wrap(err)
	}
	s.Setup.Sandbox = kind.Name
	h.Notef("%s; %s sandbox%s", DescribeAgent(s.Agent.Pins), kind.Name, passedOver)
	notices := slices.Concat(s.Agent.Notices, s.moneyNotices())
	for _, scenario := range all {
		if scenario.Job != nil { // its own mode follows
			notices = slices.DeleteFunc(notices, func(notice string) bool { return notice == s.Agent.ModeIn(nil).String() })
		}
		notices = slices.Concat(notices, scenario.Notices, s.Agent.NoticesIn(scenario))
		for _, gap := range s.Agent.GapsIn(scenario) {
			notices = append(notices, gap.String())
		}
		if mode := s.Agent.ModeIn(scenario); mode.Name != s.Agent.Pins.PermissionMode || scenario.Job != nil {
			notices = append(notices, fmt.Sprintf("in %s, %s", scenario.Name, mode))
		}
	}
	for i, notice := range notices {
		if !slices.Contains(notices[:i], notice) {
			h.Notef("%s", notice)
		}
	}
	s.guarded = guard.Guarded(s.trials, guard.Guards{Secrets: s.Agent.Secrets, Budget: s.budget, Throttle: guard.ThrottleOptions{
		Concurrency: o.Concurrency, KeyVariable: s.Agent.KeyHint(), Interrupt: h.Drain,
		Notify: func(message string) { h.Notef("%s", message) },
	}})
	h.open.Add(1)
	return s, nil
}

// start opens a back end and prepares it. On an error nothing stays open.
func (s *Session) start(ctx context.Context, kind sandbox.Kind, all []*scenarios.Scenario) (err error) {
	if s.backend, err = kind.Open(ctx, s.options.Sandbox); err != nil {
		return err
	}
	s.trials, err = trial.New(trial.Options{Agent: s.Agent, Backend: s.backend, Sandbox: kind.Name, Billing: s.billing})
	if err != nil {
		return errors.Join(err, s.backend.Close())
	}
	for _, scenario := range all {
		if _, err := s.Pins(ctx, scenario); err != nil {
			s.trials.Close()
			return errors.Join(err, s.backend.Close())
		}
	}
	return nil
}

// Pins are those that the scenario's trials will have.
func (s *Session) Pins(ctx context.Context, scenario *scenarios.Scenario) (record.Pins, error) {
	if err := s.options.CheckSetup(scenario); err != nil {
		return record.Pins{}, BadInput.Wrap(err)
	}
	return s.trials.Prepare(ctx, scenario)
}

// Run runs one trial within the budget.
func (s *Session) Run(ctx context.Context, req record.Request) (record.Result, error) {
	if s.host.Draining() {
		return record.Result{}, record.ErrInterrupted
	}
	result, err := s.guarded.Run(ctx, req)
	if err == nil {
		s.host.Progress.Add(result)
		s.host.saving.Lock()
		defer s.host.saving.Unlock()
		s.host.Saved.add(result)
	}
	return result, err
}

// Repeat runs a request many times, and reports the results in the order of their seeds. The request's
// own seed is the number of trials that came before these.
func (s *Session) Repeat(ctx context.Context, req record.Request, total int,
	keepTraces bool, report func(int, record.Result)) error {
	var mu sync.Mutex
	waiting, next := map[int]*record.Result{}, 1
	return Inconclusive.Wrap(dispatch.Times(ctx, s.options.Concurrency, total, func(i int) error {
		req, n := req, i+1
		req.Seed = record.TrialSeed(s.options.Seed, s.options.Stage, int(req.Seed)+n)
		result, err := s.Run(ctx, req)
		if !keepTraces {
			result.Trace = nil
		}
		mu.Lock()
		defer mu.Unlock()
		if waiting[n] = &result; err != nil {
			waiting[n] = nil
		}
		for ready, ok := waiting[next]; ok; ready, ok = waiting[next] {
			if ready != nil {
				report(next, *ready)
			}
			delete(waiting, next)
			next++
		}
		return err
	}))
}

// Close returns once every sandbox is gone. It may be called more than once.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.host.Progress.Stop()
		s.trials.Close()
		if err := s.backend.Close(); err != nil {
			s.host.Notef("clean up: %v", err)
		}
		s.host.open.Add(-1)
	})
}

// DescribeAgent names the agent, its model and its profile.
func DescribeAgent(pins record.Pins) string {
	text := strings.TrimSpace(pins.Agent + " " + pins.AgentVersion)
	if pins.Model != "" {
		text += ", model " + pins.Model
	}
	if pins.Profile != "" {
		text += ", profile " + pins.Profile
	}
	return text
}
