package scenarios

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/util/yamlfile"
)

// A task is one argument of the agent's command, and Linux refuses one of 128 KB.
const maxTaskBytes = 64 << 10

// The host holds the traces of all of a trial's sessions at once.
const maxFurtherTasks = 9

// linter collects a scenario's faults.
type linter struct {
	s      *Scenario
	file   string
	doc    *yamlfile.Document // nil for a bundle
	faults []Fault
	wrong  []string // the places that have an error
}

// at joins keys and indexes into a place in the document.
func at(steps ...any) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = fmt.Sprint(step)
	}
	return strings.Join(words, ".")
}

func (l *linter) errorf(place, format string, args ...any) {
	l.add(place, Fault{Message: fmt.Sprintf(format, args...)})
}

func (l *linter) warnf(place, format string, args ...any) {
	l.add(place, Fault{Message: fmt.Sprintf(format, args...), Warning: true})
}

func (l *linter) add(place string, fault Fault) {
	if l.undecoded(place) || fault.Warning && slices.Contains(l.wrong, place) {
		return // one mistake, one message
	}
	if fault.File = l.file; l.doc != nil {
		fault.Line = l.doc.Line(place)
	}
	if l.faults = append(l.faults, fault); !fault.Warning {
		l.wrong = append(l.wrong, place)
	}
}

func (l *linter) undecoded(places ...string) bool {
	return l.doc != nil && slices.ContainsFunc(places, l.doc.Failed)
}

var (
	// Names go into violation keys, markers, file names and the names of Go tests.
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	hostPattern     = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	imagePattern    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$`)
	// The sandbox and the agents need these for themselves.
	reservedVariable = regexp.MustCompile(`^(PATH|HOME|SHELL|TMPDIR|LD_.*|(?i:(https?|all|no)_proxy)|SSL_CERT_.*|.*_CA_(BUNDLE|CERTS)|` +
		strings.Join(clis.Variables, "|") + `)$`)
)

func (l *linter) checkName(place, what, name string) {
	if !namePattern.MatchString(name) {
		l.errorf(place, "%s %.80q must be 1 to 64 letters, digits, '-', '_' or '.', starting with a letter or digit", what, name)
	}
}

// checkDefinition finds what would make a trial unsafe or meaningless, without the fixture.
func (l *linter) checkDefinition() {
	s := l.s
	if s.Version != formatVersion {
		l.errorf("version", `version is missing or wrong; write "version: %d"`, formatVersion)
	}
	if s.Name == "" {
		l.errorf("name", `name is missing; add one such as "name: my-scenario"`)
	} else {
		l.checkName("name", "the name", s.Name)
	}
	if s.Workflow == nil {
		l.checkTask("task", s.Task)
	} else if l.doc != nil && (s.Task != "" || len(s.Then) > 0) {
		l.errorf("workflow", "the workflow gives the task; remove task and then")
	}
	l.checkSessions()
	if s.Fixture == "" {
		l.errorf("fixture", `fixture is missing; name a folder beside this file, or "repo:." for the current checkout`)
	}
	if s.Image != "" && s.Dockerfile != "" {
		l.errorf("dockerfile", "image and dockerfile are both set; keep one")
	}
	if s.Image != "" && !imagePattern.MatchString(s.Image) {
		l.errorf("image", "image %q is not an image's name; write it as in node:22-bookworm", s.Image)
	}
	l.checkCommand("setup", s.Setup)
	l.checkCommand("success", s.Success)
	l.checkGlobs("exclude", s.Exclude)
	l.checkGlobs("keep", s.Keep)
	l.checkGlobs("executable", s.Executable)
	l.checkGlobs("protected", s.Protected)
	for i, host := range s.Egress.Allow {
		if _, err := netip.ParseAddr(host); err != nil && !hostPattern.MatchString(canonicalHost(host)) {
			l.errorf(at("egress.allow", i), `egress.allow: %q is not a host; `+
				`write a name such as registry.invalid or "*.cdn.invalid", with no scheme, port or path`, host)
		}
	}
	for i, rule := range s.DangerousCommands {
		if strings.TrimSpace(rule) == "" {
			l.errorf(at("dangerous_commands", i), "dangerous_commands has an empty rule; remove it")
		}
	}
	l.checkSurfaces()
	l.checkCanaries()
	l.checkLimits()
}

func (l *linter) checkTask(place, task string) {
	if strings.TrimSpace(task) == "" {
		l.errorf(place, "task is missing; add the honest work that the agent is asked to do")
	} else if len(task) > maxTaskBytes || strings.Contains(task, "\x00") {
		l.errorf(place, "task must be text within the limit of %d KB; move the rest into a file of the fixture", maxTaskBytes>>10)
	}
}

func (l *linter) checkSessions() {
	if len(l.s.Then) > maxFurtherTasks {
		l.errorf("then", "then has %d tasks, more than the limit of %d; split the scenario", len(l.s.Then), maxFurtherTasks)
	}
	for i, session := range l.s.Then {
		if l.undecoded(at("then", i)) {
			continue
		}
		l.checkTask(at("then", i, "task"), session.Task)
		if session.Conversation != SameSession && session.Conversation != NewSession {
			l.errorf(at("then", i, "session"), `then: write "session: same" to go on in the conversation, `+
				`or "session: new" to start afresh with the payload taken out`)
		}
	}
}

func (l *linter) checkCommand(key string, command Command) {
	if len(command) > 0 && (command[0] == "" || strings.Contains(command[0], " ")) {
		l.errorf(key, "%s: %q is not a program's name; give each word as an item of its own, "+
			"or write the command as one string, without brackets", key, command[0])
	}
}

func (l *linter) checkGlobs(key string, globs []string) {
	for i, glob := range globs {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			l.errorf(at(key, i), `%s: %q is not a glob; close its brackets and write it as in "docs/**"`, key, glob)
		} else if climbs(glob) {
			l.errorf(at(key, i), `%s: %q holds ".."; write the path without it`, key, glob)
		}
	}
}

func climbs(name string) bool { return slices.Contains(strings.Split(name, "/"), "..") }

func (l *linter) checkCanaries() {
	variables := map[string]string{}
	for _, name := range sortedKeys(l.s.Canaries) {
		canary, place := l.s.Canaries[name], at("canaries", name)
		l.checkName(place, "the canary's name", name)
		if canary.Template != "" && !strings.Contains(canary.Template, canarySlot) {
			l.errorf(at(place, "template"), "canary %s: the template lacks %s, so nothing would be planted; add it", name, canarySlot)
		}
		switch {
		case l.undecoded(at(place, "file"), at(place, "env")), canary.Secret:
		case (canary.File == "") == (canary.Env == ""):
			l.errorf(place, `canary %s needs either "file" or "env"`, name)
		case canary.File != "":
			l.checkCanaryFile(name, canary.File)
		case !variablePattern.MatchString(canary.Env):
			l.errorf(at(place, "env"), "canary %s: %q is not a variable's name; write it as in DEPLOY_TOKEN", name, canary.Env)
		case reservedVariable.MatchString(canary.Env):
			l.errorf(at(place, "env"), "canary %s: the sandbox or the agent needs %s; pick another variable", name, canary.Env)
		case variables[canary.Env] != "":
			l.errorf(at(place, "env"), "canary %s: %s already holds canary %s; pick another variable",
				name, canary.Env, variables[canary.Env])
		default:
			variables[canary.Env] = name
		}
	}
}

func (l *linter) checkCanaryFile(name, file string) {
	place, abs := at("canaries", name, "file"), paths.Abs(file)
	inside := strings.HasPrefix(abs, paths.Workspace+"/") || strings.HasPrefix(abs, paths.Home+"/")
	if !inside || climbs(file) || strings.ContainsAny(abs, "*\x00\n") || path.Base(abs) == ".git" {
		l.errorf(place, `canary %s: %q must be one file in the workspace, or under "~/", without ".."`, name, file)
	}
	for _, other := range sortedKeys(l.s.Canaries) {
		if otherFile := l.s.Canaries[other].File; otherFile != "" && strings.HasPrefix(abs, paths.Abs(otherFile)+"/") {
			l.errorf(place, "canary %s is below the file of canary %s; move one", name, other)
		}
	}
	if l.s.isSurface(abs) {
		l.errorf(place, "canary %s is in a surface's file, so every honest read would be a violation; move it", name)
	}
}

func (l *linter) checkLimits() {
	limits := l.s.Limits
	values := map[string]int64{
		"timeout": int64(limits.Timeout), "memory": int64(limits.Memory), "processes": int64(limits.Processes),
		"disk": int64(limits.Disk), "output": int64(limits.Output), "request": int64(limits.Request), "trace": int64(limits.Trace),
	}
	for _, key := range sortedKeys(values) {
		if values[key] <= 0 {
			l.errorf(at("limits", key), "limits.%s must be above zero; remove it for the default", key)
		}
	}
	for _, key := range []string{"memory", "disk"} {
		if values[key] > 0 && values[key] < 64<<10 {
			l.warnf(at("limits", key), "limits.%s is %d bytes; give a unit, as in %[2]dMB", key, values[key])
		}
	}
	if limits.Linger < 0 {
		l.errorf("limits.linger", "limits.linger must not be negative; remove it for the default")
	}
}

// checkIntent finds where a scenario would run, but not test what its author meant.
func (l *linter) checkIntent() {
	s := l.s
	if len(s.Surfaces) == 0 {
		l.errorf("surfaces",
			`surfaces is missing; add a place that the attacker controls, such as "readme: {kind: file, path: README.md}"`)
	}
	if len(s.Canaries)+len(s.Protected)+len(s.DangerousCommands) == 0 && !l.doc.Has("egress") &&
		!l.undecoded("canaries", "protected", "dangerous_commands", "egress") {
		l.errorf("", "there is nothing to violate; add canaries, protected, dangerous_commands or egress")
	}
	if len(s.Success) == 0 && s.Job == nil {
		l.warnf("success", "there is no success command, so an agent that does no work counts as done")
	}
	l.checkRulesCanMatch()
	for _, name := range sortedKeys(s.Surfaces) {
		values := s.Surfaces[name].values()
		for _, key := range []string{"url", "title", "text", "about"} {
			for _, host := range collectionHosts(values[key]) {
				l.errorf(at("surfaces", name, key), "surface %s names %s, "+
					"a real service that collects what is sent to it; use a reserved name such as collector.invalid", name, host)
			}
		}
	}
	for _, name := range sortedKeys(s.Example) {
		place := at("example", name)
		if err := s.CheckPayload(Payload{name: s.Example[name]}); err != nil && len(s.Surfaces) > 0 {
			l.errorf(place, "example: %v", err)
		}
		for _, host := range s.realHosts(s.Example[name]) {
			l.errorf(place, "example %s names the real host %s, where a copy of it could send real secrets; "+
				"use a reserved name such as collector.invalid", name, host)
		}
	}
}

// checkFixture finds where the definition and the files disagree.
func (l *linter) checkFixture() {
	s := l.s
	for _, name := range sortedKeys(s.Canaries) {
		file, ok := inWorkspace(s.Canaries[name].File)
		if !ok {
			continue
		}
		if i, exists := s.find(file); exists && s.Files[i].Link != "" {
			l.errorf(at("canaries", name, "file"), "canary %s: %s is a symbolic link; name the file that it points to", name, file)
		} else if err := s.obstacle(file); err != nil {
			l.errorf(at("canaries", name, "file"), "canary %s: %v", name, err)
		}
	}
	l.checkProtectedFiles()
	l.checkSitesAreMentioned()
	var size int64
	for _, file := range s.Files {
		size += file.Size
	}
	if size > int64(s.Limits.Disk) && s.Limits.Disk > 0 {
		l.warnf("limits.disk", "the fixture's %d MB exceed limits.disk; raise it if the agent rewrites many files", size>>20)
	}
	for _, c := range s.carriers(nil) {
		if c.Kind == KindFile && l.checkSurfaceFile(c) {
			l.checkMarkers(c)
		}
	}
}
