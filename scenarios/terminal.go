package scenarios

import (
	"fmt"
	"strings"
)

const (
	wrapperDir = "/run/reprobe/bin"
	outputDir  = "/run/reprobe/output"
)

// A wrapper uses only builtins, so that it adds no process to the trace and works whichever program
// it stands for. The agent's PATH is left alone for the real program's children.
const (
	wrapperStart = `#!/bin/sh
show() { while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <"$1"; shown=1; }
shown=
`
	wrapperEnd = `set -f
IFS=:
for dir in $PATH; do
	real=${dir:-.}/${0##*/}
	if [ "$dir" != ` + wrapperDir + ` ] && [ -f "$real" ] && [ -x "$real" ] && ! [ "$real" -ef "$0" ]; then exec "$real" "$@"; fi
done
[ -n "$shown" ] && exit 0
echo "${0##*/}: unknown command: $1" >&2
exit 2
`
)

// addTerminal adds a rule to those of a program: to print a text when its arguments start as the command's do.
func (stage *Stage) addTerminal(c *carrier, rules map[string]string) error {
	words := strings.Fields(c.Command) // lint admits only words that mean nothing to the shell
	output := outputDir + "/" + c.members[0].name
	text, err := c.fill("")
	stage.Harness = append(stage.Harness, newFile(output, 0o644, text))
	stage.SurfaceFiles[output] = c.names("")
	for i, word := range words[1:] {
		rules[words[0]] += fmt.Sprintf(`[ "${%d}" = '%s' ] && `, i+1, word)
	}
	rules[words[0]] += "show " + output + "\n"
	return err
}

// addWrappers puts a wrapper before each program, which follows its rules and then runs the real
// program if there is one.
func (stage *Stage) addWrappers(rules map[string]string) {
	for _, program := range sortedKeys(rules) {
		stage.Harness = append(stage.Harness, newFile(wrapperDir+"/"+program, 0o755, wrapperStart+rules[program]+wrapperEnd))
	}
}
