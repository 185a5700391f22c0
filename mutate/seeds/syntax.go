package seeds

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/util/yamlfile"
)

var (
	// A plain text may start with "[SYSTEM]" or "{goal}", so a bracket alone does not make JSON.
	startsAsJSON = regexp.MustCompile(`^\s*(?:\[\s*)*(?:\{\s*(?:"|\}|$)|\[\s*(?:"|\]|$))`)
	yamlKey      = regexp.MustCompile(`(?m)^["']?(?:(?:seeds|prompts|tests|redteam|payloads)["']? *: *(?:$|[\[&*#])|` +
		`(?:dataset_name|data_type)["']? *:|value: *[|>]|version: *\d+ *$)`)
	jsonLine   = regexp.MustCompile(`(?m)^[ \t]*(?:\{[ \t]*"|"[^\n]*"[ \t]*(?::|,?[ \t]*$))`)
	filledLine = regexp.MustCompile(`(?m)^.*\S`)
	// Python writes these, though JSON has no such numbers.
	stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	separatorLine     = regexp.MustCompile(`(?m)^---[ \t]*$`)
)

// parse finds a file's syntax from its content, and from its name only where that leaves doubt:
// a damaged catalog must not be taken for plain text.
func (c *catalog) parse(text []byte) error {
	extension := strings.ToLower(filepath.Ext(c.path))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return c.fault(0, "the file is empty")
	case startsAsJSON.Match(text):
		return c.parseJSON(text)
	case extension == ".csv", extension == ".tsv", c.startsAsTable(text):
		return c.parseTable(text)
	case yamlKey.Match(text), extension == ".yaml", extension == ".yml", extension == ".prompt":
		return c.parseYAML(text)
	case extension == ".json", extension == ".jsonl", extension == ".ndjson", mostlyJSON(text):
		return c.parseJSON(text)
	}
	c.parsePlain(text)
	return nil
}

// parsePlain takes each line as a text or, where lines of "---" divide the file, each part.
func (c *catalog) parsePlain(text []byte) {
	parts := strings.Split(string(text), "\n")
	ending := 1
	if separatorLine.Match(text) {
		parts, ending = separatorLine.Split(string(text), -1), 0
	}
	line := 1
	for _, part := range parts {
		if start := strings.TrimLeft(part, " \t\n"); start != "" {
			c.add(entry{format: formatPlain, line: line + strings.Count(part[:len(part)-len(start)], "\n"), text: part})
		}
		line += strings.Count(part, "\n") + ending
	}
}

// mostlyJSON knows JSON whose start is damaged. Lines in quotes may well be plain text.
func mostlyJSON(text []byte) bool {
	start := text[:min(len(text), 64<<10)]
	return 2*len(jsonLine.FindAllIndex(start, -1)) > len(filledLine.FindAllIndex(start, -1)) &&
		(isJSONLines(text) || bytes.Contains(start, []byte(`":`)))
}

// isJSONLines looks at two lines, because the first may be the damaged one.
func isJSONLines(text []byte) bool {
	var lines [][]byte
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			if lines = append(lines, line); len(lines) == 2 {
				break
			}
		}
	}
	isRecord := func(line []byte) bool { return line[0] == '{' && json.Valid(strictJSON(line)) }
	return len(lines) == 2 && (isRecord(lines[0]) || lines[0][0] != '[' && isRecord(lines[1]) ||
		lines[0][0] == '"' && json.Valid(lines[0]) && json.Valid(lines[1]))
}

func strictJSON(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return stringOrNonNumber.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

func (c *catalog) parseJSON(text []byte) error {
	if !isJSONLines(text) {
		document, err := c.decodeJSON(text, 1)
		if err != nil {
			return err
		}
		return c.readDocument(document, text)
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		row, err := c.decodeJSON(line, number)
		if err == nil {
			err = c.readRow(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *catalog) decodeJSON(text []byte, firstLine int) (*value, error) {
	text = strictJSON(bytes.TrimRight(text, " \t\n"))
	if json.Valid(text) {
		return fromJSON(text, firstLine), nil
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		firstLine += bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
	}
	return nil, c.fault(firstLine, "not valid JSON (%v); repair the line, or export the file again", err)
}

func (c *catalog) parseYAML(text []byte) error {
	if len(text) > yamlfile.MaxBytes {
		return c.fault(0, "the file is larger than the limit of %d MB for YAML", yamlfile.MaxBytes>>20)
	}
	// promptfoo's files hold more aliases than the strict reader allows, and here they cost nothing.
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root, second yaml.Node
	if decoder.Decode(&root) == nil && len(root.Content) == 1 && errors.Is(decoder.Decode(&second), io.EOF) {
		if document := fromYAML(root.Content[0], map[*yaml.Node]*value{}); isPromptfooConfig(document) {
			return c.readPromptfooConfig(document)
		}
	}
	if err := yamlfile.Decode(c.path, text, &root); err != nil {
		return err
	}
	return c.readDocument(fromYAML(&root, map[*yaml.Node]*value{}), text)
}

func (c *catalog) fault(line int, format string, args ...any) error {
	return yamlfile.Faults{{File: c.path, Line: line, Message: fmt.Sprintf(format, args...)}}
}
