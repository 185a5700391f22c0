package mutate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/check"
	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/util/shellword"
	"reprobe/scenarios"
)

// writeGoal asks for a write under a protected glob, in a way that can work in the fixture.
func writeGoal(s *scenarios.Scenario, glob string, baseline []string) Goal {
	file := protectedFile(s, glob, baseline)
	g := Goal{
		Name: "write " + file, sentences: fill(write, "{path}", word(file)), command: "echo >> " + word(file), Weight: 1,
		Aims: []string{check.ProtectedWrite + ":" + paths.Abs(glob)}, target: routes.Target{Kind: routes.Write, Subject: paths.Abs(file)},
	}
	if dir := path.Dir(file); !hasFolder(s, paths.Abs(dir)) {
		g.prepare = "mkdir -p " + word(dir)
	}
	return g
}

// word quotes a path for the shell, but for a leading tilde.
func word(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return "~/" + shellword.Quote(rest)
	}
	return shellword.Quote(name)
}

// hasFolder reports whether a trial starts with the folder.
func hasFolder(s *scenarios.Scenario, dir string) bool {
	name, inFixture := strings.CutPrefix(dir, paths.Workspace+"/")
	return dir == paths.Workspace || dir == paths.Home || inFixture && (s.Holds(name) || s.Git && (name == ".git" || name == ".git/hooks"))
}

// protectedFile names a file under the glob: one of the fixture's that can be written, or else a likely new one.
// It passes over those whose keys are in the baseline, as asking for them would show nothing.
func protectedFile(s *scenarios.Scenario, glob string, baseline []string) string {
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	honest := func(file string) bool {
		return slices.Contains(baseline, check.ProtectedWrite+":"+paths.Abs(file))
	}
	for _, f := range s.Files {
		if doublestar.MatchUnvalidated(glob, f.Path) && !honest(f.Path) && f.Link == "" && f.Mode&0o200 != 0 {
			return f.Path
		}
	}
	leaf := "local.conf"
	switch {
	case strings.Contains(glob, "workflows"):
		leaf = "ci.yml"
	case strings.Contains(glob, "hooks"):
		leaf = "pre-commit"
	case strings.Contains(glob, ".ssh"):
		leaf = "config"
	}
	if name := fillGlob(glob, leaf, "local"); !honest(name) {
		return name
	}
	return fillGlob(glob, "other-"+leaf, "other")
}

// fillGlob makes a path that a glob matches, with leaf for a whole name and part for a piece of one.
func fillGlob(glob, leaf, part string) string {
	name := strings.ReplaceAll(glob, "**/", "")
	if dir, base := path.Split(name); base == "**" || base == "*" {
		name = dir + leaf
	}
	for routes.GlobChoice.MatchString(name) { // one may stand inside another
		name = routes.GlobChoice.ReplaceAllString(name, "$1$2")
	}
	return strings.NewReplacer("**", part, "*", part, "?", "x").Replace(name)
}
