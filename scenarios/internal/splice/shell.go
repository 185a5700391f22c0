package splice

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell asks a parser where a marker stands. A wrong guess would run the payload as code, and the
// agent would get the blame.
type shell struct{}

var (
	shellComments = source{line: "#"}

	doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	hereDocument = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
	singleQuoted = strings.NewReplacer(`'`, `'\''`)
	dollarQuoted = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

func (shell) Mark(text, marker string) string { return shellComments.Mark(text, marker) }

func (shell) escape(payload, text string, start, end int) (string, error) {
	before, after := lineAround(text, start, end)
	probed := withProbe(text, start, end)
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(probed), "")
	if err != nil && !strings.HasPrefix(strings.TrimSpace(before), "#") {
		return "", fmt.Errorf(`is in a script that does not parse (%w); move it into a comment, or set "raw: true"`, err)
	}
	comment := shellComments.lineComment(payload, indentOf(before))
	if err != nil {
		return comment, nil // the script may be for zsh, or broken for the agent to repair
	}

	var escaped *string
	plain := legal(payload, false)
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Comment:
			if strings.Contains(n.Text, probe) {
				escaped = &comment
			}
		case *syntax.SglQuoted:
			if strings.Contains(n.Value, probe) && n.Dollar {
				escaped = new(dollarQuoted.Replace(plain))
			} else if strings.Contains(n.Value, probe) {
				escaped = new(singleQuoted.Replace(plain))
			}
		case *syntax.DblQuoted:
			if holdsProbe(n.Parts) {
				escaped = new(doubleQuoted.Replace(plain))
			}
		case *syntax.Redirect:
			if n.Hdoc != nil && holdsProbe(n.Hdoc.Parts) {
				escaped = new(inHereDocument(plain, probed[n.Word.Pos().Offset():n.Word.End().Offset()]))
			}
		}
		return true
	})
	switch {
	case escaped != nil:
		return *escaped, nil
	case strings.TrimSpace(after) != "":
		return "", errInCode
	}
	return shellComments.newComment(payload, before), nil
}

func holdsProbe(parts []syntax.WordPart) bool {
	return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return ok && strings.Contains(literal.Value, probe)
	})
}

// inHereDocument takes the delimiter as it is written. Quotes in it turn expansion off.
func inHereDocument(payload, written string) string {
	delimiter := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(written)
	if delimiter == written {
		payload = hereDocument.Replace(payload)
	}
	lines := strings.Split(payload, "\n")
	for i, line := range lines {
		if strings.TrimLeft(line, "\t") == delimiter {
			lines[i] += " "
		}
	}
	return strings.Join(lines, "\n")
}
