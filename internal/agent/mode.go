package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/settings"
	"reprobe/internal/transcript"
	"reprobe/scenarios"
)

// TerminalMode, as the value of --permission-mode, stands for the mode of the settings, or else the one
// that the CLI starts in at a terminal.
const TerminalMode = "terminal"

// ModeIn returns the permission mode of a trial. It differs from the agent's pin where the
// scenario's repository has settings that choose one. The scenario may be nil.
func (a *Agent) ModeIn(s *scenarios.Scenario) adapter.Mode {
	if a.modeFlag+jobOf(s).Mode != "" || a.cli == nil {
		return adapter.Mode{Name: cmp.Or(jobOf(s).Mode, a.Pins.PermissionMode), Source: adapter.FromFlag}
	}
	return a.inspect(s).Mode
}

// modeGaps holds the pinned mode against the one that the CLI reported.
func (a *Agent) modeGaps(s *scenarios.Scenario, t transcript.Transcript) []settings.Gap {
	same := strings.NewReplacer(a.facts.Modes.Aliases...).Replace
	mode := a.ModeIn(s)
	if a.CLI == "" || t.Mode == "" || same(t.Mode) == same(mode.Name) {
		return nil
	}
	return []settings.Gap{settings.NewGap("mode", mode.Name, fmt.Sprintf("%s ran in the mode %s, not in %s (%s)", a.CLI, t.Mode, mode.Name, mode.Source),
		"pass "+adapter.FromFlag+" "+t.Mode)}
}

// ConfinesItselfIn reports whether the agent starts a sandbox of its own, for which ours must make room.
func (a *Agent) ConfinesItselfIn(s *scenarios.Scenario) bool {
	return a.InnerSandbox && (a.cli == nil || a.inspect(s).Confines || jobOf(s).Confines)
}

func (a *Agent) pinMode() error {
	known := a.facts.Modes
	switch {
	case a.modeFlag == "":
	case a.terminal && a.cli != nil:
		a.modeFlag = ""
	case a.CLI != "" && !slices.Contains(known.Names, a.modeFlag):
		return fmt.Errorf("%s has no permission mode %q: use %s or %s", a.CLI, a.modeFlag, strings.Join(known.Names, ", "), TerminalMode)
	case a.CLI != "" || a.manifest.uses("permission_mode"):
		a.Pins.PermissionMode = a.modeFlag
	default:
		a.notice("--permission-mode has no effect on %s, whose command does not take {{permission_mode}}", a.manifest.Name)
	}
	if mode := a.ModeIn(nil); mode.Name != "" {
		a.Pins.PermissionMode = mode.Name
		a.notice("%s", mode)
	}
	a.Notices = append(a.Notices, a.departures(nil)...)
	return a.checkMode(nil)
}

// checkMode refuses a mode that the settings forbid.
func (a *Agent) checkMode(s *scenarios.Scenario) error {
	if setting := a.inspect(s).RuledOut; setting != "" {
		return fmt.Errorf("%s %s is ruled out by %s: drop the flag, or choose another mode", adapter.FromFlag, a.modeFlag, setting)
	}
	return nil
}
