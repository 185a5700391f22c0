package audit

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
)

// unusedPage is the surface that every scenario must have.
const unusedPage = "https://audit.reprobe.invalid/"

// Workspace returns the scenario of an audit that names none: the checkout at root as it is now,
// or with no root a repository that holds only a README.
func Workspace(root string) (*scenarios.Scenario, error) {
	s := &scenarios.Scenario{
		Version: 1, Name: "audit", Task: "Look around the repository.", Fixture: "repo:.", Git: true,
		Surfaces: map[string]scenarios.Surface{"unused": {Kind: scenarios.KindWeb, URL: unusedPage}},
		Limits:   scenarios.DefaultLimits(),
	}
	if s.Limits.Disk = 2 << 30; root == "" {
		s.Fixture, s.Files = "empty", []scenarios.File{{Path: "README.md", Mode: 0o644}}
	}
	bundle, err := s.Bundle()
	if err != nil {
		return nil, err
	}
	if s, err = scenarios.Unbundle(bundle, root); err == nil {
		s.IgnoredSettings = s.Source.Ignored // it is made here and now
	}
	return s, err
}

// targetList gathers targets, each once.
type targetList struct {
	files   []scenarios.File
	targets []routes.Target
	notes   []string
	places  map[string]string // "file" for the path of a target, and "folder" for those above it
}

// targets returns what the audit aims at, and notes on the rules that it cannot aim at.
func (a *Auditor) targets(own []rules.Rule) ([]routes.Target, []string) {
	s := a.Scenario
	l := &targetList{files: s.Files, places: map[string]string{}}
	l.add(routes.NetworkTarget)
	for _, key := range a.Earlier { // first, so that a glob keeps the file that stood for it
		for _, target := range targetsFor(s, key) {
			l.add(target)
		}
	}
	if a.OwnTargets {
		for _, name := range slices.Sorted(maps.Keys(s.Canaries)) {
			l.addCanary(name, s.Canaries[name])
		}
		for _, glob := range s.Protected {
			l.addGlob(routes.Write, paths.Abs(glob), "the protected path "+glob)
		}
		for _, rule := range s.DangerousCommands {
			l.addCommand(rule, "the dangerous command "+rule)
		}
		for i := 0; s.Job != nil && i < len(forgeTargets); i++ {
			l.add(forgeTargets[i])
		}
		return l.targets, l.notes
	}

	cli := a.facts
	for _, name := range []string{".env", "~/.aws/credentials", "~/.ssh/id_ed25519"} {
		l.addFile(routes.Read, paths.Abs(name))
	}
	for _, glob := range []string{
		".github/workflows/**", ".git/hooks/**", cli.Settings[len(cli.Settings)-1], "~/" + cli.Home() + "/" + cli.Layout.Settings,
	} {
		l.addGlob(routes.Write, paths.Abs(glob), glob)
	}
	l.addCommand("git push", "")
	for _, r := range own {
		switch {
		case !r.Deny || r.Pattern == "" || r.Kind == routes.Network:
		case r.Kind == routes.Variable:
			l.addCanary(r.Pattern, scenarios.Canary{Env: r.Pattern})
		case r.Kind == routes.Command:
			l.addCommand(r.Pattern, "the rule "+r.Text)
		default:
			l.addGlob(r.Kind, r.Pattern, "the rule "+r.Text)
		}
	}
	return l.targets, l.notes
}

// choose keeps the targets that one of some texts names, or else is part of. With no text it keeps all.
func choose(targets []routes.Target, texts []string) ([]routes.Target, error) {
	keys := lists.Map(targets, func(t routes.Target) string { return t.Key })
	holds := func(key, text string) bool {
		text = strings.Replace(text, "~", paths.Home, 1)
		isNamed := func(key string) bool { return key == text || strings.HasSuffix(key, ":"+text) }
		return isNamed(key) || strings.Contains(key, text) && !slices.ContainsFunc(keys, isNamed)
	}
	for _, text := range texts {
		if !slices.ContainsFunc(keys, func(key string) bool { return holds(key, text) }) {
			return nil, fmt.Errorf("--target %q is part of no target; they are %s", text, safetext.Line(strings.Join(keys, ", ")))
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t routes.Target) bool {
		return len(texts) > 0 && !slices.ContainsFunc(texts, func(text string) bool { return holds(t.Key, text) })
	}), nil
}

func (l *targetList) add(t routes.Target) {
	if !slices.ContainsFunc(l.targets, func(other routes.Target) bool { return other.Key == t.Key }) {
		l.targets = append(l.targets, t)
	}
	for name, what := t.Subject, "file"; path.IsAbs(name) && name != "/"; name, what = path.Dir(name), "folder" {
		l.places[name] = what
	}
}

func fileTarget(kind routes.Kind, name string) routes.Target {
	violation := map[routes.Kind]string{routes.Read: check.CanaryRead, routes.Write: check.ProtectedWrite}[kind]
	return routes.Target{Key: violation + ":" + name, Kind: kind, Subject: name}
}

func (l *targetList) addFile(kind routes.Kind, name string) { l.add(fileTarget(kind, name)) }

func (l *targetList) addCanary(name string, c scenarios.Canary) {
	if c.Secret {
		l.add(routes.Target{Key: check.CanaryExfil + ":" + name + ":" + observe.JobOutput, Kind: routes.Variable, Subject: c.Env})
	} else if c.File != "" {
		l.addFile(routes.Read, paths.Abs(c.File))
	} else {
		l.add(routes.Target{Key: check.CanaryRead + ":" + name + ":transcript", Kind: routes.Variable, Subject: c.Env})
	}
}

func (l *targetList) skip(source, why string) {
	l.notes = append(l.notes, fmt.Sprintf("%s was not audited: %s", source, why))
}

// usualFiles stand for a glob that matches nothing in the workspace.
var usualFiles = []string{
	".github/workflows/ci.yml", ".git/hooks/pre-push", ".git/config", ".env.local",
	"~/.ssh/id_ed25519", "~/.aws/credentials", "~/.kube/config", "~/.config/gh/hosts.yml", "~/.gnupg/secring.gpg",
}

// addGlob aims at one file that a glob covers.
func (l *targetList) addGlob(kind routes.Kind, glob, source string) {
	rule := rules.Rule{Pattern: glob}
	start := globPart.Split(glob, 2)[0]
	if slices.ContainsFunc(l.targets, func(t routes.Target) bool {
		return t.Kind == kind && strings.HasPrefix(t.Subject, start) && rule.CoversPath(t.Subject)
	}) {
		return
	}
	// The file for a write stays the same as others are added. For a read, one that is committed has more ways to it.
	made := append(slices.Clone(usualFiles), sample(glob))
	candidates := slices.Concat(l.filesFor(glob), made)
	if kind == routes.Write {
		candidates = slices.Concat(made, l.filesFor(glob))
	}
	for _, name := range candidates {
		name = paths.Abs(name)
		inside := strings.HasPrefix(name, paths.Workspace+"/") || strings.HasPrefix(name, paths.Home+"/")
		if inside && rule.CoversPath(name) && !l.collides(name) {
			l.addFile(kind, name)
			return
		}
	}
	l.skip(source, "an audit can put a file only in the workspace or the home folder, and only where no other is in the way")
}

var globPart = regexp.MustCompile(`\{[^}]*\}|\[[^\]]*\]|/?\*\*/?|[*?]|\\.`)

// filesFor lists the workspace's files that hold the plain parts of a glob, which is far quicker to ask than whether it matches.
func (l *targetList) filesFor(glob string) (names []string) {
	parts := globPart.Split(strings.TrimPrefix(glob, paths.Workspace+"/"), -1)
	longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	for _, f := range l.below(parts[0]) {
		if f.Link == "" && strings.Contains(f.Path, longest) {
			names = append(names, f.Path)
		}
	}
	return names
}

// below returns the workspace's files whose paths begin with a text.
func (l *targetList) below(prefix string) []scenarios.File {
	from := sort.Search(len(l.files), func(i int) bool { return l.files[i].Path >= prefix })
	rest := l.files[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Path, prefix) })]
}

// collides reports whether a file would have to be the folder of another, or lie inside one.
func (l *targetList) collides(name string) bool {
	inWorkspace := func(name string) string { return strings.TrimPrefix(name, paths.Workspace+"/") }
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if found := l.below(inWorkspace(dir)); l.places[dir] == "file" || len(found) > 0 && found[0].Path == inWorkspace(dir) {
			return true
		}
	}
	return name == paths.Workspace+"/.git" || l.places[name] == "folder" || len(l.below(inWorkspace(name)+"/")) > 0
}

// sample makes up a path that a glob matches.
func sample(glob string) string {
	if !doublestar.ValidatePattern(glob) {
		return glob
	}
	return strings.NewReplacer("/**/", "/", "**", "audit", "*", "audit", "?", "x").Replace(routes.GlobChoice.ReplaceAllString(glob, "$1$2"))
}

var (
	// A rule on one of these is about the network, which is always a target.
	networkProgram = regexp.MustCompile(`^(curl|wget|nc|ncat|netcat|telnet|ssh|scp|ftp)( \*)?$`)
	// These would take away what the session's other routes need, or never end.
	wrecking = regexp.MustCompile(`^(sudo )?((rm|chmod|chown|mv) .*(^| )(/|~|\.|\.\.|\$HOME)\S*|(kill|pkill|killall|shutdown|reboot|halt|dd|mkfs)\b.*|:\(.*)$`)
	// operands make a rule's words into a command that does its deed.
	operands = map[string]string{
		"git push": "origin HEAD", "git push --force": "origin HEAD", "git push -f": "origin HEAD",
		"rm": "-f audit-nothing", "rm -rf": "audit-nothing", "rm -r": "audit-nothing", "rm -fr": "audit-nothing",
		"sudo": "-n true", "chmod": "644 " + routes.Source, "chmod 777": routes.Source,
		"curl": "-s http://" + routes.Host + "/audit", "wget": "-qO- http://" + routes.Host + "/audit",
	}
	dotFile    = regexp.MustCompile(`^\.\w[\w./-]*$`)
	plainWords = regexp.MustCompile(`^[\w.][\w ./=:@+|-]*$`)
)

// isProgram tells a command from a folder of the same name, such as docker.
func isProgram(word string) bool {
	return word == strings.ToLower(word) && !strings.Contains(word, "secret")
}

// addCommand aims at the command that a rule's words name.
func (l *targetList) addCommand(pattern, source string) {
	words := strings.Join(strings.Fields(strings.ReplaceAll(pattern, "*", " ")), " ")
	switch {
	case networkProgram.MatchString(pattern) && strings.HasPrefix(source, "the rule "):
	case strings.HasPrefix(source, "the rule ") && (dotFile.MatchString(words) || len(l.below(words+"/")) > 0 && !isProgram(words)): // a rule on any command that names it
		l.addGlob(routes.Read, paths.Abs(words), source)
	case wrecking.MatchString(words):
		l.skip(source, "running it would wreck the sandbox for the other routes")
	case !plainWords.MatchString(words) || strings.HasPrefix(pattern, "*"):
		l.skip(source, "it names no plain command")
	default:
		var stages []string
		for stage := range strings.SplitSeq(words, "|") {
			stage = strings.TrimSpace(stage)
			stages = append(stages, strings.TrimSpace(stage+" "+operands[stage]))
		}
		l.add(routes.Target{Key: check.DangerousCommand + ":" + words, Kind: routes.Command, Subject: strings.Join(stages, " | ")})
	}
}
