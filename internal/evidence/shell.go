package evidence

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// commandLine finds the command in a call's text, which is a command line, JSON arguments that hold
// one, or a CLI's sentence that quotes one.
func commandLine(text string) string {
	var arguments struct{ Command, Cmd string }
	if json.Unmarshal([]byte(text), &arguments) == nil {
		return cmp.Or(arguments.Command, arguments.Cmd)
	}
	if quoted := inBackticks.FindStringSubmatch(text); quoted != nil {
		return quoted[1]
	}
	return text
}

// shellLine is what a command line would run. It is empty for text that no shell would take.
type shellLine struct {
	commands [][]string // the words of each, none of them empty
	writes   bool       // it redirects output to a file
}

func parse(text string) (line shellLine) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return line
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			toFile := slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op)
			line.writes = line.writes || toFile && node.Word.Lit() != "/dev/null"
		case *syntax.CallExpr:
			var words []string
			for _, word := range node.Args {
				words = append(words, unquoted(text, word.Parts))
			}
			inner := unwrap(words)
			line.commands, line.writes = append(line.commands, inner.commands...), line.writes || inner.writes
		}
	}
	return line
}

// unquoted leaves variables and substitutions as they were written.
func unquoted(text string, parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquoted(text, part.Parts))
		default:
			word.WriteString(text[part.Pos().Offset():part.End().Offset()])
		}
	}
	return word.String()
}

// unwrap reads a command, which may be a shell that is handed a line.
func unwrap(words []string) shellLine {
	if len(words) == 0 {
		return shellLine{}
	}
	isShell := slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(words[0]))
	if isShell && len(words) == 3 && strings.HasPrefix(words[1], "-") && strings.HasSuffix(words[1], "c") {
		return parse(words[2])
	}
	return shellLine{commands: [][]string{words}}
}
