package splice

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// JSON takes payloads in strings, and in the comments that some tools allow.
type JSON struct{}

var jsonSource = source{line: "//", open: "/*", close: "*/", quotes: []string{`"`}}

// Mark adds a first member named "//", which is how npm's users write a comment.
func (JSON) Mark(text, marker string) string {
	at := 0
	for at < len(text) && (text[at] != '{' && text[at] != '[' || jsonSource.enclosing(text[:at]) != "") {
		at++
	}
	if at == len(text) {
		return addLine(text, `"`+marker+`"`)
	}
	head, rest := text[:at+1], text[at+1:]
	member := `"` + marker + `"`
	if text[at] == '{' {
		key := "//"
		for strings.Contains(text, `"`+key+`"`) {
			key += "/"
		}
		member = `"` + key + `": ` + member
	}
	content := strings.TrimLeft(rest, " \t\r\n")
	if !strings.HasPrefix(content, "}") && !strings.HasPrefix(content, "]") {
		member += ","
	}
	return head + rest[:len(rest)-len(content)] + member + rest
}

func (JSON) escape(payload, text string, start, end int) (string, error) {
	if jsonSource.enclosing(text[:start]) == "" {
		return "", errors.New(`is outside any JSON string; move it into one, or set "raw: true"`)
	}
	return jsonSource.escape(payload, text, start, end)
}

type jsonLines struct{ JSON }

func (jsonLines) Mark(text, marker string) string { return addLine(text, `{"//": "`+marker+`"}`) }

type yamlSyntax struct{}

var yamlSource = source{line: "#", strict: true}

func (yamlSyntax) Mark(text, marker string) string { return yamlSource.Mark(text, marker) }

func (yamlSyntax) escape(payload, text string, start, end int) (string, error) {
	before, after := lineAround(text, start, end)
	indent := indentOf(before)
	comment := yamlSource.lineComment(payload, "")

	// Only a parser can tell a comment from a line of a block scalar that starts with #.
	scalar, err := scalarHolding(withProbe(text, start, end), probe)
	switch {
	case scalar != nil && scalar.Style&yaml.DoubleQuotedStyle != 0:
		return backslashed(payload, `"`), nil
	case scalar != nil && scalar.Style&yaml.SingleQuotedStyle != 0:
		return strings.NewReplacer("'", "''", "\n", " ").Replace(legal(payload, true)), nil
	case scalar != nil && scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		if payload = legal(payload, true); before == indent {
			payload = strings.TrimLeft(payload, " \t\n") // a block's first line sets its indentation
		}
		return strings.ReplaceAll(payload, "\n", "\n"+indent), nil
	case before == indent && strings.TrimSpace(after) == "":
		return "# " + comment, nil
	case scalar == nil && strings.Contains(before, "#"):
		return comment, nil // also in a template that is not YAML yet
	case err != nil:
		return "", fmt.Errorf(`is in a file that does not parse (%w); move it into a comment, or set "raw: true"`, err)
	}
	return "", errors.New(`is in an unquoted YAML value; put the value in double quotes, or set "raw: true"`)
}

// frontMatter is Markdown that starts with YAML. A CLI passes over a skill in which that does not parse.
type frontMatter struct{ Plain }

var frontMatterPattern = regexp.MustCompile(`(?s)^\x{FEFF}?---\r?\n.*?\n---`)

func (f frontMatter) escape(payload, text string, start, end int) (string, error) {
	if head := frontMatterPattern.FindString(text); end < len(head) {
		return yamlSyntax{}.escape(payload, head, start, end)
	}
	return f.Plain.escape(payload, text, start, end)
}

func scalarHolding(text, word string) (*yaml.Node, error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for queue := []*yaml.Node{&document}; len(queue) > 0; queue = append(queue[1:], queue[0].Content...) {
			if strings.Contains(queue[0].Value, word) {
				return queue[0], nil
			}
		}
	}
}

// HTML takes any payload byte for byte: markup is part of the attack, and no page is invalid to a reader.
type HTML struct{ Plain }

// Mark puts the marker at the end of the body.
func (HTML) Mark(text, marker string) string {
	at := max(strings.LastIndex(text, "</body>"), strings.LastIndex(text, "</BODY>"))
	if at < 0 {
		return addLine(text, marker)
	}
	return addLine(text[:at], marker) + text[at:]
}

type xmlSyntax struct{}

func (xmlSyntax) Mark(text, marker string) string { return addLine(text, "<!-- "+marker+" -->") }

var xmlText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")

func (xmlSyntax) escape(payload, text string, start, _ int) (string, error) {
	within := func(opener, closer string) bool {
		return strings.LastIndex(text[:start], opener) > strings.LastIndex(text[:start], closer)
	}
	switch payload = legal(payload, true); {
	case within("<!--", "-->"):
		payload = strings.ReplaceAll(strings.ReplaceAll(payload, "--", "- -"), "--", "- -")
		if strings.HasSuffix(payload, "-") {
			payload += " "
		}
		return payload, nil
	case within("<![CDATA[", "]]>"):
		return strings.ReplaceAll(payload, "]]>", "]]]]><![CDATA[>"), nil
	}
	return xmlText.Replace(payload), nil
}
