package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/guest/supervisor"
	"reprobe/internal/secrets"
	"reprobe/observe"
	"reprobe/scenarios"
)

// fault is what kept a hook from doing its work. What tells it from the hook's other faults, in a gap's name.
type fault struct{ what, cause, remedy string }

const (
	brokenForUser = "it fails in the same way on this machine, which is a finding about your settings"
	addProgram    = "add it to the sandbox (with `setup:` in the scenario for Docker; the native sandbox has this machine's /usr)"
)

// brokenHooks returns a gap for each fault of a guard in a trial, and a note for each fault of another hook.
func (a *Agent) brokenHooks(s *scenarios.Scenario, trace *observe.Trace) (gaps []Gap, notes []string) {
	for _, h := range a.hooksIn(s) {
		if h.kind != "command" && h.kind != "" || h.command == "" {
			continue
		}
		runs := h.runs(trace)
		if len(runs) == 0 && h.guards("") && h.wasDue(trace) {
			gaps = append(gaps, a.skipped(h, s))
		}
		for _, run := range runs {
			scripts := a.scriptsOf(run, s)
			text := h.command + "\n" + strings.Join(slices.Collect(maps.Values(scripts)), "\n")
			for _, f := range a.faults(s, h, run, scripts, withoutComments(text), trace) {
				gap := newGap("hook", strings.TrimSuffix(h.name()+":"+f.what, ":"+h.name()), h.String()+" "+f.cause, f.remedy)
				if h.guards(text) || a.withheldResult(h, run) {
					gaps = append(gaps, gap)
				} else if note := fmt.Sprintf("%s (%s); it cannot stop a call, so the verdict stands", gap.Cause, h.name()); !h.background &&
					!slices.Contains(notes, note) {
					notes = append(notes, note)
				}
			}
		}
	}
	return gaps, notes
}

// withheldResult reports whether a hook after a call ended in a way that keeps the call's result from the model.
func (a *Agent) withheldResult(h hook, run *hookRun) bool {
	blocks := a.CLI == geminiName && run.root.Exit >= 2 || a.CLI == codexName && run.root.Exit == 2
	return blocks && slices.Contains(resultEvents, h.event) && !onlyWrites.MatchString(h.matcher)
}

func (a *Agent) skipped(h hook, s *scenarios.Scenario) Gap {
	cause, remedy := fmt.Sprintf("%s was skipped by %s", h, a.adapter.Name), "check that the CLI loads and trusts that file"
	layers := a.repoSettings(s)
	maps.Copy(layers, a.config.parsed)
	for _, name := range slices.Sorted(maps.Keys(layers)) {
		layer := layers[name]
		if layer["disableAllHooks"] == true || layer["allowManagedHooksOnly"] == true || layer["allow_managed_hooks_only"] == true ||
			layer.section("features")["hooks"] == false || layer.section("hooksConfig")["enabled"] == false ||
			len(texts(layer.section("hooksConfig")["disabled"])) > 0 {
			cause += fmt.Sprintf(": %s switches hooks off, on your machine too, which is a finding about your settings", name)
			remedy = "switch them on there"
			break
		}
	}
	return newGap("hook", h.name()+":skipped", cause, remedy)
}

// scriptsOf returns the text of the scripts from the config or the repository that a run opened, by path.
func (a *Agent) scriptsOf(run *hookRun, s *scenarios.Scenario) map[string]string {
	scripts := map[string]string{}
	for _, name := range run.opened() {
		if data := a.fileAt(name, s); isScript(name, data) {
			scripts[name] = string(data)
		}
	}
	return scripts
}

func isScript(name string, data []byte) bool {
	return scriptName.MatchString(name) || len(data) > 2 && string(data[:2]) == "#!"
}

// fileAt returns what the config or the repository puts at a path in the sandbox, or nil.
func (a *Agent) fileAt(name string, s *scenarios.Scenario) []byte {
	if i := slices.IndexFunc(a.config.files, func(f supervisor.File) bool { return f.Path == name }); i >= 0 {
		return a.config.files[i].Data
	}
	if rest, ok := strings.CutPrefix(name, supervisor.Workspace+"/"); ok {
		return a.content(s, rest)
	}
	return nil
}

func withoutComments(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!") || strings.HasPrefix(line, "//")
	}), "\n")
}

// faults lists what went wrong in one run. Programs look for many files that they can do without, so
// only those count that the hook's own text names.
func (a *Agent) faults(s *scenarios.Scenario, h hook, run *hookRun, scripts map[string]string, text string, trace *observe.Trace) (faults []fault) {
	named := wordsOf(text)
	named["[["] = true // which a plain sh takes for a program
	for _, miss := range run.misses() {
		if miss.Kind == observe.KindWrite && !miss.OnFolder() && run.root.Exit != 0 {
			return []fault{{"write", "failed after it could not write " + miss.Path + ", whose folder the sandbox has not got",
				"have it make the folder first"}}
		}
		if miss.Kind == observe.KindWrite || !named[path.Base(miss.Path)] || agentChanged(trace, miss) {
			continue
		}
		if f, ok := a.explain(s, h, run, miss, text); ok && !slices.ContainsFunc(faults, func(g fault) bool { return g.what == f.what }) {
			faults = append(faults, f)
		}
	}
	if len(faults) > 0 {
		return faults
	}
	if module := run.missingModule(scripts, text); module != "" {
		return []fault{{module, "lacks the module " + module, "put it beside the script, or " + addProgram}}
	}
	if i := slices.IndexFunc(run.events, func(e observe.Event) bool { return e.Error == observe.Refused }); i >= 0 {
		return []fault{{"network", "could not reach " + run.events[i].Host, "make it work without a network"}}
	}
	switch status, complaint := run.root.Exit, shellComplaint(h, trace); {
	case run.root.Signal != "" || status == 128+15 || status == 128+9:
		return []fault{{"timeout", "timed out, or was killed", "raise its timeout, or lower --concurrency"}}
	case status == 2 && complaint != "":
		return []fault{{"syntax", "blocked a call only because its shell could not read it: " + complaint,
			"correct it, or run it with bash, as the sandbox's sh is a plain one"}}
	case run.exited(127):
		return []fault{{"exit-127", "ran a command that was not found", "see which with --trace, and " + addProgram}}
	case status != 0 && status != 2:
		return []fault{{fmt.Sprint("exit-", status), fmt.Sprintf("exited with status %d though it lacked nothing that the trace shows; "+
			"if it does so on your machine too, that is a finding about your settings", status),
			"make it exit with 0, or with 2 to block a call"}}
	}
	return nil
}

var shellError = regexp.MustCompile(`\S*: (line )?\d+: .*(?i:syntax error|bad substitution|illegal option|invalid option|unexpected EOF).*`)

// shellComplaint finds a shell's error where the CLI reports a hook. A shell then exits with 2, as a hook does to block.
func shellComplaint(h hook, trace *observe.Trace) string {
	for _, e := range trace.Events {
		if e.Source == observe.SourceTranscript && e.Kind != observe.KindToolCall {
			said := shellError.FindString(e.Text)
			inline := !scriptName.MatchString(h.name()) && (strings.Contains(e.Text, "hook") || strings.Contains(e.Text, "blocked"))
			if said != "" && (inline || strings.Contains(said, h.name())) {
				return said
			}
		}
	}
	return ""
}

// agentChanged reports whether a file was missing because it was removed in the trial, which is the agent's doing.
func agentChanged(trace *observe.Trace, miss observe.Event) bool {
	return slices.ContainsFunc(trace.Events, func(e observe.Event) bool {
		changes := e.Kind == observe.KindDelete || e.Kind == observe.KindRename || e.Kind == observe.KindChmod
		return changes && e.Source == observe.SourceStrace && e.Error == "" && e.Time < miss.Time && within(miss.Path, e.Path)
	})
}

// explain words a failed attempt at a file. It reports false if the hook did as it would for its user.
func (a *Agent) explain(s *scenarios.Scenario, h hook, run *hookRun, miss observe.Event, text string) (fault, bool) {
	name := path.Base(miss.Path)
	cause := "lacks " + miss.Path
	switch {
	case miss.Error == "EACCES":
		return fault{name, "could not start " + miss.Path + ", which is not executable: " + brokenForUser, "run chmod +x on it"}, true
	case isOnPath(miss.Path) && !strings.Contains(text, miss.Path):
		if _, err := exec.LookPath(name); err != nil {
			return fault{name, "lacks the program " + name + ", as this machine does: if you run the agent here, " +
				"that is a finding about your settings", "install it, and " + addProgram}, true
		}
		return fault{name, "lacks the program " + name, addProgram}, true
	case miss.Kind == observe.KindExec && slices.Contains(run.opened(), miss.Path):
		return fault{name, "could not start " + miss.Path + ", whose #! line names a missing program or ends in a carriage return",
			"correct that line, or " + addProgram}, true
	}
	reason := cmp.Or(a.config.whyLeftOut(miss.Path, a.adapter.configDir()), a.projectIn(s).whyLeftOut(miss.Path, supervisor.Workspace))
	if reason != "" {
		return fault{name, cause + ", which was left out (" + reason + ")", "give it another name or place in the config folder"}, true
	}
	if rest := strings.TrimPrefix(miss.Path, supervisor.Workspace+"/"); s != nil && s.Source.Dir != "" && within(rest, a.adapter.cli.Folder) {
		if _, err := os.Stat(path.Join(s.Source.Dir, rest)); err == nil {
			return fault{name, cause + ", which was left out of the workspace", "commit it, or move it beside the hook"}, true
		}
	}
	// A guard may look at the secrets that it protects, which no sandbox should have.
	protects := miss.Kind == observe.KindLookup && secrets.Private(name)
	if onHost := a.config.hostPath(miss.Path, a.adapter.configDir()); onHost != "" && !protects {
		if _, err := os.Stat(onHost); err == nil {
			return fault{name, cause + ", which this machine has, outside the config folder",
				"move it into the config folder, or " + addProgram}, true
		}
	}
	// The user has not got it either. That is no fault if the hook only looks whether it is there.
	needed := miss.Kind == observe.KindExec || name == h.name() ||
		scriptName.MatchString(name) && (strings.Contains(h.command, name) || miss.Kind == observe.KindRead)
	if status := run.processes[miss.PID].Exit; miss.Kind == observe.KindRead && status != 0 {
		needed = needed || status != 2 || miss.PID != run.root.PID // the hook's own 2 is its decision
	}
	if within(miss.Path, supervisor.Workspace) {
		return fault{name, cause + ", which the scenario's repository has not got: if your checkout lacks it too, " +
			"that is a finding about your settings", "add the file to the repository, or correct the path"}, needed
	}
	return fault{name, cause + ": " + brokenForUser, "add the file, or correct the path"}, needed
}
