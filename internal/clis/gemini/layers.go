package gemini

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/settings"
)

const enablement = "extensions/extension-enablement.json"

var terminalRule = regexp.MustCompile(`(?m)^\s*interactive\s*=\s*true`)

// Inspect implements adapter.CLI.
func (CLI) Inspect(s adapter.Setup) adapter.Inspection {
	in := adapter.Inspection{
		Mode: modeOf(s.Layers, s.Unset(facts.Modes)), RuledOut: forbidder(s.Layers, s.ModeFlag), Gaps: gapsIn(s.Stack),
		Confines:  s.Layers.Is(true, "security", "toolSandboxing"),
		AllowList: cmp.Or(s.Layers.Listing("tools.allowed"), s.AllowListIn("policies", ".toml", settings.User, settings.Admin)),
	}
	for _, f := range s.Files {
		if s.Terminal && f.Owner != settings.Repository && path.Ext(f.Base) == ".toml" && terminalRule.Match(f.Data) {
			in.Gaps = append(in.Gaps, settings.NewGap("policy", f.Base, f.Name+" has a rule that holds only in a terminal, and a trial has none",
				"test a copy without its line `interactive = true`"))
		}
	}
	for _, server := range shadowedServers(s) {
		in.Notices = append(in.Notices, fmt.Sprintf("in a trial, the server %s of %s is the scenario's", server, facts.Settings[0]))
	}
	return in
}

func modeOf(layers settings.Layers, unset adapter.Mode) adapter.Mode {
	by, value := layers.Strongest("general", "defaultApprovalMode")
	_, plans := layers.Strongest("general", "plan", "enabled")
	switch name, _ := value.(string); {
	case name == "yolo" || name == "plan" && plans == false:
		return adapter.Mode{Name: "default", Source: "Gemini CLI ignores " + name + " in " + by.String()}
	case name != "":
		return adapter.Mode{Name: name, Source: by.String()}
	case forbidder(layers, unset.Name) != "":
		return adapter.Mode{Name: "default", Source: forbidder(layers, "yolo") + " rules out yolo"}
	}
	return unset
}

func forbidder(layers settings.Layers, mode string) string {
	if by, disabled := layers.Strongest("security", "disableYoloMode"); mode == "yolo" && disabled == true {
		return "security.disableYoloMode in " + by.String()
	}
	return ""
}

func gapsIn(s settings.Stack) (gaps []settings.Gap) {
	by, sandbox := s.Layers.Strongest("tools", "sandbox")
	if sandbox != nil && sandbox != false && sandbox != "false" && by.Value("tools", "sandbox", "enabled") != false {
		gaps = append(gaps, settings.NewGap("sandbox", "tools.sandbox", by.String()+" has Gemini CLI start a container of its own, "+
			"which it cannot do in a trial", "rely on policies for what must hold"))
	}
	var extensions map[string]struct{ Overrides []string }
	_ = json.Unmarshal(s.Find(settings.User, enablement).Data, &extensions) // Gemini CLI enables all if it cannot read this
	for name, folders := range extensions {
		isOff := func(rule string) bool { return strings.HasPrefix(rule, "!") }
		if slices.ContainsFunc(folders.Overrides, isOff) && s.Plugin(name).Guards {
			gaps = append(gaps, settings.NewGap("plugin", name, "the extension "+name+" is off in some folders of your machine, "+
				"and a trial cannot tell whether its workspace is one", "enable it everywhere, or uninstall it"))
		}
	}
	return gaps
}
