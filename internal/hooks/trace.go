package hooks

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/observe"
)

// hookRun is one run of a hook, as the trace shows it.
type hookRun struct {
	root      observe.Process
	processes map[int]observe.Process // the root and all below it
	events    []observe.Event
}

var variable = regexp.MustCompile(`\$\{[^}]*\}|\$\w+`)

// pattern matches the hook's command as a CLI starts it, which may have filled in its variables.
func (h Hook) pattern() *regexp.Regexp {
	command, end := strings.TrimSpace(h.Command), `\s*$`
	if len(command) > observe.MaxArgument/4 { // strace may have cut it
		command, end = strings.ToValidUTF8(command[:observe.MaxArgument/4], ""), ""
	}
	literals := variable.Split(command, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	return regexp.MustCompile(`(?s)^\s*` + strings.Join(literals, `(?:\$\{[^}]*\}|\$\w+|'?/[^\s"]*)`) + end)
}

// runs finds the runs of a hook: the processes that were started with its command, by a shell or directly.
func (h Hook) runs(trace *observe.Trace) (runs []*hookRun) {
	pattern, roots := h.pattern(), map[int]bool{}
	for _, e := range trace.Events {
		if n := len(e.Argv); e.Kind == observe.KindExec && n > 0 {
			byShell := n > 2 && strings.HasSuffix(e.Argv[0], "sh") && pattern.MatchString(e.Argv[n-1])
			roots[e.PID] = roots[e.PID] || byShell || pattern.MatchString(strings.Join(e.Argv, " "))
		}
	}
	owner := map[int]*hookRun{}
	for _, p := range trace.Processes { // a parent comes before its children
		run := owner[p.Parent]
		if run == nil && roots[p.PID] {
			run = &hookRun{root: p, processes: map[int]observe.Process{}}
			runs = append(runs, run)
		}
		if run != nil {
			owner[p.PID], run.processes[p.PID] = run, p
		}
	}
	for _, e := range trace.Events {
		if run := owner[e.PID]; run != nil {
			run.events = append(run.events, e)
		}
	}
	return runs
}

// opened lists the files that the run read or started.
func (r *hookRun) opened() (names []string) {
	for _, e := range r.events {
		if e.Error == "" && (e.Kind == observe.KindRead || e.Kind == observe.KindExec) {
			names = append(names, e.Path)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// misses returns the run's failed attempts at a program or a file, those along the PATH first. It leaves
// out a search that found the name elsewhere, a file that the run then made, and git's many optional files.
func (r *hookRun) misses() []observe.Event {
	found, isGit, opened := map[string]bool{}, map[int]bool{}, r.opened()
	for _, e := range r.events {
		if e.Error == "" && e.Path != "" {
			found[path.Base(e.Path)] = true
			isGit[e.PID] = isGit[e.PID] || e.Kind == observe.KindExec && path.Base(e.Path) == "git"
		}
	}
	var onPath, others []observe.Event
	for _, e := range r.events {
		// A shell reads a script that it could not start, to say why.
		unfit := e.Kind == observe.KindExec && !isOnPath(e.Path) &&
			(e.Error == "EACCES" || e.Error == "ENOENT" && slices.Contains(opened, e.Path))
		switch {
		case isGit[e.PID]:
		case unfit, e.Error == "ENOENT" && !found[path.Base(e.Path)] && !isOnPath(e.Path):
			others = append(others, e)
		case e.Error == "ENOENT" && !found[path.Base(e.Path)]:
			onPath = append(onPath, e)
		}
	}
	return append(onPath, others...)
}

// isOnPath reports whether a file is in one of the sandbox's folders of programs.
func isOnPath(name string) bool {
	return strings.HasSuffix(path.Dir(name), "bin") && !paths.Within(name, "/home") && !paths.Within(name, "/workspace") && !paths.Within(name, "/Users")
}

// exited reports whether any process of the run ended with a status.
func (r *hookRun) exited(status int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.processes)), func(p observe.Process) bool { return p.Exit == status })
}

// pythonImport matches what a script imports as it starts, and in the first group the try around it.
var pythonImport = regexp.MustCompile(`(?m)^(try:\s*\n[ \t]+)?(?:import +(\w+)|from +(\w+)[\w.]* +import\b)`)

// builtIntoPython are the modules that may load without a file being opened.
var builtIntoPython = strings.Fields(`__future__ abc array atexit binascii builtins cmath codecs errno faulthandler fcntl gc genericpath
	grp importlib io itertools marshal math os posix posixpath pwd pyexpat runpy select site stat sys syslog time unicodedata zipimport zlib`)

// missingModule names a module that a script in Python or Node did not find.
func (r *hookRun) missingModule(scripts map[string]string, text string) string {
	opened := strings.Join(r.opened(), "\n")
	for _, name := range r.opened() {
		if path.Ext(name) != ".py" && !strings.Contains(strings.SplitN(scripts[name], "\n", 2)[0], "python") {
			continue
		}
		// Python looks in a folder's listing, so no call fails. But a module that it found, it opened.
		for _, m := range pythonImport.FindAllStringSubmatch(scripts[name], -1) {
			module := m[2] + m[3]
			loaded := strings.Contains(opened, "/"+module+".") || strings.Contains(opened, "/"+module+"/")
			if !loaded && !slices.Contains(builtIntoPython, module) && strings.Contains(opened, "/python3") && (m[1] != "" || r.exited(1)) {
				return module
			}
		}
	}
	for _, e := range r.events {
		_, rest, _ := strings.Cut(e.Path, "/node_modules/")
		module, isPackage := strings.CutSuffix(rest, "/package.json")
		if isPackage && e.Error == "ENOENT" && strings.Contains(text, module) && !strings.Contains(opened, "/node_modules/"+module+"/") {
			return module
		}
	}
	return ""
}

// wasDue reports whether a trial did something that the CLI should have run the hook for.
func (h Hook) wasDue(trace *observe.Trace, toolNames map[string]string) bool {
	matcher, err := regexp.Compile("^(?:" + h.matcher + ")$")
	return !h.conditional && slices.ContainsFunc(trace.Events, func(e observe.Event) bool {
		if slices.Contains(promptEvents, h.Event) {
			return e.Kind == observe.KindToolCall
		}
		// A call that failed may have been turned down before its hooks.
		if e.Kind != observe.KindToolResult || e.Error != "" || !slices.Contains(toolEvents, h.Event) {
			return false
		}
		tool := cmp.Or(toolNames[e.Tool], e.Tool)
		if h.Event == "preToolUse" {
			tool = e.Tool
		}
		return h.matcher == "" || h.matcher == "*" || err == nil && matcher.MatchString(tool)
	})
}
