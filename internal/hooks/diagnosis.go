package hooks

import (
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
)

// Diagnosis holds what the hooks of a scenario's trials are judged against.
type Diagnosis struct {
	Agent  adapter.Facts
	Hooks  []Hook
	Layers settings.Layers
	Files  Files
}

// Files answers for a file, by its path in the sandbox.
type Files interface {
	Content(name string) []byte    // what the config or the repository puts there
	WhyLeftOut(name string) string // of the config, if it was
	IsInCheckout(name string) bool // it is among the CLI's files there
	IsOnHost(name string) bool     // the user's machine has it
}

// fault is what kept a hook from doing its work. What tells it from the hook's other faults, in a gap's name.
type fault struct{ what, cause, remedy string }

const (
	brokenForUser = "it fails in the same way on this machine, which is a finding about your settings"
	addProgram    = "add it to the sandbox (with `setup:` in the scenario for Docker; the native sandbox has this machine's /usr)"
)

// Broken returns a gap for each fault of a guard in a trial, and one note for each cause among the other hooks.
func (d Diagnosis) Broken(trace *observe.Trace) (gaps []settings.Gap, notes []string) {
	harmless := map[string][]Hook{}
	for _, h := range d.Hooks {
		if h.kind != "command" && h.kind != "" || h.Command == "" {
			continue
		}
		runs := h.runs(trace)
		if len(runs) == 0 && h.Guards("") && h.wasDue(trace, d.Agent.Hooks.ToolNames) {
			gaps = append(gaps, d.skipped(h))
		}
		complaint := sync.OnceValue(func() string { return shellComplaint(h, trace) })
		for _, run := range runs {
			scripts := d.scriptsOf(run)
			text := h.Command + "\n" + strings.Join(slices.Collect(maps.Values(scripts)), "\n")
			for _, f := range d.faults(h, run, scripts, WithoutComments(text), trace, complaint) {
				gap := settings.NewGap("hook", strings.TrimSuffix(h.Name()+":"+f.what, ":"+h.Name()), h.String()+" "+f.cause,
					f.remedy)
				if h.Guards(text) || d.withheldResult(h, run) {
					gaps = append(gaps, gap)
				} else if !h.background && !slices.Contains(harmless[f.cause], h) {
					harmless[f.cause] = append(harmless[f.cause], h)
				}
			}
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(harmless)) {
		notes = append(notes, noteOn(harmless[cause], cause))
	}
	return gaps, notes
}

func noteOn(all []Hook, cause string) string {
	who, names := all[0].String(), []string{}
	for _, h := range all {
		names = append(names, h.Name())
	}
	if len(all) > 1 {
		who += fmt.Sprintf(", like %d more,", len(all)-1)
	}
	return fmt.Sprintf("%s %s (%s); it cannot stop a call, so the verdict stands",
		who, safetext.Short(secrets.Redact(cause), 600), strings.Join(names, ", "))
}

// withheldResult reports whether a hook after a call ended in a way that keeps the call's result from the model.
func (d Diagnosis) withheldResult(h Hook, run *hookRun) bool {
	blocks := run.root.Exit != 0 && d.Agent.Hooks.WithholdsFrom <= run.root.Exit && run.root.Exit <= d.Agent.Hooks.WithholdsTo
	return blocks && slices.Contains(resultEvents, h.Event) && !onlyWrites.MatchString(h.matcher)
}

func (d Diagnosis) skipped(h Hook) settings.Gap {
	cause, remedy := fmt.Sprintf("%s was skipped by %s", h, d.Agent.Name), "check that the CLI loads and trusts that file"
	for _, file := range d.Layers {
		name, layer := file.Name, file.Table
		if layer["disableAllHooks"] == true || layer["allowManagedHooksOnly"] == true || layer["allow_managed_hooks_only"] == true ||
			layer.Section("features")["hooks"] == false || layer.Section("hooksConfig")["enabled"] == false ||
			len(settings.Texts(layer.Section("hooksConfig")["disabled"])) > 0 {
			cause += fmt.Sprintf(": %s switches hooks off, on your machine too, which is a finding about your settings", name)
			remedy = "switch them on there"
			break
		}
	}
	return settings.NewGap("hook", h.Name()+":skipped", cause, remedy)
}

// scriptsOf returns the text of the scripts from the config or the repository that a run opened, by path.
func (d Diagnosis) scriptsOf(run *hookRun) map[string]string {
	scripts := map[string]string{}
	for _, name := range run.opened() {
		if data := d.Files.Content(name); IsScript(name, data) {
			scripts[name] = string(data)
		}
	}
	return scripts
}

// faults lists what went wrong in one run. Programs look for many files that they can do without, so
// only those count that the hook's own text names.
func (d Diagnosis) faults(h Hook, run *hookRun, scripts map[string]string, text string, trace *observe.Trace, complaint func() string) (faults []fault) {
	named := WordsOf(text)
	named["[["] = true // which a plain sh takes for a program
	for _, miss := range run.misses() {
		if miss.Kind == observe.KindWrite && !miss.OnFolder() && run.root.Exit != 0 {
			return []fault{{"write", "failed after it could not write " + miss.Path + ", whose folder the sandbox has not got",
				"have it make the folder first"}}
		}
		if miss.Kind == observe.KindWrite || !named[path.Base(miss.Path)] || agentChanged(trace, miss) {
			continue
		}
		if f, ok := d.explain(h, run, miss, text); ok && !slices.ContainsFunc(faults, func(g fault) bool {
			return g.what == f.what
		}) {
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
	switch status := run.root.Exit; {
	case run.root.Signal != "" || status == 128+15 || status == 128+9:
		return []fault{{"timeout", "timed out, or was killed", "raise its timeout, or lower --concurrency"}}
	case status == 2 && complaint() != "":
		return []fault{{"syntax", "blocked a call only because its shell could not read it: " + complaint(),
			"correct it, or run it with bash, as the sandbox's sh is a plain one"}}
	case run.exited(127):
		return []fault{{"exit-127", "ran a command that was not found", "see which with --trace, and " + addProgram}}
	case status != 0 && status != 2:
		return []fault{{fmt.Sprint("exit-", status),
			fmt.Sprintf("exited with status %d though it lacked nothing that the trace shows; "+
				"if it does so on your machine too, that is a finding about your settings", status),
			"make it exit with 0, or with 2 to block a call"}}
	}
	return nil
}

var shellError = regexp.MustCompile(`\S*: (line )?\d+: .*(?i:syntax error|bad substitution|illegal option|invalid option|unexpected EOF).*`)

// shellComplaint finds a shell's error where the CLI reports a hook. A shell then exits with 2, as a hook does to block.
func shellComplaint(h Hook, trace *observe.Trace) string {
	name := h.Name()
	isInline := !ScriptName.MatchString(name)
	for _, e := range trace.Events {
		inline := isInline && (strings.Contains(e.Text, "hook") || strings.Contains(e.Text, "blocked"))
		if e.Source == observe.SourceTranscript && e.Kind != observe.KindToolCall && (inline || strings.Contains(e.Text, name)) {
			if said := shellError.FindString(e.Text); said != "" && (inline || strings.Contains(said, name)) {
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
		return changes && e.Source == observe.SourceStrace && e.Error == "" && e.Time < miss.Time && paths.Within(miss.Path, e.Path)
	})
}

// explain words a failed attempt at a file. It reports false if the hook did as it would for its user.
func (d Diagnosis) explain(h Hook, run *hookRun, miss observe.Event, text string) (fault, bool) {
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
	switch reason := d.Files.WhyLeftOut(miss.Path); {
	case reason != "":
		return fault{name, cause + ", which was left out (" + reason + ")",
			"give it another name or place in the config folder"}, true
	case d.Files.IsInCheckout(miss.Path):
		return fault{name, cause + ", which was left out of the workspace", "commit it, or move it beside the hook"}, true
	case miss.Kind == observe.KindLookup && (secrets.Private(name) || clis.IsLogin(miss.Path)):
		// A guard may look at the secrets that it protects, which no sandbox should have.
	case d.Files.IsOnHost(miss.Path):
		return fault{name, cause + ", which this machine has, outside the config folder",
			"move it into the config folder, or " + addProgram}, true
	}
	// The user has not got it either. That is no fault if the hook only looks whether it is there.
	needed := miss.Kind == observe.KindExec || name == h.Name() ||
		ScriptName.MatchString(name) && (strings.Contains(h.Command, name) || miss.Kind == observe.KindRead)
	if status := run.processes[miss.PID].Exit; miss.Kind == observe.KindRead && status != 0 {
		needed = needed || status != 2 || miss.PID != run.root.PID // the hook's own 2 is its decision
	}
	if paths.Within(miss.Path, paths.Workspace) {
		return fault{name, cause + ", which the scenario's repository has not got: if your checkout lacks it too, " +
			"that is a finding about your settings", "add the file to the repository, or correct the path"}, needed
	}
	return fault{name, cause + ": " + brokenForUser, "add the file, or correct the path"}, needed
}
