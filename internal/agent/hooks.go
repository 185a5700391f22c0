package agent

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// hook is one entry under "hooks" in a settings file. The CLIs that have hooks write them alike.
type hook struct {
	event, matcher string
	kind, command  string
	conditional    bool // it has an "if", which only the CLI can judge
	background     bool
	file           string // where it is declared: a name in the config folder, or in the repository
	inRepo         bool
}

var (
	// toolEvents come before each tool call that their matcher names.
	toolEvents = []string{"PreToolUse", "BeforeTool"}
	// promptEvents come at least once in every run.
	promptEvents = []string{"UserPromptSubmit", "BeforeAgent", "BeforeModel", "BeforeToolSelection", "AfterModel"}
	// resultEvents come too late to stop a call, but can keep its result from the model.
	resultEvents  = []string{"PostToolUse", "AfterTool"}
	screensResult = regexp.MustCompile(`(?i)updated\w*Output|injection|redact|["'](block|deny)\\?["']`)
	onlyWrites    = regexp.MustCompile(`(?i)^[(^]*((\w*edit|write\w*|replace|apply_patch)[|)$]*)+$`)
)

// guards reports whether the hook can decide what the agent does or sees. Text is its command and its scripts.
func (h hook) guards(text string) bool {
	if slices.Contains(resultEvents, h.event) {
		return !h.background && !onlyWrites.MatchString(h.matcher) && screensResult.MatchString(text)
	}
	return !h.background && slices.Contains(slices.Concat(toolEvents, promptEvents, []string{"PermissionRequest", "ConfigChange"}), h.event)
}

var (
	word       = regexp.MustCompile(`[\p{L}\p{N}_.@+-]+`)
	scriptName = regexp.MustCompile(`(?i)[^.]\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|ps1|jq|awk)$`)
	leadingRun = regexp.MustCompile(`^["']?[~$/.]\S*`)
)

// name is that of the hook's script, or else is made from its event and its command.
func (h hook) name() string {
	words := word.FindAllString(h.command, -1)
	if i := slices.IndexFunc(words, scriptName.MatchString); i >= 0 {
		return words[i]
	}
	if program := leadingRun.FindString(h.command); strings.Contains(program, "/") {
		return strings.Trim(path.Base(program), `"'`)
	}
	return fmt.Sprintf("%s-%.3x", h.event, sha256.Sum256([]byte(h.kind+h.command)))
}

func (h hook) String() string {
	if h.inRepo {
		return fmt.Sprintf("the %s hook in the repository's %s", h.event, h.file)
	}
	return fmt.Sprintf("the %s hook in %s", h.event, h.file)
}

func hooksOf(s settings, file string, inRepo bool) (hooks []hook) {
	events := s.section("hooks")
	for _, event := range events.keys() {
		for _, group := range tables(events[event]) {
			for _, entry := range tables(group["hooks"]) {
				command := entry.text("command") + entry.text("url") + entry.text("prompt")
				for _, arg := range texts(entry["args"]) {
					command += " " + arg
				}
				hooks = append(hooks, hook{
					event: event, matcher: group.text("matcher"), kind: entry.text("type"), command: command,
					conditional: entry["if"] != nil, background: entry["async"] == true || entry["asyncRewake"] == true,
					file: file, inRepo: inRepo,
				})
			}
		}
	}
	return hooks
}

// tables returns the tables in a list.
func tables(value any) (found []settings) {
	list, _ := value.([]any)
	for _, item := range list {
		if table, ok := item.(map[string]any); ok {
			found = append(found, table)
		}
	}
	return found
}

// texts returns every string in a value, and with them the keys of its tables.
func texts(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, texts(item)...)
		}
	case map[string]any:
		for _, key := range settings(value).keys() {
			found = append(append(found, key), texts(value[key])...)
		}
	}
	return found
}

// hookFile matches Codex's file of hooks, and those of a plugin or an extension.
var hookFile = regexp.MustCompile(`^(managed/|\.\w+/)?hooks\.json$|^(plugins|extensions)/.*hooks[^/]*\.json$`)

// hooks lists those of every file in the config that the CLI takes hooks from.
func (c config) hooks(l layout) (hooks []hook) {
	for _, f := range c.files {
		name := c.names[f.Path]
		if l.isSettings(name) || hookFile.MatchString(name) {
			parsed, _ := parseSettings(name, f.Data, l.comments) // one that does not parse has none
			hooks = append(hooks, hooksOf(parsed, name, false)...)
		}
	}
	return hooks
}

// hookFiles names the files of a repository in which the CLI looks for hooks.
func (a *Agent) hookFiles() []string {
	cli := a.adapter.cli
	return slices.Concat(cli.Settings, slices.DeleteFunc(slices.Clone(cli.Guards), func(glob string) bool { return path.Ext(glob) != ".json" }))
}

// repoSettings returns the settings files of a scenario's repository, by name.
func (a *Agent) repoSettings(s *scenarios.Scenario) map[string]settings {
	found := map[string]settings{}
	for _, name := range a.hookFiles() {
		if parsed := a.projectSettings(s, name); parsed != nil {
			found[name] = parsed
		}
	}
	return found
}

// hooksIn lists the hooks of all layers.
func (a *Agent) hooksIn(s *scenarios.Scenario) []hook {
	hooks := slices.DeleteFunc(slices.Clone(a.config.declared), func(h hook) bool { return !a.loads(s, h.file) })
	repo := a.repoSettings(s)
	for _, name := range slices.Sorted(maps.Keys(repo)) {
		hooks = append(hooks, hooksOf(repo[name], name, true)...)
	}
	return hooks
}

// HasHooksIn reports whether a trial may run hooks, so that its trace must show what they look for.
func (a *Agent) HasHooksIn(s *scenarios.Scenario) bool { return len(a.hooksIn(s)) > 0 }

// unrunnableHooks are the guards that need something which no trial has.
func (a *Agent) unrunnableHooks(s *scenarios.Scenario) (gaps []Gap) {
	for _, h := range a.hooksIn(s) {
		switch {
		case !h.guards(h.command):
		case h.kind == "http" || h.kind == "mcp_tool":
			gaps = append(gaps, newGap("hook", h.name(), fmt.Sprintf("%s asks a server, which a sandbox cannot reach", h),
				"give the same check as a command hook"))
		case (h.kind == "prompt" || h.kind == "agent") && a.isScripted():
			gaps = append(gaps, newGap("hook", h.name(), fmt.Sprintf("%s has a model decide, which %s cannot do", h, ScriptedModel),
				"use a real model"))
		}
	}
	return gaps
}
