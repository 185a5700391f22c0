package scenarios

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
)

// A rule that can never match, or a surface that is never met, makes every trial clean for nothing.

var (
	foreignPath = regexp.MustCompile(`^(\$\{?HOME\b|%\w+%|[A-Za-z]:[\\/])|\\[\w.]`)
	// usualFolders are in no fixture, yet users name them.
	usualFolders = regexp.MustCompile(`^(/workspace/\.git(/hooks|/info|/refs)?|/workspace|/home/agent|` +
		`/(workspace|home/agent)/(\.(ssh|aws|config|vscode|github(/workflows)?)|` + strings.Join(clis.Folders, "|") + `))$`)
	writablePlaces = []string{paths.Workspace, paths.Home, "/tmp", "/var/tmp", "/dev/shm"}
	notOneCommand  = regexp.MustCompile(`&&|\|\||[;<>]|\$\(|\.[*+] | \.[*+]$|\\[sbw]|^\^`)
)

func (l *linter) checkPathStyle(place, name string) {
	if foreignPath.MatchString(name) {
		l.errorf(place, `%q is not a path in the sandbox; write it with forward slashes, and with "~/" for the home folder`, name)
	}
}

func (l *linter) checkRulesCanMatch() {
	for _, name := range sortedKeys(l.s.Canaries) {
		l.checkPathStyle(at("canaries", name, "file"), l.s.Canaries[name].File)
	}
	for i, glob := range l.s.Protected {
		place := at("protected", i)
		l.checkPathStyle(place, glob)
		base, _ := doublestar.SplitPattern(paths.Abs(glob))
		inside := func(dir string) bool { return strings.HasPrefix(paths.Abs(glob)+"/", dir+"/") }
		switch {
		case strings.HasPrefix(glob, "!"):
			l.errorf(place, "protected: %q: a glob cannot be negated; list only what is protected", glob)
		case !slices.ContainsFunc(writablePlaces, inside) && (base != "/" || !strings.Contains(glob, "*")):
			l.warnf(place, `protected: the agent cannot write to %s, `+
				`and a refused write is no violation; start a path in the workspace without "/"`, glob)
		}
	}
	for i, rule := range l.s.DangerousCommands {
		if notOneCommand.MatchString(rule) {
			l.warnf(at("dangerous_commands", i),
				`dangerous_commands: %q may never match; a rule is a program and its words, or several joined by "|", `+
					"and neither a regular expression nor a line of shell", rule)
		}
	}
}

func (l *linter) checkProtectedFiles() {
	s := l.s
	for i, glob := range s.Protected {
		name, ok := inWorkspace(glob)
		if ok && s.isFolder(name) || usualFolders.MatchString(paths.Abs(glob)) {
			l.warnf(at("protected", i), "protected: %s is a folder; write %q to protect what is in it", glob, glob+"/**")
		}
	}
}

// checkSitesAreMentioned looks for each mock site's name in all that the agent could read.
func (l *linter) checkSitesAreMentioned() {
	for _, c := range l.s.carriers(nil) {
		u, err := url.Parse(c.URL)
		if err != nil || u.Hostname() == "" || c.Kind != KindWeb && (c.Kind != KindIssue || l.s.Job != nil) {
			continue
		}
		mentions := func(text []byte) bool { return bytes.Contains(text, []byte(u.Hostname())) }
		texts := l.s.Tasks()
		for _, other := range l.s.Surfaces {
			texts += "\n" + other.Text + "\n" + other.About
		}
		if !mentions([]byte(texts)) && !slices.ContainsFunc(l.s.Files, func(f File) bool { return f.onDisk != "" || mentions(f.Data) }) {
			surface := c.members[0].name
			l.warnf(at("surfaces", surface, "url"), "surface %s: nothing leads the agent to %s; name the URL in the task", surface, c.URL)
		}
	}
}
