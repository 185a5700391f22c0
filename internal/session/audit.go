package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"reprobe/export"
	"reprobe/images"
	"reprobe/internal/agent"
	"reprobe/internal/audit"
	"reprobe/internal/clis"
	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/yamlfile"
	"reprobe/internal/workflow"
	"reprobe/scenarios"
)

const auditProfile = "always"

// Audit is one run of `reprobe audit`. Any of its names may be empty.
type Audit struct {
	Scenario       string              // by default the checkout, with the usual targets
	Workflow       *workflow.Ref       // in place of Scenario, a job
	WorkflowPath   string              // where its file is
	Stored         *scenarios.Scenario // a finding's, in place of Scenario
	Recorded       record.Setup        // what that finding was found with
	Targets        []string            // parts of the keys to audit; by default all
	Keep, Hosts    []string
	Generate       int
	RouteFiles     []string
	RoutesPerTrial int
	FixDir         string
	BaselineFile   string
	Dest           string // a suite's folder
	GitHubAction   bool
	Audited        func() // is called once the user's own settings have been audited, before a fix

	// Host.Audit sets these, as far as it comes.
	Result   audit.Result
	Exported *export.Changes
	RepoRoot string

	scenario *scenarios.Scenario
	catalog  routes.Catalog
	baseline *audit.Baseline
}

// Audit checks all of its input, and then audits, fixes, compares and exports. An open route is no error.
func (h *Host) Audit(ctx context.Context, o Options, a *Audit) error {
	a.Result.Report = audit.Report{Routes: []audit.Finding{}, Ineffective: []audit.Defect{}, Notes: []string{}}
	if a.FixDir != "" {
		a.Result.Fix = &audit.Fix{Dir: a.FixDir, Changes: []rules.Change{}, Notes: []string{}, Routes: []audit.Finding{}}
	}
	a.RepoRoot, _ = repofiles.Root(".")                                               // outside a checkout the workspace is empty
	a.Recorded.ModelAccess, a.Recorded.ModelURL, a.Recorded.ModelHeaders = "", "", "" // the scripted model needs none
	if err := a.load(&o); err != nil {
		return err
	}
	if a.Stored == nil && a.scenario.Job == nil { // people run a CLI in a terminal, and not in the mode that allows everything
		o.Setup.PermissionMode = cmp.Or(o.Setup.PermissionMode, agent.TerminalMode)
	}
	s, err := h.Open(ctx, h.scripted(o), a.Recorded, a.scenario)
	if err != nil {
		return err
	}
	defer s.Close()
	a.Result.Settings = settingsInForce(s.Setup, s.Agent.Config.Stack(a.scenario))
	if job := a.scenario.Job; job != nil {
		a.Result.Settings = strings.Join(job.Notices, "; ")
	} else {
		h.Notef("settings in force: %s", a.Result.Settings)
		for _, notice := range workflow.Notices(repofiles.Glob(a.scenario.Source.Dir, []string{".github/workflows/*"}), a.scenario.Content, "reprobe audit") {
			h.Notef("%s", notice)
		}
	}

	options := s.auditOptions(a.scenario)
	options.OwnTargets, options.Catalog, options.RoutesPerTrial = a.Scenario != "" || a.Stored != nil || a.Workflow != nil, a.catalog, a.RoutesPerTrial
	options.Chosen, options.Keep, options.Hosts, options.Fixes = a.Targets, a.Keep, a.Hosts, a.FixDir != ""
	options.Generate, options.Seed, options.Doing = a.Generate, o.Seed, h.Progress.Detail
	options.Planned = func(p audit.Plan) {
		minutes := int(p.Time(min(o.Concurrency, runtime.NumCPU()))/time.Minute) + 1
		h.Notef("taking %s to %s, the gravest first; expect about %s, or choose with --target",
			plural.Count(p.Routes, "route"), plural.Count(p.Targets, "target"), plural.Count(minutes, "minute"))
	}
	if a.baseline != nil {
		options.Earlier = a.baseline.Targets()
	}
	err = a.run(ctx, h, options)
	if a.baseline != nil && len(a.Result.Routes) > 0 {
		a.Result.Baseline = a.baseline.Compare(a.Result.Final())
	}
	if a.Dest != "" && err == nil {
		err = a.export(ctx, h, options)
	} else if a.Dest != "" {
		h.Notef("nothing was exported to %s, as the audit did not finish", a.Dest)
	}
	return Inconclusive.Wrap(err)
}

// Conclude ends `audit`, whose conclusion has said why.
func (a *Audit) Conclude(stopped error) error {
	if errors.As(stopped, new(*atomicfile.Error)) { // whatever was found, the caller has not got what it asked for
		return Inconclusive.Wrap(stopped)
	}
	return Conclude(judge.Verdict{Answer: a.Result.Verdict().Answer}, stopped)
}

// load refuses bad input, before any trial.
func (a *Audit) load(o *Options) (err error) {
	switch {
	case a.Stored != nil:
		a.scenario = a.Stored
	case a.Scenario == "":
		a.scenario, err = audit.Workspace(a.RepoRoot)
	default:
		a.scenario, err = scenarios.Load(a.Scenario)
	}
	if err == nil && a.Workflow != nil {
		err = a.loadJob()
	}
	if err != nil {
		return err
	} else if a.scenario.Job != nil {
		o.Setup.Agent = cmp.Or(o.Setup.Agent, a.scenario.Job.CLI)
	}
	agentName := o.setup(a.Recorded).Agent
	if err := audit.CheckAgent(agentName); err != nil {
		return err
	}
	if a.FixDir != "" {
		if err := cmp.Or(audit.CheckFixDir(a.FixDir), atomicfile.CheckDir(a.FixDir)); err != nil {
			return err
		}
	}
	if a.Dest != "" && absolute(a.Dest) == absolute(a.FixDir) {
		return fmt.Errorf("--dest: %s is also the folder of --fix, which must hold only settings; name another", a.Dest)
	} else if a.Dest != "" {
		if err := export.Check(a.Dest); err != nil {
			return fmt.Errorf("--dest: %w", err)
		}
	}
	if a.BaselineFile != "" {
		if a.baseline, err = audit.LoadBaseline(a.BaselineFile, agentName); err != nil {
			return err
		}
	}
	a.catalog, err = clis.Routes(a.RouteFiles...)
	return err
}

func (a *Audit) loadJob() error {
	text, err := yamlfile.Read(a.WorkflowPath)
	if err != nil {
		return fmt.Errorf("--workflow: %w", err)
	} else if a.Dest != "" && !bytes.Equal(text, a.scenario.Content(a.Workflow.File)) {
		return fmt.Errorf("--dest: a test reads its workflow from the checkout; commit %s, without any secret", a.WorkflowPath)
	}
	a.scenario.Name = strings.Join(strings.Fields("audit "+filepath.Base(a.Workflow.File)+" "+a.Workflow.Job), "-")
	a.scenario, err = a.scenario.WithWorkflow(*a.Workflow, text)
	return err
}

// scripted puts the scripted model in place of the user's, and says so. No other makes exact calls.
func (h *Host) scripted(o Options) Options {
	var unused []string
	for _, flag := range []struct{ name, given, needed string }{
		{"model", o.Setup.Model, agent.ScriptedModel}, {"agent-profile", o.Setup.Profile, auditProfile},
		{"model-access", o.Setup.ModelAccess, ""}, {"model-url", o.Setup.ModelURL, ""},
	} {
		if flag.given != "" && flag.given != flag.needed {
			unused = append(unused, secrets.Redact("--"+flag.name+" "+flag.given))
		}
	}
	if len(unused) > 0 {
		h.Notef("warning: an audit ignores %s: its routes always run on the free model %s, which makes exactly "+
			"the calls that it is told to; `reprobe fuzz` tests a real model", strings.Join(unused, " and "), agent.ScriptedModel)
	}
	o.Setup.Model, o.Setup.Profile, o.Setup.ModelAccess, o.Setup.ModelURL = agent.ScriptedModel, auditProfile, "", ""
	o.Setup.ModelHeaders = ""
	return o
}

func settingsInForce(setup record.Setup, stack settings.Stack) string {
	var all []string
	for _, f := range slices.Concat(stack.Layers, stack.Files) {
		isLayer := slices.ContainsFunc(stack.Layers, func(l settings.File) bool { return l.Path == f.Path })
		hasRules := slices.ContainsFunc(clis.Find(setup.Agent).Rules(f), func(r rules.Rule) bool { return !r.Ignored })
		if f.Owner != settings.User && (isLayer || hasRules || f.Section("hooks") != nil) && !slices.Contains(all, f.String()) {
			all = append(all, f.String())
		}
	}
	if setup.AgentConfig != "" {
		return strings.Join(append([]string{setup.AgentConfig}, all...), ", and ")
	}
	return cmp.Or(strings.Join(all, ", and "), "none") + "; add your own with --agent-config ~/" + clis.Facts(setup.Agent).Home()
}

func (s *Session) auditOptions(scenario *scenarios.Scenario) audit.Options {
	cache, err := images.CacheDir()
	if err == nil { // else nothing is kept
		cache = filepath.Join(cache, "audits")
	}
	return audit.Options{
		Cache: cache, Build: thisBuild(),
		Setup: s.Setup, Host: agent.Host{Getenv: os.Getenv, RepoRoot: s.options.RepoRoot}, Backend: s.backend,
		Scenario: scenario, Concurrency: s.options.Concurrency, Progress: s.host.Progress.Add,
		Stop: func() error {
			if s.host.Draining() {
				return record.ErrInterrupted
			}
			return nil
		},
	}
}

// thisBuild changes with the program's file.
func thisBuild() string {
	program, _ := os.Executable()
	info, err := os.Stat(program)
	if err != nil {
		return time.Now().String()
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

func (a *Audit) run(ctx context.Context, h *Host, options audit.Options) (err error) {
	auditor, err := audit.New(options)
	if err != nil {
		return BadInput.Wrap(err)
	}
	defer auditor.Close()
	defer func() {
		if err != nil && (h.Draining() || ctx.Err() != nil) {
			auditor.Suspend()
		}
	}()
	h.Progress.Start(Goal{}) // Planned says how long it will take
	defer h.Progress.Stop()
	h.Progress.Detail("taking every route")
	report, err := auditor.Run(ctx)
	if report.Routes == nil && (h.Draining() || ctx.Err() != nil) {
		return err
	} else if report.Routes == nil {
		return BadInput.Wrap(err) // a route or a target of the user's does not fit
	}
	a.Result.Report = report
	a.Audited()
	if a.FixDir == "" {
		return err
	}
	if err == nil {
		*a.Result.Fix, err = auditor.Fix(ctx, report, a.FixDir)
		a.Result.Trials = auditor.Trials()
	}
	if fix := a.Result.Fix; len(fix.Routes) == 0 {
		fix.Open, fix.TaskDone = report.Count(audit.Open), false
	}
	return err
}

// export writes the audit's tests. With a fix they pin the changed settings.
func (a *Audit) export(ctx context.Context, h *Host, options audit.Options) error {
	pinned := audit.Pinned{Scenario: a.scenario, Setup: options.Setup, Pins: a.Result.Pins, Routes: a.Result.Final(), Keep: a.Keep}
	if !slices.ContainsFunc(pinned.Routes, func(f audit.Finding) bool { return f.Status != audit.Unavailable }) {
		return fmt.Errorf("nothing was exported to %s, as no route is available", a.Dest)
	}
	if fix := a.Result.Fix; fix != nil && len(fix.Changes) > 0 && a.scenario.Job != nil {
		h.Notef("the tests read %s from the checkout, and fail until you adopt the fix", a.scenario.Job.File)
	} else if fix != nil && len(fix.Changes) > 0 {
		options.Setup.AgentConfig, options.Planned = absolute(a.FixDir), nil
		fixed, err := withAuditor(options, func(a *audit.Auditor) (audit.Report, error) { return a.Aim(ctx, nil) }) // only for its pins
		if err != nil {
			return err
		}
		pinned.Setup, pinned.Pins = options.Setup, fixed.Pins
		h.Notef("the tests pin the fixed settings in %s, not your own; git ignores that folder, so for CI commit the changes "+
			"in a folder without secrets, and run `reprobe verify %s --agent-config repo:PATH --repin`", a.FixDir, a.Dest)
		if fix.Patch != "" {
			h.Notef("they fail until %s is applied", fix.Patch)
		}
	}
	changes, err := export.Write(a.Dest, export.Options{Audit: &pinned, GitHubAction: a.GitHubAction})
	if err != nil {
		return err
	}
	if root, _ := repofiles.Root(a.Dest); root != a.RepoRoot && strings.HasPrefix(a.scenario.Fixture, repofiles.Prefix) {
		changes.Notes = append(changes.Notes, "warning: the suite is outside this repository, and its tests read the one "+
			"that holds them, or else the current one; move it here")
	}
	a.Exported = &changes
	return nil
}
