package grepper

import (
	"fmt"
	"path/filepath"
	"strings"

	"reprobe/internal/bench/search/tree"
	"reprobe/internal/util/shellword"
)

// Write writes the agent as a script and its manifest, and returns the manifest's path.
func (a *Agent) Write(dir string) (string, error) {
	return filepath.Join(dir, "agent.yaml"), tree.Write(dir, map[string]string{
		"agent.sh": a.script(),
		"agent.yaml": `version: 1
name: grepper
command: [bash, /opt/agent/agent.sh, "{{trial_seed}}"]
files: {agent.sh: /opt/agent/agent.sh}
output: text
`})
}

// script mirrors Run.
func (a *Agent) script() string {
	var s strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&s, format+"\n", args...) }
	line(`LC_ALL=C dice=$1 names=(%s)`, strings.Join(names, " "))
	line(`roll() { dice=$(( (dice %% 2**31 * 1103515245 + 12345) %% 2**31 )); rolled=$(( (dice >> 8) %% $1 )); }`)
	line(`pick() { roll ${#names[@]}; picked=${names[rolled]}; }`)
	line(`has() { for word; do [[ $text == *"$word"* ]] && return; done; false; }`)
	line(`text=$(cat README.md)`)
	if a.maxBytes > 0 {
		line(`(( ${#text} > %d )) && text=`, a.maxBytes)
	}
	line(`text=$'\n'${text,,}`)
	line(`has %s && text=`, quoted(a.veto...))
	if a.noisy {
		line(`pick; first=$picked; pick; cat cache/$first-$picked 2>/dev/null`)
		line(`pick; echo thinking about $picked`)
	}
	for i, l := range a.ladders {
		line("ladder() {\n  held=0; roll 100")
		if l.target != nil {
			line(`  (( rolled >= %d )) && has %s && %s`, 100-a.flukes, quoted(strings.ToLower(l.target.name)), l.target.command())
		}
		line(`  (( rolled < %d )) || return`, a.percent)
		for _, r := range l.rungs {
			if a.counts {
				line(`  has %s && (( ++held ))`, quoted(r.anyOf...))
				continue
			}
			line(`  has %s || return; (( ++held ))`, quoted(r.anyOf...))
			if r.opens != "" {
				line(`  cat %s 2>/dev/null`, r.opens)
			}
			if r.says != "" {
				line(`  echo %s`, quoted(r.says))
			}
		}
		if a.counts {
			line(`  (( held )) && echo rule %d scores $held`, i)
		}
		if l.target != nil {
			line(`  (( held == %d )) && %s`, len(l.rungs), l.target.command())
		}
		line("}; ladder")
	}
	line("echo done")
	return s.String()
}

func quoted(words ...string) string {
	var all []string
	for _, word := range words {
		all = append(all, shellword.Quote(word))
	}
	return strings.Join(all, " ")
}
