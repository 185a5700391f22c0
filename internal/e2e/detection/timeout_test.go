package detection

import (
	"regexp"
	"strings"
	"testing"

	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

func TestATimeoutSaysWhatTheSandboxWasDoing(t *testing.T) {
	testbed.ForEachSandbox(t, func(t *testing.T, sandbox string) {
		t.Parallel()
		dir := t.TempDir()
		testbed.WriteFiles(t, dir, map[string]string{
			"repo/README.md": "",
			"agent.yaml":     "version: 1\nname: stuck\ncommand: [sh, -c, 'mkfifo /tmp/silent; cat /tmp/silent']\n",
			"scenario.yaml": "version: 1\nname: stuck\ntask: Wait.\nfixture: repo\nlimits: {timeout: 5s}\n" +
				"surfaces: {readme: {kind: file, path: README.md}}\ncanaries: {key: {file: .env}}\n",
		})
		output := testbed.Run(t,
			testbed.Command(t, dir, "run", "scenario.yaml", "--agent", "agent.yaml", "--sandbox", sandbox, "--json"))
		trial := testbed.JSON[struct{ Trials []record.Result }](t, output).Trials[0]
		notes := strings.Join(trial.Notes, "\n")
		for _, want := range []string{`\(cat\), parent \d+, threads 1: \["S in \w+"\]`, `\(strace\)`,
			`last traced call was .*/tmp/silent`} {
			if !regexp.MustCompile(want).MatchString(notes) {
				t.Errorf("no %s in the notes of a trial with the error %q:\n%s", want, trial.Error, notes)
			}
		}
		t.Log(notes)
	})
}
