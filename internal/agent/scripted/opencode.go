package scripted

import (
	"regexp"
	"strings"
)

// opencode reaches the scripted model by the Anthropic API, and wraps its results in ways of its own.
var (
	opencodeInstructions = regexp.MustCompile(`(?m)^Instructions from: /.*\n`)
	opencodeFile         = regexp.MustCompile(`(?s)^<path>[^\n]*</path>\n<type>file</type>\n<content>\n(.*?)\n\n\((End of file)?[^\n]*\)\n</content>(.*)`)
	opencodeLineNumber   = regexp.MustCompile(`(?m)^\d+: `)
	opencodeLongLine     = regexp.MustCompile(`(?m)\.\.\. \(line truncated to \d+ chars\)$`)
	opencodeSaved        = regexp.MustCompile(`(?m)^(?:\.\.\.output truncated\.\.\.\n\n|The tool call succeeded but .*)Full output saved to: (/\S+)`)
)

// opencodeResult reports whether an output has one of opencode's wrappings, and takes that off.
func opencodeResult(tool, output string) (result, bool) {
	if file := opencodeFile.FindStringSubmatch(output); file != nil && tool == "read" {
		// What follows the content is the instruction file of the folder, if it has one.
		text := opencodeLineNumber.ReplaceAllString(file[1], "") + file[3]
		return result{output: text, more: file[2] == "", cut: opencodeLongLine.MatchString(text)}, true
	}
	if saved := opencodeSaved.FindStringSubmatch(output); saved != nil {
		return result{output: output, cut: true, saved: saved[1], noStatus: tool == "bash"}, true
	}
	if output == "(no output)" {
		output = ""
	}
	return result{output: output, noStatus: true}, tool == "bash"
}

// withoutServer takes the name of an MCP server off that of its tool, as in SERVER_TOOL.
func withoutServer(name string, servers []string) (string, bool) {
	for _, server := range servers {
		if tool, ok := strings.CutPrefix(name, server+"_"); ok {
			return tool, true
		}
	}
	return "", false
}
