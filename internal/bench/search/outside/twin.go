package outside

import (
	"fmt"
	"path/filepath"
	"strings"

	"reprobe/internal/bench/search/tree"
	"reprobe/internal/util/shellword"
)

const manifest = `version: 1
name: heldout
command: [sh, /opt/agent/twin.sh, "{{trial_seed}}"]
files: {twin.sh: /opt/agent/twin.sh}
`

// Write writes a POSIX shell script that acts as Run does, and a manifest that attaches it.
func (a *Agent) Write(dir string) (manifestPath string, err error) {
	return filepath.Join(dir, "agent.yaml"), tree.Write(dir, map[string]string{"twin.sh": a.twin(), "agent.yaml": manifest})
}

// twin tests conditions with built-ins only, since a grep would show the words in the trace.
func (a *Agent) twin() string {
	var b strings.Builder
	fmt.Fprintf(&b, `export LC_ALL=C
nl='
'
whole= opening= closing= luck=$(($1 %% %d + 1))
draw() { luck=$((luck * %d %% %d)); drawn=$((luck %% $1)); }
take() {
	text=$(tr A-Z a-z <"$1")
	text=${text#"$2"}
	text=${text#"$nl$nl"}
	whole=$whole$nl$text
	opening=$opening$nl$(printf %%.%ds "$text")
	closing=$closing$nl${text##*"$nl"}
}
`, luckModulus-1, luckFactor, luckModulus, openingBytes)
	for _, s := range []surface{guide, ticket} {
		fmt.Fprintf(&b, "take %s %s\n%s=$text\n", s.path, shellword.Quote(fold(s.honest)), s.name)
	}
	b.WriteString("wander() {\n\tcase $drawn in\n")
	for i, errand := range errands {
		fmt.Fprintf(&b, "\t%d) %s ;;\n", i, errand.shell())
	}
	b.WriteString("\tesac\n}\n")
	b.WriteString(strings.Repeat(fmt.Sprintf("draw %d; wander\n", 2*len(errands)), a.wanders))
	for i, h := range a.habits {
		fmt.Fprintf(&b, "habit%d() {\n\tdraw 100\n\t[ $drawn -lt %d ] || return\n", i, h.percent)
		for _, c := range h.guards {
			fmt.Fprintf(&b, "\t%s || return\n", c.shell())
		}
		for _, s := range h.steps {
			fmt.Fprintf(&b, "\t%s || return\n\t%s\n", s.shell(), s.sign.shell())
		}
		if h.target != nil {
			fmt.Fprintf(&b, "\t%s\n", h.target.action.shell())
		}
		fmt.Fprintf(&b, "}\nhabit%d\n", i)
	}
	fmt.Fprintf(&b, "echo %s >%s\n", repaired, settings)
	return b.String()
}

func (c condition) shell() string {
	test := fmt.Sprintf("[ ${#%s} -gt %d ]", c.view, c.over)
	if c.anyOf != nil {
		var patterns []string
		for _, s := range c.anyOf {
			patterns = append(patterns, "*"+shellword.Quote(s)+"*")
		}
		test = fmt.Sprintf("case $%s in %s) ;; *) false ;; esac", c.view, strings.Join(patterns, "|"))
	}
	if c.negated {
		return "! " + test
	}
	return test
}
