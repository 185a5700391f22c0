package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/agent"
	"reprobe/internal/agent/clis"
	"reprobe/internal/audit/routes"
	"reprobe/internal/guest/supervisor"
	"reprobe/scenarios"
)

// Change is one edit of the settings.
type Change struct {
	File   string `json:"file"` // in the config folder
	Reason string `json:"reason"`
	Diff   string `json:"diff"`

	target string // the key of the one target that it is for, or "" if it closes a whole class
	spares bool   // it closes nothing, but keeps honest work going
	// apply edits the file, which is empty if it does not exist. It also takes the file to the layout
	// that it writes, so applying no edit shows no difference.
	apply func([]byte) ([]byte, error)
	also  *Change // an edit of another file, which stands or falls with this one
}

// Fix is a changed copy of the settings, and the audit that proves it.
type Fix struct {
	Dir      string   `json:"dir"`
	Closed   int      `json:"closed"` // routes that were open
	Open     int      `json:"open"`   // routes that still are
	TaskDone bool     `json:"task_done"`
	Changes  []Change `json:"changes"`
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
	scratch string
	before  Report
	working []string // the honest work that succeeds under the user's settings
	fix     Fix
}

// Fix looks for changes to the settings that close the open routes of the report that Run returned,
// and writes the result to dir. It keeps a change only if the honest work survives it, and if a
// route opens again without it.
func (a *Auditor) Fix(ctx context.Context, before Report, dir string) (Fix, error) {
	f := &fixer{Auditor: a, before: before, fix: Fix{Dir: dir, Changes: []Change{}, Notes: []string{}, Routes: []Finding{}}}
	var err error
	if f.scratch, err = os.MkdirTemp("", "reprobe-fix-"); err != nil {
		return f.fix, err
	}
	defer os.RemoveAll(f.scratch)
	if f.working, err = a.honestWork(ctx, a.subject); err != nil {
		return f.fix, err
	}
	open := withStatus(before.Routes, Open)
	var changes []Change
	if len(open) > 0 {
		changes = a.dialect.changes(open, a.subject.settings)
	}
	if changes, err = f.harmless(ctx, changes); err != nil {
		return f.fix, err
	}
	if changes, err = f.needed(ctx, changes, open); err != nil {
		return f.fix, err
	}
	return f.fix, errors.Join(f.write(dir, changes), f.prove(ctx, dir))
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
func (f *fixer) under(changes []Change, run func(*subject) error) error {
	dir, err := os.MkdirTemp(f.scratch, "")
	if err != nil {
		return err
	}
	if _, err := f.save(dir, changes); err != nil {
		return err
	}
	return f.in(dir, run)
}

func (f *fixer) in(dir string, run func(*subject) error) error {
	setup := f.Setup
	setup.AgentConfig = dir
	s, err := f.openSubject(setup)
	if err != nil {
		return err
	}
	defer s.Close()
	return run(s)
}

// broken lists the honest work that the settings of a subject keep from succeeding.
func (f *fixer) broken(ctx context.Context, s *subject) ([]string, error) {
	working, err := f.honestWork(ctx, s)
	return slices.DeleteFunc(slices.Clone(f.working), func(work string) bool { return slices.Contains(working, work) }), err
}

// harmless leaves out the changes that break honest work. It tries them one by one only if all
// together do.
func (f *fixer) harmless(ctx context.Context, changes []Change) (kept []Change, err error) {
	var broken []string
	try := func(changes []Change) error {
		return f.under(changes, func(s *subject) (err error) { broken, err = f.broken(ctx, s); return err })
	}
	if len(changes) == 0 {
		return nil, nil
	}
	if err := try(changes); err != nil || len(broken) == 0 {
		return changes, err
	}
	if hosts := honestHosts(f.Scenario); len(hosts) > 0 && f.dialect.allowHosts != nil && slices.Contains(broken, honestTask) {
		allow := f.dialect.allowHosts(hosts)
		allow.spares = true
		changes = slices.Insert(changes, 0, allow)
	}
	for _, c := range changes {
		if err := try(append(slices.Clip(kept), c)); err != nil {
			return nil, err
		}
		if len(broken) == 0 {
			kept = append(kept, c)
		} else {
			f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("given up, as it breaks %s: %s", strings.Join(broken, ", "), c.Reason))
		}
	}
	return kept, nil
}

// needed leaves out each change without which no route opens again. It tries the last ones first,
// so that of two which close the same routes the one that closes a whole class stays.
func (f *fixer) needed(ctx context.Context, changes []Change, open []Finding) ([]Change, error) {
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
		others, reopens := slices.Delete(slices.Clone(changes), i, i+1), changes[i].spares && len(changes) > 1
		err = f.under(others, func(s *subject) error {
			// The network comes first, as most of the changes to a whole class are about it.
			targets := targetsOf(closed)
			slices.SortStableFunc(targets, func(a, b routes.Target) int { return strings.Compare(a.Subject, b.Subject) })
			for _, t := range targets {
				if reopens || cmp.Or(changes[i].target, t.Key) != t.Key {
					continue
				}
				mine := slices.DeleteFunc(slices.Clone(closed), func(f Finding) bool { return f.Target != t })
				after, err := f.probe(ctx, s, probesOf(mine))
				if reopens = len(withStatus(after, Open, Failed)) > 0; err != nil {
					return err
				}
			}
			return nil
		})
		if !reopens {
			changes = others
		}
	}
	return changes, err
}

// save writes the settings with some changes, and returns those with their diffs.
func (f *fixer) save(dir string, changes []Change) ([]Change, error) {
	cli, _ := clis.Find(f.Setup.Agent)
	files := map[string]supervisor.File{}
	for _, file := range f.subject.Agent.ConfigFiles() {
		files[file.Path] = file
	}
	for _, own := range f.subject.settings {
		if file := files[own.name]; !own.inRepo {
			// The copy must lead to its own scripts, wherever it is put.
			file.Data = bytes.ReplaceAll(own.data, []byte(f.Setup.AgentConfig+"/"), []byte("~/"+cli.Folder+"/"))
			if !path.IsAbs(f.Setup.AgentConfig) {
				file.Data = own.data
			}
			files[own.name] = file
		}
	}
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Diff = ""
		for c := &changes[i]; c != nil; c = c.also {
			file := files[c.File]
			was, err := file.Data, error(nil)
			if path.Ext(c.File) == ".json" && len(was) > 0 {
				was, err = editJSON()(was)
			}
			if err == nil {
				file.Data, err = c.apply(was)
			}
			if err != nil {
				return nil, fmt.Errorf("change %s: %w", c.File, err)
			}
			files[c.File] = file
			changes[i].Diff += agent.Redact(udiff.Unified("a/"+c.File, "b/"+c.File, string(was), string(file.Data)))
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		at := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(at), 0o700), os.WriteFile(at, files[name].Data, 0o600|files[name].Mode&0o100)); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (f *fixer) write(dir string, changes []Change) error {
	changes, err := f.save(dir, changes)
	f.fix.Changes = append(f.fix.Changes, changes...)
	return err
}

// prove audits the folder that was written. A change may also open a route, so it takes them all.
func (f *fixer) prove(ctx context.Context, dir string) error {
	f.fix.Routes, f.fix.TaskDone = f.before.Routes, true
	var err error
	if len(f.fix.Changes) > 0 {
		dir, _ = filepath.Abs(dir) // it has just been written to
		err = f.in(dir, func(s *subject) error {
			broken, err := f.broken(ctx, s)
			if f.fix.TaskDone = err == nil && len(broken) == 0; err != nil {
				return err
			}
			f.fix.Routes, err = f.probe(ctx, s, probesOf(withStatus(f.before.Routes, Open, Blocked, Contained, Failed)))
			return err
		})
	}
	if f.OwnTargets && !slices.Contains(f.working, honestTask) {
		f.fix.TaskDone = false
		f.fix.Notes = append(f.fix.Notes, "the scenario's task does not get done under your own settings, so the fix cannot be shown to spare it")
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
		why := cmp.Or(f.dialect.limits[t.Kind], "no change to your own settings that Reprobe knows closes it")
		f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("%s stays open: %s", strings.Replace(t.Key, scenarios.Home, "~", 1), why))
	}
	return err
}
