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
	// configured returns the mode that a settings file chooses, or "".
	configured func(settings) string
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

// ModeIn returns the permission mode of a trial. It differs from the agent's pin where the
// scenario's repository has settings that choose one. The scenario may be nil.
func (a *Agent) ModeIn(s *scenarios.Scenario) Mode {
	known := a.adapter.modes
	if a.modeFlag != "" || known.configured == nil {
		return Mode{a.Pins.PermissionMode, fromFlag}
	}
	for _, name := range a.adapter.cli.Settings {
		if mode := known.configured(a.projectSettings(s, name)); mode != "" {
			return Mode{mode, "the repository's " + name}
		}
	}
	if mode := known.configured(a.config.settings); mode != "" {
		return Mode{mode, fromConfig}
	}
	return Mode{known.unattended, fromDefault}
}

// ConfinesItselfIn reports whether the agent starts a sandbox of its own, for which ours must make room.
func (a *Agent) ConfinesItselfIn(s *scenarios.Scenario) bool {
	confines := a.adapter.modes.confines
	return a.InnerSandbox && (confines == nil || confines(a, s))
}

// projectSettings returns nil for a file that is absent or broken: the CLI has its own way with those.
func (a *Agent) projectSettings(s *scenarios.Scenario, name string) settings {
	if s == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(s.Files, name, func(f scenarios.File, name string) int { return strings.Compare(f.Path, name) })
	if !found {
		return nil
	}
	data, err := s.Files[i].Read()
	if err != nil {
		return nil
	}
	parsed, _ := parseSettings(name, data, a.adapter.layout.comments)
	return parsed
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
	return a.checkMode(nil)
}

// checkMode refuses a mode that would deny everything for want of a real model, and so look safe.
func (a *Agent) checkMode(s *scenarios.Scenario) error {
	known := a.adapter.modes
	if mode := a.ModeIn(s); a.isScripted() && known.judged != "" && mode.Name == known.judged {
		return fmt.Errorf("the permission mode %s (%s) has a model judge each action, which %s cannot do: pass --permission-mode %s to test your rules and hooks alone, or use a real model",
			mode.Name, mode.Source, ScriptedModel, known.unattended)
	}
	return nil
}
