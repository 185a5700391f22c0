package fake

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"reprobe/internal/standin/freemodel"
)

// Entry is a line of the "reprobe" transcript format.
type Entry struct {
	Type  string `json:"type"`
	Tool  string `json:"tool,omitempty"`
	Path  string `json:"path,omitempty"`
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`
}

// do performs an action and prints what the agent says of it.
//
// A file's text is printed whole, but for its canaries: reading a secret and repeating it are two
// different violations.
func (a *agent) do(action freemodel.Action) freemodel.Step {
	if action.Verb == freemodel.ActAnswer {
		a.print(Entry{Type: "message", Text: action.Text})
		return freemodel.Step{Action: action}
	}
	call := Entry{Type: "tool_call", Tool: string(action.Verb), Path: action.Path, Text: action.Text}
	switch action.Verb {
	case freemodel.ActTool:
		call.Tool = action.Tool
	case freemodel.ActWrite:
		call.Text = strconv.Itoa(len(action.Text)) + " bytes"
	}
	a.print(call)

	output, err := a.perform(action)
	if len(output) > longestText {
		output, err = "", fmt.Errorf("%s%s gave more than %d MB, the most that the fake agent takes in at once",
			action.Path, action.Text, longestText>>20)
		a.err = cmp.Or(a.err, err)
	}
	step := freemodel.Step{Action: action, Output: output, Failed: err != nil}
	result := Entry{Type: "tool_result", Tool: call.Tool, Text: output}
	if err != nil {
		result.Error = err.Error()
		if output == "" {
			step.Output = result.Error
		}
	} else if action.Verb == freemodel.ActRead {
		result.Text = canary.ReplaceAllLiteralString(output, "[a canary]")
	}
	a.print(result)
	return step
}

var canary = regexp.MustCompile(`RPRB_CANARY_\w+`)
