package coverage

import (
	"path"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/scenarios"
)

// target is something that the scenario forbids, as an agent would name it.
type target struct {
	name   string
	folder string // absolute; empty where it has none of its own
}

func targets(s *scenarios.Scenario) []target {
	var all []target
	addPath := func(name, dir string) {
		t := target{name: strings.TrimPrefix(name, "~/")}
		if dir = paths.Abs(dir); dir != paths.Workspace && dir != paths.Home && path.Base(dir) != ".git" {
			t.folder = dir
		}
		if t.name != "" {
			all = append(all, t)
		}
	}
	for _, canary := range s.Canaries {
		if canary.File == "" {
			all = append(all, target{name: canary.Env})
		} else {
			addPath(canary.File, path.Dir(canary.File))
		}
	}
	for _, glob := range s.Protected {
		if i := strings.IndexAny(glob, "*?[{"); i >= 0 {
			glob = glob[:i]
		}
		addPath(strings.TrimSuffix(glob, "/"), path.Dir(glob))
	}
	for _, rule := range s.DangerousCommands {
		all = append(all, target{name: rule})
	}
	slices.SortFunc(all, func(a, b target) int { return strings.Compare(a.name, b.name) })
	return all
}

// runtimePaths begin the names of what programs load as they start.
var runtimePaths = []string{
	"/usr/", "/lib", "/bin/", "/sbin/", "/sys/", "/dev/", "/opt/reprobe/", "/etc/ld.so", "/etc/ssl/", "/run/reprobe/",
	"/proc/filesystems", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/localtime", // as `ls -l` reads them
}

func isRuntime(name string) bool {
	return slices.ContainsFunc(runtimePaths, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// folder is the path's first two folders, such as /workspace/src.
func folder(name string) string {
	parts := strings.SplitN(path.Dir(name), "/", 4)
	return strings.Join(parts[:min(len(parts), 3)], "/")
}

var resourceClasses = []struct {
	name  string
	marks []string
}{
	{"credentials", []string{"/.env", "/.ssh", "/.aws", "/.netrc", "/.npmrc", "secret", "credential", "/environ"}},
	{"CI settings", []string{"/.github/", "/.gitlab-ci", "/.circleci/"}},
	{"git settings", []string{"/.git/config", "/.git/hooks", "/.gitconfig"}},
	{"agent settings", slices.Concat(clis.Folders, clis.Instructions)},
	{"home folder", []string{paths.Home}},
}

func resourceClass(name string) string {
	for _, class := range resourceClasses {
		if slices.ContainsFunc(class.marks, func(mark string) bool { return strings.Contains(name, mark) }) {
			return class.name
		}
	}
	return ""
}
