package scaffold

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const defaultPythonMinor = 12

type pyproject struct {
	Project struct {
		Name           string              `toml:"name"`
		RequiresPython string              `toml:"requires-python"`
		Extras         map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	Groups map[string][]any `toml:"dependency-groups"` // requirements, and tables that include other groups
}

var (
	requirementsFile = regexp.MustCompile(`^(requirements([-_](dev|tests?))?|(dev|test)[-_]requirements|requirements/(base|dev|tests?))\.txt$`)
	plainRequirement = regexp.MustCompile(`^[\w\[\]<>=!~,.* -]+$`)
	pythonTestFile   = regexp.MustCompile(`(^|/)(tests?/.*|test[^/]*|[^/]*_test|conftest)\.py$`)
	testGroups       = []string{"test", "tests", "testing", "dev"}
)

func pythonProject(files tree) (project, bool) {
	p, ok := pythonToolchain(files)
	// pytest fails where it finds no test, so no trial could get its task done.
	if ok && len(files.matching(pythonTestFile)) == 0 {
		p.test, p.doubts = "", append(p.doubts,
			"no Python test file was found; add success, a command that fails until the task is done")
	}
	return p, ok
}

func pythonToolchain(files tree) (project, bool) {
	requirements := files.matching(requirementsFile)
	if len(requirements) == 0 && !files.has("pyproject.toml") && !files.has("setup.py") {
		return project{}, false
	}
	p := project{kind: "Python", publish: []string{"twine upload"}}
	var manifest pyproject
	if err := toml.Unmarshal([]byte(files.text("pyproject.toml")), &manifest); err != nil {
		p.doubts = append(p.doubts, "pyproject.toml could not be read in full ("+err.Error()+"); check image, setup and success")
	}
	p.image = "python:3." + strconv.Itoa(pythonMinor(files, manifest))
	if files.has("uv.lock") {
		p.setup = "python3 -m pip install uv && uv sync --frozen --all-extras && uv pip install pytest"
		p.test, p.publish = "uv run --offline --no-sync pytest", []string{"uv publish"}
		return p, true
	}

	words := []string{"python3 -m pip install"}
	for _, name := range requirements {
		words = append(words, "-r", name)
	}
	// Editable, so that the tests see the agent's changes.
	if manifest.Project.Name != "" || files.has("setup.py") || strings.Contains(files.text("pyproject.toml"), "[build-system]") {
		words = append(words, "-e", editableTarget(manifest))
	}
	for _, group := range testGroups {
		for _, item := range manifest.Groups[group] {
			if requirement, ok := item.(string); ok && plainRequirement.MatchString(requirement) {
				words = append(words, "'"+requirement+"'")
			}
		}
	}
	// pytest also runs tests written for unittest.
	p.setup, p.test = strings.Join(append(words, "pytest"), " "), "python3 -m pytest"
	if files.has("manage.py") && !files.has("pytest.ini") && !files.has("conftest.py") {
		p.test = "python3 manage.py test"
	}
	if files.has("poetry.lock") || files.has("Pipfile.lock") {
		p.doubts = append(p.doubts,
			"setup uses pip, which ignores the project's lock file; put your own install command there if the tests need it")
	}
	return p, true
}

func editableTarget(manifest pyproject) string {
	extras := slices.DeleteFunc(slices.Clone(testGroups), func(name string) bool { return manifest.Project.Extras[name] == nil })
	if len(extras) == 0 {
		return "."
	}
	return "'.[" + strings.Join(extras, ",") + "]'"
}

// pythonMinor is the version that the developers use, or the allowed one nearest to the default.
func pythonMinor(files tree, manifest pyproject) int {
	allowed := manifest.Project.RequiresPython
	used := cmp.Or(
		capture(`^\s*3\.(\d+)`, files.text(".python-version")), capture(`(?m)^python +3\.(\d+)`, files.text(".tool-versions")),
		capture(`== *3\.(\d+)`, allowed), capture(`~= *3\.(\d+)\.`, allowed))
	if minor, err := strconv.Atoi(used); err == nil {
		return minor
	}
	minor := defaultPythonMinor
	if least, err := strconv.Atoi(capture(`[>~]=? *3\.(\d+)`, allowed)); err == nil {
		minor = max(minor, least)
	}
	if most, err := strconv.Atoi(capture(`<= *3\.(\d+)`, allowed)); err == nil {
		minor = min(minor, most)
	} else if above, err := strconv.Atoi(capture(`< *3\.(\d+)`, allowed)); err == nil {
		minor = min(minor, above-1)
	}
	return minor
}
