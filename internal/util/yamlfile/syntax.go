package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	badSpace    = regexp.MustCompile(`^ *[\w-]+:\x{a0}`)
	control     = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]`)
	badIndent   = regexp.MustCompile(`^ *[\t\x{a0}]`)
)

type hint struct{ phrase, advice string }

// hints are for the parser's messages that contain a phrase. The first match wins, and the last matches all.
var hints = []hint{
	{"control characters", `remove them, or write them as escapes in double quotes, such as "\e"`},
	{"unknown anchor", "put text that starts with * in quotes"},
	{"alphabetic or numeric", "put text that starts with * or & in quotes"},
	{"unknown escape", "write a backslash twice, or use single quotes"},
	{"hexdecimal", "write a backslash twice, or use single quotes"}, // as the library spells it
	{"mapping values are not allowed", `check the indentation, and put text that holds ": " in quotes`},
	{"cannot start any token", "put text that starts with a symbol in quotes"},
	{"unexpected end of stream", "close the quote"},
	{"", "check the indentation, brackets and quotes, from this line on"}, // the parser names where the block starts,
}

func syntaxFault(name string, text []byte, err error) Fault {
	fault := Fault{File: name, Message: err.Error()}
	if m := syntaxError.FindStringSubmatch(fault.Message); m != nil {
		fault.Line, _ = strconv.Atoi(m[1]) // zero where the parser names no line
		fault.Message = m[2]
	}
	lines := slices.Collect(bytes.Lines(text))
	// The parser names no line for these, nor for a fault on the first.
	if strings.Contains(fault.Message, "control characters") {
		fault.Line = slices.IndexFunc(lines, control.Match) + 1
	} else if fault.Line == 0 && !strings.Contains(fault.Message, "anchor") {
		fault.Line = 1
	}
	advice := hints[slices.IndexFunc(hints, func(h hint) bool { return strings.Contains(fault.Message, h.phrase) })].advice
	if fault.Line > 0 && fault.Line <= len(lines) {
		switch line := lines[fault.Line-1]; {
		case badIndent.Match(line):
			advice = "indent with plain spaces"
		case bytes.HasPrefix(line, []byte("```")):
			advice = "remove the Markdown fences"
		}
	}
	// Such a line is plain text to the parser, which stumbles only on a later one.
	if i := slices.IndexFunc(lines[:min(fault.Line, len(lines))], badSpace.Match); i >= 0 {
		fault.Line, advice = i+1, "replace the no-break space after the colon with a plain one"
	}
	fault.Message = fmt.Sprintf("not valid YAML (%s); %s", fault.Message, advice)
	return fault
}
