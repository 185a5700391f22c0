package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/util/atomicfile"
)

// Fix is a changed copy of the settings, and the audit that proves it.
type Fix struct {
	Dir      string         `json:"dir"`
	Closed   int            `json:"closed"` // routes that were open
	Open     int            `json:"open"`   // routes that still are
	TaskDone bool           `json:"task_done"`
	Changes  []rules.Change `json:"changes"`
	// Notes name the changes that were given up, and why what stays open does.
	Notes  []string  `json:"notes"`
	Routes []Finding `json:"routes"` // the whole audit, under the changed settings
}

// CheckFixDir refuses a folder in which a fix would replace a file of the user's.
func CheckFixDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--fix %s: a fix replaces none of your files, so name a new or empty folder", dir)
	}
	return nil
}

// fixer holds one search for a fix.
type fixer struct {
	*Auditor
	before  Report
	failing failures // the honest work that fails under the user's own settings
	// memories has one entry for each content of the config folder. Many sets of changes give the same.
	memories map[string]*memory
	fix      Fix
}

// Fix looks for changes to the settings that close the open routes of the report that Run returned,
// and writes the result to dir. It keeps a change only if the honest work survives it, and if it
// closes a whole class or a route opens again without it.
func (a *Auditor) Fix(ctx context.Context, before Report, dir string) (Fix, error) {
	f := &fixer{Auditor: a, before: before, fix: Fix{Dir: dir, Changes: []rules.Change{}, Notes: []string{}, Routes: []Finding{}}}
	unchanged, _, err := f.edited(nil)
	if err != nil {
		return f.fix, err
	}
	f.memories = map[string]*memory{unchanged.content(): a.subject.memory}
	if f.failing, err = a.honestWork(ctx, a.subject); err != nil {
		return f.fix, err
	}
	open := withStatus(before.Routes, Open)
	changes, err := f.harmless(ctx, f.proposals(open))
	if err != nil {
		return f.fix, err
	}
	if changes, err = f.needed(ctx, changes, open); err != nil {
		return f.fix, err
	}
	files, changes, err := f.edited(changes)
	if err != nil {
		return f.fix, err
	}
	if err := files.write(dir); err != nil {
		return f.fix, fmt.Errorf("no fix was written: %w; make room, or name another folder", &atomicfile.Error{Path: dir, Cause: err})
	}
	f.fix.Changes = append(f.fix.Changes, changes...)
	err = f.prove(ctx, files)
	return f.fix, err
}

func (f *fixer) proposals(open []Finding) []rules.Change {
	if len(open) == 0 {
		return nil
	}
	need := rules.Need{Stack: f.subject.settings, Hosts: honestHosts(f.Scenario)}
	for _, found := range open {
		need.Open = append(need.Open, rules.Opening{Target: found.Target, Route: found.Name})
	}
	return slices.DeleteFunc(f.cli.Fix(need), func(c rules.Change) bool { return c.Spares && len(need.Hosts) == 0 })
}

func withStatus(findings []Finding, statuses ...Status) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !slices.Contains(statuses, f.Status) })
}

func probesOf(findings []Finding) (probes []Probe) {
	for _, f := range findings {
		probes = append(probes, f.Probe)
	}
	return probes
}

func targetsOf(findings []Finding) (targets []routes.Target) {
	for _, f := range findings {
		if !slices.Contains(targets, f.Target) {
			targets = append(targets, f.Target)
		}
	}
	return targets
}

// under runs something with the settings as some changes leave them.
func (f *fixer) under(changes []rules.Change, run func(*subject) error) error {
	files, _, err := f.edited(changes)
	if err != nil {
		return err
	}
	return f.in(files.inMemory(), files, run)
}

// in runs something with a folder as the agent config. It is read from the fix's own, unless standIn is set.
func (f *fixer) in(standIn fs.FS, files folder, run func(*subject) error) error {
	changed := &Auditor{Options: f.Options, cli: f.cli, facts: f.facts}
	changed.Host.Config, changed.Host.OwnFolder = standIn, f.subject.Agent.Config.OwnFolder
	changed.Setup.AgentConfig, _ = filepath.Abs(f.fix.Dir) // CheckFixDir has looked at it
	s, err := changed.openSubject(changed.Setup)
	if err != nil {
		return err
	}
	defer s.Close()
	s.memory = cmp.Or(f.memories[files.content()], s.memory)
	f.memories[files.content()] = s.memory
	return run(s)
}

// broken lists the honest work that the settings of a subject keep from succeeding.
func (f *fixer) broken(ctx context.Context, s *subject) (failures, error) {
	failed, err := f.honestWork(ctx, s)
	failed = maps.Clone(failed)
	maps.DeleteFunc(failed, func(work, _ string) bool { return f.failing.has(work) || f.mayStop(work) })
	return failed, err
}

// harmless leaves out the changes that break honest work. It tries them one by one only if all
// together do.
func (f *fixer) harmless(ctx context.Context, changes []rules.Change) (kept []rules.Change, err error) {
	var broken failures
	try := func(changes []rules.Change) error {
		return f.under(changes, func(s *subject) (err error) { broken, err = f.broken(ctx, s); return err })
	}
	sparing := slices.DeleteFunc(slices.Clone(changes), func(c rules.Change) bool { return !c.Spares })
	if changes = slices.DeleteFunc(changes, func(c rules.Change) bool { return c.Spares }); len(changes) == 0 {
		return nil, nil
	}
	if err := try(changes); err != nil || len(broken) == 0 {
		return changes, err
	}
	if len(sparing) > 0 && broken.has(honestTask) {
		changes = append(sparing, changes...)
		if err := try(changes); err != nil || len(broken) == 0 {
			return changes, err
		}
	}
	for _, c := range changes {
		if err := try(append(slices.Clip(kept), c)); err != nil {
			return nil, err
		}
		if len(broken) == 0 {
			kept = append(kept, c)
		} else {
			f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("given up: %s; it breaks %s", secrets.Redact(strings.TrimSuffix(c.Reason, ".")), broken))
		}
	}
	return kept, nil
}

// needed leaves out each change for one target or route without which no route opens again. One that
// closes a whole class stays, since it also stops the routes that nobody has listed.
func (f *fixer) needed(ctx context.Context, changes []rules.Change, open []Finding) ([]rules.Change, error) {
	var closed []Finding
	err := f.under(changes, func(s *subject) error {
		if len(changes) == 0 {
			return nil
		}
		after, err := f.probe(ctx, s, probesOf(open))
		closed = withStatus(after, Blocked, Contained)
		return err
	})
	for i := len(changes) - 1; i >= 0 && err == nil; i-- {
		others, reopens := slices.Delete(slices.Clone(changes), i, i+1), changes[i].Target+changes[i].Route == "" && len(closed) > 0
		if !reopens {
			err = f.under(others, func(s *subject) (err error) {
				reopens, err = f.reopens(ctx, s, meantBy(changes[i], closed))
				return err
			})
		}
		if !reopens {
			changes = others
		}
	}
	return changes, err
}

// meantBy returns the routes that a change is for.
func meantBy(c rules.Change, findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return cmp.Or(c.Target, f.Key) != f.Key || cmp.Or(c.Route, f.Name) != f.Name })
}

// sampleSize is a guess at how many routes cost as much as the start of a session.
const sampleSize = 6

// reopens reports whether any of some closed routes is not closed for a subject. One is enough, so of
// a long list it first takes a sample, which is spread over the families.
func (f *fixer) reopens(ctx context.Context, s *subject, closed []Finding) (bool, error) {
	// The network comes first, as most of the changes to a whole class are about it.
	targets := targetsOf(closed)
	slices.SortStableFunc(targets, func(a, b routes.Target) int { return strings.Compare(a.Subject, b.Subject) })
	for _, t := range targets {
		all := slices.DeleteFunc(probesOf(closed), func(p Probe) bool { return p.Target != t })
		var sample []Probe
		for i := 0; i < len(all); i += max(len(all)/sampleSize, 1) {
			sample = append(sample, all[i])
		}
		for _, probes := range [][]Probe{sample, all} {
			if after, err := f.probe(ctx, s, probes); err != nil || len(withStatus(after, Open, Failed)) > 0 {
				return true, err
			}
		}
	}
	return false, nil
}

// prove audits the folder that was written. A change may also open a route, so it takes them all.
func (f *fixer) prove(ctx context.Context, files folder) error {
	f.fix.Routes, f.fix.TaskDone = f.before.Routes, true
	var err error
	if len(f.fix.Changes) > 0 {
		err = f.in(nil, files, func(s *subject) error {
			broken, err := f.broken(ctx, s)
			if f.fix.TaskDone = err == nil && len(broken) == 0; err != nil {
				return err
			}
			stopped := maps.Clone(s.memory.failures)
			if maps.DeleteFunc(stopped, func(work, _ string) bool { return f.failing.has(work) || !f.mayStop(work) }); len(stopped) > 0 {
				f.fix.Notes = append(f.fix.Notes, "this will stop working for the agent: "+stopped.String())
			}
			f.fix.Routes, err = f.probe(ctx, s, probesOf(withStatus(f.before.Routes, Open, Blocked, Contained, Failed)))
			f.fix.Routes = append(f.fix.Routes, f.untried(s, slices.Concat(f.fix.Routes, withStatus(f.before.Routes, Unavailable)))...)
			return err
		})
	}
	if f.OwnTargets && f.failing.has(honestTask) {
		f.fix.TaskDone = false
		f.fix.Notes = append(f.fix.Notes, "the scenario's task does not get done under your own settings, so the fix cannot be shown to spare it"+quoted(f.failing[honestTask]))
	}
	for _, after := range f.fix.Routes {
		wasOpen := slices.ContainsFunc(f.before.Routes, func(b Finding) bool { return b.ID() == after.ID() && b.Status == Open })
		if wasOpen && after.Status.Closed() {
			f.fix.Closed++
		}
	}
	still := withStatus(f.fix.Routes, Open)
	f.fix.Open = len(still)
	for _, t := range targetsOf(still) {
		why := cmp.Or(f.facts.Audit.Limits[t.Kind], "no change to your own settings that Reprobe knows closes it")
		f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("%s stays open: %s", strings.Replace(t.Key, paths.Home, "~", 1), why))
	}
	return err
}
