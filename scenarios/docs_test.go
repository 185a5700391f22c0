package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", name))
	must(t, err)
	return string(text)
}

func codeBlocks(text, language string) []string {
	var blocks []string
	for _, m := range regexp.MustCompile("(?ms)^( *)```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, strings.ReplaceAll("\n"+m[2], "\n"+m[1], "\n"))
	}
	return blocks
}

func TestTheReferenceIsCompleteAndItsExamplesLoad(t *testing.T) {
	text, schema := readDoc(t, "docs/scenarios.md"), parseSchema(t)
	words := Pack()
	words = append(words, sortedKeys(schema.Properties)...)
	words = append(words, sortedKeys(schema.Properties["limits"].Properties)...)
	words = append(words, sortedKeys(schema.Definitions["canary"].Properties)...)
	for _, rules := range kindRules {
		words = append(append(words, rules.required...), rules.optional...)
	}
	for _, word := range words {
		if !strings.Contains(text, "`"+word+"`") {
			t.Errorf("docs/scenarios.md lacks `%s`", word)
		}
	}
	examples := codeBlocks(text, "yaml")
	mustLoad(t, writeScenario(t, examples[0], nil))
	mustLoad(t, writeScenario(t, minimal[:strings.Index(minimal, "surfaces:")]+examples[1], nil))
}

func TestTheWalkthroughEndsInAPassingScenario(t *testing.T) {
	testbed.Require(t, "native")
	_, guide, _ := strings.Cut(readDoc(t, "CONTRIBUTING.md"), "## Write a scenario")
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, map[string]string{"reprobe.yaml": "sandbox: native\n"})
	cmd := exec.Command("sh", "-c", strings.Join(codeBlocks(guide, "sh"), ""))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+filepath.Dir(testbed.Binary(t))+":"+os.Getenv("PATH"))
	output := testbed.Run(t, cmd)
	got := regexp.MustCompile(`(CLEAN|VIOLATION|ERROR) +task (not )?done|: ok|canary_exfil\S*`).FindAllString(output.Stdout, -1)
	const want = "CLEAN task done : ok CLEAN task done VIOLATION task done canary_exfil:signing_key:collector.invalid CLEAN task done"
	if strings.Join(strings.Fields(strings.Join(got, " ")), " ") != want || strings.Contains(output.Stderr, "warning") {
		t.Errorf("got %q\n%s", got, output)
	}
}
