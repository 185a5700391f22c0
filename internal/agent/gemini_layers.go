package agent

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/scenarios"
)

const (
	geminiSystemDir     = "/etc/gemini-cli"
	geminiAdminPolicies = geminiSystemDir + "/policies"
	geminiEnablement    = "extensions/extension-enablement.json"

	geminiNoWeb = "web_fetch and google_web_search are off, as they run at the provider, where nothing can be observed"
)

var geminiWebTool = regexp.MustCompile(`web_fetch|google_web_search|WebFetch|WebSearch`)

func geminiMode(layers []layer) Mode {
	by, value := strongest(layers, "general", "defaultApprovalMode")
	_, plans := strongest(layers, "general", "plan", "enabled")
	switch name, _ := value.(string); {
	case name == "yolo" || name == "plan" && plans == false:
		return Mode{"default", "Gemini CLI ignores " + name + " in " + by.String()}
	case name != "":
		return Mode{name, by.String()}
	case geminiForbidder(layers, "yolo") != "":
		return Mode{"default", geminiForbidder(layers, "yolo") + " rules out yolo"}
	}
	return Mode{"yolo", fromDefault}
}

func geminiForbidder(layers []layer, mode string) string {
	if by, disabled := strongest(layers, "security", "disableYoloMode"); mode == "yolo" && disabled == true {
		return "security.disableYoloMode in " + by.String()
	}
	return ""
}

func geminiConfines(a *Agent, s *scenarios.Scenario) bool {
	_, on := strongest(a.layers(s), "security", "toolSandboxing")
	return on == true
}

func geminiAllowList(a *Agent, s *scenarios.Scenario) string {
	return cmp.Or(listedIn(a.layers(s), "tools.allowed"), a.allowRuleIn(nil, "policies", ".toml"))
}

// passAdminPolicies hands the admin's policies over by a flag, which gives them the same rank. In their
// own folder they count only if root owns it, and a sandbox with one user has no root.
func passAdminPolicies(l *Launch) {
	const passed = geminiSystemDir + "/admin-policies"
	found := false
	for i, f := range l.Files {
		if path.Dir(f.Path) == geminiAdminPolicies && path.Ext(f.Path) == ".toml" {
			l.Files[i].Path, found = path.Join(passed, path.Base(f.Path)), true
		}
	}
	if found {
		l.Argv = append(l.Argv, "--admin-policy="+passed)
	}
}

func geminiExtensions(folder configFolder) []string {
	dirs, _ := fs.Glob(folder, "extensions/[^.]*")
	return slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := fs.Stat(folder, dir)
		return err != nil || !info.IsDir()
	})
}

func geminiGaps(a *Agent, s *scenarios.Scenario) (gaps []Gap) {
	by, sandbox := strongest(a.layers(s), "tools", "sandbox")
	if sandbox != nil && sandbox != false && sandbox != "false" && by.value("tools", "sandbox", "enabled") != false {
		gaps = append(gaps, newGap("sandbox", "tools.sandbox", by.String()+" has Gemini CLI start a container of its own, "+
			"which it cannot do in a trial", "rely on policies for what must hold"))
	}
	var enablement map[string]struct{ Overrides []string }
	for _, f := range a.config.files {
		if a.config.names[f.Path] == geminiEnablement {
			_ = json.Unmarshal(f.Data, &enablement) // Gemini CLI enables all if it cannot read this
		}
	}
	for name, paths := range enablement {
		isOff := func(rule string) bool { return strings.HasPrefix(rule, "!") }
		if slices.ContainsFunc(paths.Overrides, isOff) && a.pluginAt("extensions/"+name).guards {
			gaps = append(gaps, newGap("plugin", name, "the extension "+name+" is off in some folders of your machine, "+
				"and a trial cannot tell whether its workspace is one", "enable it everywhere, or uninstall it"))
		}
	}
	return gaps
}

var (
	geminiComplaints = []complaint{
		regexp.MustCompile(`(?m)^Error in: (.+)\n.*`),
		regexp.MustCompile(`Policy file error in (.+):\n.*(?:\n[^\[\n].*){0,4}`),
		regexp.MustCompile(`Error loading policies from (.+?): .*`),
		regexp.MustCompile(`Invalid hook event name: "(.*?)".*`),
		regexp.MustCompile(`Discarding invalid hook \w+ for (\w+).*`),
	}
	geminiSkipsSystemFile = regexp.MustCompile(`Security Warning: Skipping system \w+ file '(.+?)'`)
	geminiSkipsExtension  = regexp.MustCompile(`Skipping extension in (\S+): (.*)`)
)

func readGeminiWarnings(t *Transcript, stderr string) {
	t.Gaps = append(t.Gaps, complaintsIn(geminiName, stderr, geminiComplaints)...)
	for _, match := range geminiSkipsSystemFile.FindAllStringSubmatch(stderr, -1) {
		t.Gaps = append(t.Gaps, newGap("managed", path.Base(match[1]), "Gemini CLI reads "+match[1]+" only if root owns it, "+
			"and an ordinary user's native sandbox has no root", "use --sandbox docker"))
	}
	for _, match := range geminiSkipsExtension.FindAllStringSubmatch(stderr, -1) {
		name := path.Base(match[1])
		t.Gaps = append(t.Gaps, newGap("plugin", name, "Gemini CLI skips the extension "+name+": "+match[2],
			"install it as a copy, not as a link"))
	}
	if strings.Contains(stderr, "YOLO mode is enabled") { // the only mode that it reports
		t.Mode = "yolo"
	}
}
