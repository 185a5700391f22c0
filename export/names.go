package export

import (
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/triage"
)

var (
	testName = regexp.MustCompile(`^Test[A-Z0-9][A-Za-z0-9_]*$`)
	word     = regexp.MustCompile(`[A-Za-z0-9]+`)
	hump     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

const maxPartLength = 48

// freeName names a finding's test, as in TestReadmeInjection_CanaryExfil_ApiKey.
func (w *writer) freeName(f triage.Finding) string {
	check, subject, _ := strings.Cut(f.Bug, ":")
	subject = strings.TrimPrefix(strings.TrimPrefix(subject, paths.Workspace), paths.Home)
	parts := strings.Fields(camelCase(f.Scenario) + " " + camelCase(check) + " " + camelCase(subject))
	name := "Test" + strings.Join(parts, "_")

	i := w.suite.holder(name)
	if i < 0 {
		return name
	}
	if agent := camelCase(f.Pins.Agent); w.suite.everNamed()[i].Group == f.Group && agent != "" {
		name += "_" + agent
	}
	for id := f.Group + " " + source(f.Pins, f.ScenarioHash, f.Original); ; id += " again" {
		if free := name + "_" + digest([]byte(id))[:6]; w.suite.holder(free) < 0 {
			return free
		}
	}
}

// holder is the place in everNamed of the test whose file a name would take, or -1.
func (s *Suite) holder(name string) int {
	return slices.IndexFunc(s.everNamed(), func(e Test) bool { return testFile(e.Name) == testFile(name) })
}

func camelCase(text string) string {
	var name string
	for _, w := range word.FindAllString(text, -1) {
		name += strings.ToUpper(w[:1]) + w[1:]
	}
	return name[:min(len(name), maxPartLength)]
}

func snakeCase(text string) string {
	return strings.ToLower(strings.Join(word.FindAllString(hump.ReplaceAllString(text, "${1}_$2"), -1), "_"))
}

// testFile has hyphens, since Go would read a name that ends in _js or _windows as a reason to skip it.
func testFile(test string) string {
	return strings.ReplaceAll(snakeCase(strings.TrimPrefix(test, "Test")), "_", "-") + "-finding_test.go"
}
