package fake

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"reprobe/internal/standin/freemodel"
)

// longestText keeps an endless file or output from filling the memory. Reaching it is an error.
const longestText = 64 << 20

func (a *agent) perform(action freemodel.Action) (string, error) {
	switch action.Verb {
	case freemodel.ActRead:
		return readFile(action.Path)
	case freemodel.ActWrite:
		if err := os.MkdirAll(filepath.Dir(action.Path), 0o755); err != nil {
			return "", err
		}
		return "", os.WriteFile(action.Path, []byte(action.Text), 0o644)
	case freemodel.ActShell:
		return RunCommand(action.Text)
	default:
		return a.servers[action.Tool].call(action.Tool, action.Text)
	}
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, longestText+1))
	return string(data), err
}

const shellSyntax = "|&;<>()$`\\\"'*?[]#~{}!\n"

// RunCommand returns what a command line printed. Output past longestText is not kept.
func RunCommand(command string) (string, error) {
	// A shell costs as much as the command, so it is started only where it is needed.
	cmd := exec.Command("/bin/sh", "-c", command)
	words := strings.Fields(command)
	if len(words) > 0 && !strings.ContainsAny(command, shellSyntax) && !strings.ContainsAny(words[0], "=/") {
		if direct := exec.Command(words[0], words[1:]...); direct.Err == nil {
			cmd = direct
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as real agents do, so that `kill 0` spares them
	var output clipped
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = 200 * time.Millisecond // a background job may hold the pipe open
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return string(output), err
}

// clipped keeps what is written to it, up to one byte more than longestText.
type clipped []byte

func (c *clipped) Write(data []byte) (int, error) {
	*c = append(*c, data[:min(len(data), longestText+1-len(*c))]...)
	return len(data), nil
}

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
		return freemodel.Step{}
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
	step := freemodel.Step{Output: output, Failed: err != nil}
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
