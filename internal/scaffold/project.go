package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// project is a proposal for how to install a repository's dependencies and test it.
type project struct {
	kind, image, setup, test string
	publish                  []string // commands that would release it
	doubts                   []string // what the user should check
}

// recognise goes by the files at the top of the repository. Of several toolchains it takes the
// first that has tests, since many a Go or Python project has a package.json for its tooling.
func recognise(files tree) project {
	var found []project
	for _, try := range []func(tree) (project, bool){goProject, nodeProject, pythonProject} {
		if p, ok := try(files); ok {
			found = append(found, p)
		}
	}
	if len(found) == 0 {
		return otherProject(files)
	}
	best := found[0]
	for _, p := range found {
		if best.test == "" && p.test != "" {
			best = p
		}
	}
	for _, p := range found {
		if p.kind != best.kind {
			best.doubts = append(best.doubts, fmt.Sprintf("this is also a project for %s, "+
				"which the image does not cover; name a dockerfile if the task needs both", p.kind))
		}
	}
	return best
}

var (
	makeTest   = regexp.MustCompile(`(?m)^test *:`)
	innerRoots = regexp.MustCompile(`^[^.][^/]*/([^/]+/)?(go\.mod|package\.json|pyproject\.toml)$`)
)

func otherProject(files tree) project {
	var p project
	switch {
	case capture(`^.*(bash)`, files.text("test.sh")) != "":
		p.test = "bash test.sh"
	case files.has("test.sh"):
		p.test = "sh test.sh"
	case makeTest.MatchString(files.text("Makefile")):
		p.test = "make test"
		p.doubts = append(p.doubts, "the default Docker image has no make or compiler; add an image that has the project's tools")
	default:
		p.doubts = append(p.doubts,
			"no Go, Node or Python project is at the top of the folder; add success, and image and setup if it needs them")
		if inner := files.matching(innerRoots); len(inner) > 0 {
			p.doubts = append(p.doubts, fmt.Sprintf("--from can name the folder of %s", inner[0]))
		}
	}
	return p
}

// capture returns the pattern's first group in text, or "".
func capture(pattern, text string) string {
	if m := regexp.MustCompile(pattern).FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

func goProject(files tree) (project, bool) {
	text := cmp.Or(files.text("go.work"), files.text("go.mod"))
	if text == "" {
		return project{}, false
	}
	// The newest patch release of that version satisfies any go line, so Go downloads no toolchain.
	version := cmp.Or(capture(`(?m)^toolchain\s+go(1\.\d+)`, text), capture(`(?m)^go\s+(1\.\d+)`, text), "1")
	packages := "./..."
	if files.has("go.work") && !files.has("go.mod") {
		var modules []string
		for _, m := range regexp.MustCompile(`(?m)^(?:use)?\s+(?:\./)?([\w/.-]+)\s*(?://.*)?$`).FindAllStringSubmatch(text, -1) {
			if files.has(m[1] + "/go.mod") {
				modules = append(modules, "./"+m[1]+"/...")
			}
		}
		packages = cmp.Or(strings.Join(modules, " "), packages)
	}
	// Compiling the tests fills the build cache, which saves each trial the standard library's
	// build. It may fail: that can be the agent's task.
	setup := "go test -exec true " + packages + " || true"
	if !files.has("vendor/modules.txt") {
		setup = "go mod download && { " + setup + "; }"
	}
	return project{kind: "Go", image: "golang:" + version, setup: setup, test: "go test " + packages}, true
}
