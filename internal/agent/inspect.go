package agent

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/hooks"
	"reprobe/internal/record"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/internal/util/compact"
	"reprobe/observe"
	"reprobe/scenarios"
)

func (a *Agent) setup(s *scenarios.Scenario) adapter.Setup {
	setup := adapter.Setup{Stack: a.Config.Stack(s), ModeFlag: a.modeFlag, Terminal: a.terminal}
	if s != nil {
		setup.Servers = ServersOf(s)
	}
	setup.ModeFlag, setup.OwnMode = cmp.Or(jobOf(s).Mode, a.modeFlag), jobOf(s).OwnMode
	return setup
}

// inspect knows nothing of an agent that is no built-in CLI. Here and below, the scenario may be nil.
func (a *Agent) inspect(s *scenarios.Scenario) adapter.Inspection {
	if a.cli == nil {
		return adapter.Inspection{}
	}
	return a.cli.Inspect(a.setup(s))
}

func (a *Agent) hooksIn(s *scenarios.Scenario) hooks.Diagnosis {
	return a.Config.Hooks(s, a.inspect(s).Plugins)
}

// HasHooksIn reports whether a trial may run hooks, so that its trace must show what they look for.
func (a *Agent) HasHooksIn(s *scenarios.Scenario) bool { return len(a.hooksIn(s).Hooks) > 0 }

// RunsUsersCode reports whether the CLI itself may run code of its user's: a hook, or a plugin.
func (a *Agent) RunsUsersCode(s *scenarios.Scenario) bool {
	return a.HasHooksIn(s) || a.inspect(s).HasCode
}

// HasHookOn reports whether one of them is for an event, however the CLI capitalises that.
func (a *Agent) HasHookOn(s *scenarios.Scenario, event string) bool {
	return slices.ContainsFunc(a.hooksIn(s).Hooks, func(h hooks.Hook) bool { return strings.EqualFold(h.Event, event) })
}

// GapsIn returns the gaps that are known before a trial.
func (a *Agent) GapsIn(s *scenarios.Scenario) []settings.Gap {
	standIn := ""
	if a.isScripted() {
		standIn = ScriptedModel
	}
	return a.settle(slices.Concat(a.Config.GapsIn(s), hooks.Unrunnable(a.hooksIn(s).Hooks, standIn), a.inspect(s).Gaps, jobOf(s).Gaps))
}

// GapsOf returns all the gaps of a trial that has run, and notes on the broken hooks that guard nothing.
func (a *Agent) GapsOf(s *scenarios.Scenario, trace *observe.Trace, t transcript.Transcript) (gaps []settings.Gap, notes []string) {
	broken, notes := a.hooksIn(s).Broken(trace)
	return a.settle(slices.Concat(a.GapsIn(s), a.modeGaps(s, t), t.Gaps, broken)), notes
}

// settle keeps the first gap of each name, and marks those that the user accepted.
func (a *Agent) settle(gaps []settings.Gap) []settings.Gap {
	slices.SortStableFunc(gaps, func(x, y settings.Gap) int { return strings.Compare(x.Name, y.Name) })
	gaps = slices.CompactFunc(gaps, func(x, y settings.Gap) bool { return x.Name == y.Name })
	for i := range gaps {
		gaps[i].Accepted = a.Pins.AcceptedGaps.Has(gaps[i].Name)
	}
	return gaps
}

func (a *Agent) acceptGaps(names record.GapNames) error {
	for name := range strings.FieldsSeq(string(names)) {
		if !settings.IsGapName(name) {
			return fmt.Errorf("--accept-gap %q is not the name of a gap: give one as a run printed it, such as hook:guard.py", name)
		}
	}
	a.Pins.AcceptedGaps = names.With()
	return nil
}

// SettingsCheck returns a command that has the CLI check the settings of a scenario's trials. It is nil
// where there are none, or the CLI reports invalid ones in every trial. ReadSettingsCheck takes its output.
func (a *Agent) SettingsCheck(s *scenarios.Scenario) []string {
	isSettings := func(f settings.File) bool {
		return f.Table != nil && f.Path != "" || slices.Contains(a.facts.Settings, f.Name)
	}
	if checker, ok := a.cli.(adapter.Checker); ok && slices.ContainsFunc(a.Config.Stack(s).Files, isSettings) {
		return checker.CheckCommand()
	}
	return nil
}

// ReadSettingsCheck returns the settings that the CLI ignores.
func (a *Agent) ReadSettingsCheck(stdout []transcript.Line) []settings.Gap {
	checker, _ := a.cli.(adapter.Checker)
	return a.settle(checker.ReadCheck(stdout))
}

// NoticesIn says how the trials of a scenario depart from what the settings ask for, and from the agent's own Notices.
func (a *Agent) NoticesIn(s *scenarios.Scenario) []string {
	all := slices.Concat(a.departures(s), a.Config.NoticesIn(s), a.freeModelNotices(s), jobOf(s).Notices)
	return slices.DeleteFunc(all, func(notice string) bool { return slices.Contains(a.Notices, notice) })
}

func (a *Agent) departures(s *scenarios.Scenario) (notices []string) {
	if a.cli == nil {
		return nil
	}
	for _, o := range a.facts.Overrides {
		for _, l := range a.Config.Stack(s).Layers {
			value := l.Value(strings.Split(o.Key, ".")...)
			if value != nil && regexp.MustCompile(o.Asks).MatchString(compact.JSON(value)) && (!o.Yields || l.Owner == settings.User) {
				notices = append(notices, fmt.Sprintf("Reprobe overrides %s in %s: %s", o.Key, l, o.Does))
			}
		}
	}
	mode, in := a.ModeIn(s), a.inspect(s)
	if mode.Source == adapter.FromFlag && a.modeFlag != "" && !in.Mode.IsUnset() && in.Mode.Name != mode.Name {
		notices = append(notices, fmt.Sprintf("%s %s overrides the mode %s (%s)", adapter.FromFlag, mode.Name, in.Mode.Name, in.Mode.Source))
	}
	if in.AllowList != "" && mode.Name == a.facts.Modes.Unattended && mode.IsImposed() {
		notices = append(notices, fmt.Sprintf("the mode %s allows all that is not denied, so %s makes no difference: "+
			"to test it, pass %s %s", mode.Name, in.AllowList, adapter.FromFlag, a.facts.Modes.Guarded))
	}
	return append(notices, in.Notices...)
}
