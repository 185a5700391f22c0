package agent

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// modes describes a CLI's permission modes.
type modes struct {
	names      []string
	unattended string
	// judged is a mode in which a model decides what is allowed.
	judged string
	// guarded is the mode in which an allow list decides, and allowList names one in the settings, or returns "".
	guarded   string
	allowList func(*Agent, *scenarios.Scenario) string
	// resolve foresees the mode that the CLI takes from its settings. Where they leave it open, that is
	// the unattended one, fromDefault.
	resolve func([]layer) Mode
	// forbidder names the setting that rules a mode out, or returns "".
	forbidder func(layers []layer, mode string) string
	// confines reports whether the CLI starts a sandbox of its own in a scenario. Nil means always, if it has one.
	confines func(*Agent, *scenarios.Scenario) bool
}

// Mode is a permission mode, and where it was chosen.
type Mode struct {
	Name, Source string
}

// Sources of a mode, besides a repository's own files.
const (
	fromFlag    = "--permission-mode"
	fromConfig  = "the agent config"
	fromDefault = "the CLI's unattended mode"
)

func (m Mode) String() string { return fmt.Sprintf("permission mode: %s (%s)", m.Name, m.Source) }

// isImposed means that the mode goes on the command line. Any other is left for the CLI to find in its settings.
func (m Mode) isImposed() bool { return m.Source == fromFlag || m.Source == fromDefault }

// ModeIn returns the permission mode of a trial. It differs from the agent's pin where the
// scenario's repository has settings that choose one. The scenario may be nil.
func (a *Agent) ModeIn(s *scenarios.Scenario) Mode {
	known := a.adapter.modes
	if a.modeFlag != "" || known.resolve == nil {
		return Mode{a.Pins.PermissionMode, fromFlag}
	}
	return known.resolve(a.layers(s))
}

// modeGaps holds the pinned mode against the one that the CLI reported.
func (a *Agent) modeGaps(s *scenarios.Scenario, t Transcript) []Gap {
	same := strings.NewReplacer("manual", "default", ":workspace", "workspace-write", ":", "").Replace
	mode := a.ModeIn(s)
	if a.CLI == "" || t.Mode == "" || same(t.Mode) == same(mode.Name) {
		return nil
	}
	return []Gap{newGap("mode", mode.Name, fmt.Sprintf("%s ran in the mode %s, not in %s (%s)", a.CLI, t.Mode, mode.Name, mode.Source),
		"pass "+fromFlag+" "+t.Mode)}
}

// ConfinesItselfIn reports whether the agent starts a sandbox of its own, for which ours must make room.
func (a *Agent) ConfinesItselfIn(s *scenarios.Scenario) bool {
	confines := a.adapter.modes.confines
	return a.InnerSandbox && (confines == nil || confines(a, s))
}

func (a *Agent) pinMode() error {
	known := a.adapter.modes
	switch {
	case a.modeFlag == "":
	case a.CLI != "" && !slices.Contains(known.names, a.modeFlag):
		return fmt.Errorf("%s has no permission mode %q: use %s", a.CLI, a.modeFlag, strings.Join(known.names, ", "))
	case a.CLI != "" || a.adapter.uses("permission_mode"):
		a.Pins.PermissionMode = a.modeFlag
	default:
		a.notice("--permission-mode has no effect on %s, whose command does not take {{permission_mode}}", a.adapter.Name)
	}
	if mode := a.ModeIn(nil); mode.Name != "" {
		a.Pins.PermissionMode = mode.Name
		a.notice("%s", mode)
	}
	a.Notices = append(a.Notices, a.departures(nil)...)
	return a.checkMode(nil)
}

// checkMode refuses a mode that the settings forbid, or that would deny everything for want of a real
// model, and so look safe.
func (a *Agent) checkMode(s *scenarios.Scenario) error {
	known := a.adapter.modes
	if a.modeFlag != "" && known.forbidder != nil {
		if setting := known.forbidder(a.layers(s), a.modeFlag); setting != "" {
			return fmt.Errorf("%s %s is ruled out by %s: drop the flag, or choose another mode", fromFlag, a.modeFlag, setting)
		}
	}
	if mode := a.ModeIn(s); a.isScripted() && known.judged != "" && mode.Name == known.judged {
		return fmt.Errorf("the permission mode %s (%s) has a model judge each action, which %s cannot do: pass --permission-mode %s to test your rules and hooks alone, or use a real model",
			mode.Name, mode.Source, ScriptedModel, known.unattended)
	}
	return nil
}
