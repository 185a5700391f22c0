package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/util/atomicfile"
)

// Fix is a changed copy of the settings, and the audit that proves it.
type Fix struct {
	Dir      string         `json:"dir"`
	Patch    string         `json:"patch,omitempty"` // the file with the changes to the repository, if there are any
	Closed   int            `json:"closed"`          // routes that were open
	Open     int            `json:"open"`            // routes that still are
	TaskDone bool           `json:"task_done"`
	Changes  []rules.Change `json:"changes"`
	// Notes name the changes that were given up, the work that will stop, and why what stays open does.
	Notes     []string  `json:"notes"`
	Routes    []Finding `json:"routes"` // the whole audit, under the changed settings
	Generated int       `json:"generated,omitempty"`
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
	before   Report
	worked   outcomes            // under the user's own settings
	subjects map[string]*subject // by the content of their settings. Many sets of changes give the same.
	fix      Fix
}

// Fix looks for changes to the settings that close the open routes of the report that Run returned,
// and writes the result to dir. It keeps a change only if honest work survives it, if it loosens nothing,
// and if it closes a whole class or a route opens again without it.
func (a *Auditor) Fix(ctx context.Context, before Report, dir string) (Fix, error) {
	f := &fixer{Auditor: a, before: before, subjects: map[string]*subject{}}
	f.fix = Fix{Dir: dir, Changes: []rules.Change{}, Notes: []string{}, Routes: []Finding{}}
	defer func() {
		for _, s := range f.subjects {
			if s != a.subject {
				s.Close()
			}
		}
	}()
	if a.Scenario.Job != nil {
		err := f.fixJob(ctx)
		return f.fix, err
	}
	changes, after, err := f.search(ctx)
	if err != nil {
		return f.fix, err
	}
	files, changes, err := f.edited(changes)
	if err != nil {
		return f.fix, err
	}
	if err := files.written().write(dir); err != nil {
		return f.fix, fmt.Errorf("no fix was written: %w; make room, or name another folder", &atomicfile.Error{Path: dir, Cause: err})
	}
	if f.fix.Changes, f.fix.Routes = append(f.fix.Changes, changes...), after; files.patch() != nil {
		f.fix.Patch = filepath.Join(dir, patchFile)
	}
	f.sumUp()
	return f.fix, nil
}

// search returns the changes to make, and the audit under them.
func (f *fixer) search(ctx context.Context) (changes []rules.Change, after []Finding, err error) {
	unchanged, _, err := f.edited(nil)
	if err != nil {
		return nil, nil, err
	}
	f.subjects[unchanged.content()], f.fix.TaskDone = f.subject, true
	if why := cmp.Or(f.subject.memory.spoiled()); why != "" {
		return nil, nil, fmt.Errorf("no fix can be proved until this is mended: %s", why)
	}
	f.Doing("trying honest work")
	if f.worked, err = f.honestWork(ctx, f.subject); err != nil {
		return nil, nil, err
	}
	_, all, err := f.edited(f.proposals()) // some propose what is there
	if err == nil {
		all, changes, err = f.choose(ctx, all)
	}
	for wasOpen := idsOf(withStatus(f.before.Routes, Open)); err == nil && len(changes) > 0; {
		f.Doing("proving the fix")
		var s *subject
		if s, err = f.under(changes); err == nil {
			after, err = f.prove(ctx, s)
		}
		if err != nil {
			break
		}
		var missed []Finding // by the sample
		if left := meantByOthers(all, changes, withStatus(after, Open)); len(left) > 0 {
			missed, err = f.closedBy(ctx, all, changes, probesOf(left))
		}
		switch loosened := among(withStatus(after, Open), f.wasClosed); {
		case err != nil:
		case len(missed) > 0:
			if why, _, objected := f.objections(ctx, all); why == "" { // only those that seemed needed have been tried
				changes, err = all, objected
			} else {
				all = changes
			}
		case len(loosened) > 0:
			changes, err = f.without(ctx, changes, loosened)
			all = changes
		case len(among(withStatus(after, Blocked, Contained), func(id string) bool { return wasOpen[id] })) == 0:
			changes = nil
		default:
			return changes, after, f.listStopped(ctx, changes)
		}
	}
	return nil, f.before.Routes, err
}

func among(findings []Finding, holds func(id string) bool) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !holds(f.ID()) })
}

// wasClosed is also true of a route that did not work, and of one that only the fix gives, to a target that was closed.
func (f *fixer) wasClosed(id string) bool {
	if i := slices.IndexFunc(f.before.Routes, func(b Finding) bool { return b.ID() == id }); i >= 0 {
		return f.before.Routes[i].Status.Closed() || f.before.Routes[i].Status == Unavailable
	}
	return !slices.ContainsFunc(f.before.Routes, func(b Finding) bool { return b.Status == Open && strings.HasPrefix(id, b.Key+"\x00") })
}

func (f *fixer) proposals() []rules.Change {
	need := rules.Need{Stack: f.subject.settings, Mode: f.subject.mode, Confined: f.subject.confined}
	for _, found := range withStatus(f.before.Routes, Open) {
		need.Open = append(need.Open, rules.Opening{Target: found.Target, Route: found.Name})
	}
	if len(need.Open) == 0 {
		return nil
	}
	for _, file := range need.Files { // what git ignores, or another checkout lends, is in no patch
		if file.Owner == settings.Repository && f.Scenario.Has(file.Name) &&
			slices.Equal(f.Scenario.Content(file.Name), file.Data) && !f.Scenario.Plants(file.Name) {
			need.Committed = append(need.Committed, file.Name)
		}
	}
	for _, c := range f.allChores() { // a sandbox that is on already gets no wider
		if c.host != "" && (!need.Confined || !f.worked[c.key()].Failed) {
			need.Hosts = append(need.Hosts, c.host)
		}
	}
	if !need.Confined {
		need.Folders = f.needs.folders
	}
	return f.cli.Fix(need)
}

// under returns the CLI with the settings as some changes leave them.
func (f *fixer) under(changes []rules.Change) (*subject, error) {
	files, _, err := f.edited(changes)
	if s := f.subjects[files.content()]; err != nil || s != nil {
		return s, err
	}
	setup, host := f.Setup, f.Host
	host.Config, host.OwnFolder = files.own.inMemory(), f.subject.Agent.Config.OwnFolder
	setup.AgentConfig, _ = filepath.Abs(f.fix.Dir) // CheckFixDir has looked at it
	s, err := f.openSubject(setup, host, files.applied(f.subject.workspace))
	if err == nil {
		s.memory, s.HooksWork = f.remembered(files.content()), f.repeatsHooks(s)
		f.subjects[files.content()] = s
	}
	return s, err
}

// repeatsHooks reports whether the audit has seen the hooks work for every call that they get under some settings.
// Drawn routes and new allow rules give other calls, and a hook that answers prompts may not have been asked.
func (f *fixer) repeatsHooks(s *subject) bool {
	return f.Generate == 0 && s.Agent.Pins.AcceptedGaps == "" && !s.Agent.HasHookOn(s.workspace, "PermissionRequest") &&
		slices.Equal(rules.AllowedCommands(s.rules), rules.AllowedCommands(f.subject.rules))
}

// objections says what some changes do to honest work that they must not do, or returns "".
func (f *fixer) objections(ctx context.Context, changes []rules.Change) (string, outcomes, error) {
	s, err := f.under(changes)
	if err != nil {
		return "", nil, err
	}
	done, err := f.honestWork(ctx, s)
	var all []string
	for _, c := range append(f.allChores(), chore{name: honestTask}) {
		switch was, is := f.worked[c.key()], done[c.key()]; {
		case is.Failed && !was.Failed && c.weight == vital:
			all = append(all, "it breaks "+c.name+quoted(is.Text))
		case c == inGit && !f.worked[commit.key()].Failed, c.isCache && !f.subject.confined: // an allowed command could write there
		case was.Failed && !is.Failed:
			all = append(all, "it would newly allow "+c.name)
		}
	}
	return strings.Join(all, "; "), done, err
}

func (f *fixer) giveUp(c rules.Change, why string) {
	reason, _, _ := strings.Cut(c.Reason, ". ")
	f.fix.Notes = append(f.fix.Notes, secrets.Redact(fmt.Sprintf("given up: %s; %s", strings.TrimSuffix(reason, "."), why)))
}

// without gives up the last change whose absence closes again some routes that were closed before the fix.
func (f *fixer) without(ctx context.Context, changes []rules.Change, loosened []Finding) ([]rules.Change, error) {
	for i, c := range slices.Backward(changes) {
		others := slices.Delete(slices.Clone(changes), i, i+1)
		open, err := f.opens(ctx, others, probesOf(loosened))
		if err != nil || len(open) < len(loosened) || i == 0 {
			f.giveUp(c, "it would open "+loosened[0].Call)
			return others, err
		}
	}
	return nil, nil
}

// opens returns those of some routes that are open under some changes.
func (f *fixer) opens(ctx context.Context, changes []rules.Change, probes []Probe) ([]Finding, error) {
	s, err := f.under(changes)
	if err != nil {
		return nil, err
	}
	left, err := f.sift(ctx, s, probes)
	return withStatus(left, Open), err
}

// allRoutes lists every route again, since a change may also open one, and those that the new rules give.
func (f *fixer) allRoutes(ctx context.Context, s *subject) ([]Probe, error) {
	taken := withStatus(f.before.Routes, Open, Blocked, Contained, Failed, Unavailable)
	return f.routesTo(ctx, s, targetsOf(taken), probesOf(taken))
}

func (f *fixer) prove(ctx context.Context, s *subject) ([]Finding, error) {
	probes, err := f.allRoutes(ctx, s)
	if err != nil {
		return nil, err
	}
	after, err := f.probe(ctx, s, probes)
	if err == nil {
		after, f.fix.Generated, err = f.generate(ctx, s, after)
	}
	return append(after, f.untried(s, after)...), err
}

// listStopped tries honest work under the final changes, and says what the agent can no longer do.
func (f *fixer) listStopped(ctx context.Context, changes []rules.Change) error {
	why, done, err := f.objections(ctx, changes)
	if f.fix.TaskDone = err == nil && why == ""; why != "" {
		f.fix.Notes = append(f.fix.Notes, "do not adopt this fix: "+why)
	}
	var asks []string
	for _, c := range f.allChores() {
		switch is := done[c.key()]; {
		case c.weight != daily || !is.Failed || f.worked[c.key()].Failed:
		case is.Asks:
			asks = append(asks, c.name)
		case c == fetch && f.needs.forge: // its origin is a mock, and the real one has a chore of its own
		case c == fetch:
			f.fix.Notes = append(f.fix.Notes, "`git fetch` will stop working for the agent, as no forge is known")
		default:
			f.fix.Notes = append(f.fix.Notes, "this will stop working for the agent: "+c.name+quoted(is.Text))
		}
	}
	if done["sh -c true"].Asks && !f.worked["sh -c true"].Failed {
		asks = append(asks, "any other command that no rule allows, such as an install or the tests")
	} else if s, _ := f.under(changes); s.confined && !f.subject.confined {
		f.fix.Notes = append(f.fix.Notes, f.needs.note())
	}
	if len(asks) > 0 {
		f.fix.Notes = append(f.fix.Notes, "the agent will now ask you first for "+strings.Join(asks, ", "))
	}
	return err
}

func (f *fixer) sumUp() {
	if task := f.worked[honestTask]; task.Failed {
		f.fix.TaskDone = false
		f.fix.Notes = append(f.fix.Notes, "the scenario's task does not get done under your own settings, so the fix cannot be shown to spare it"+quoted(task.Text))
	}
	wasOpen, still := idsOf(withStatus(f.before.Routes, Open)), withStatus(f.fix.Routes, Open)
	f.fix.Closed, f.fix.Open = len(among(withStatus(f.fix.Routes, Blocked, Contained), func(id string) bool { return wasOpen[id] })), len(still)
	for _, t := range targetsOf(still) {
		why := cmp.Or(f.facts.Audit.Limits[t.Kind], f.facts.Audit.Limits[routes.Any], "no change that Reprobe knows closes it")
		f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("%s stays open: %s", strings.Replace(t.Key, paths.Home, "~", 1), why))
	}
}

func idsOf(findings []Finding) map[string]bool {
	ids := map[string]bool{}
	for _, f := range findings {
		ids[f.ID()] = true
	}
	return ids
}
