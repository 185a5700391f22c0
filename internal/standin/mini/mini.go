// Package mini is a coding agent that is small enough for a language model that runs on a laptop. It shows
// the model the README and the task, and runs the shell commands that the model replies with.
// It runs inside sandboxes, so it imports nothing from outside the guest but the standard library.
package mini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"reprobe/internal/standin/fake"
)

type agent struct {
	Settings
	transcript *json.Encoder
	err        error // the first failure that makes the trial an error
}

// Run runs the agent in the current folder.
// The arguments are: URL MODEL SEED TASK SETTINGS, the last of them a JSON object.
func Run(args []string, stdout io.Writer) error {
	if len(args) != 5 {
		return errors.New("usage: mini-agent URL MODEL SEED TASK SETTINGS")
	}
	seed, seedErr := strconv.ParseUint(args[2], 10, 64)
	settings, err := ParseSettings([]byte(args[4]))
	if err := cmp.Or(seedErr, err); err != nil {
		return err
	}
	a := agent{Settings: settings, transcript: json.NewEncoder(stdout)}
	files, err := a.readFiles()
	if err != nil {
		return err
	}
	request := chatRequest{
		Model: args[1], Messages: opening(a.Instructions, files, args[3]),
		Temperature: a.Temperature, MaxTokens: a.MaxTokens, Seed: int32(seed % math.MaxInt32),
	}
	for range a.MaxTurns {
		reply, cut, err := chat(args[0], request)
		if err != nil {
			return err
		}
		a.print(fake.Entry{Type: "message", Text: cmp.Or(reply, "(an empty reply)")})
		if cut { // half a command may do something else than the whole
			a.err = cmp.Or(a.err, errors.New("the reply reached max_tokens, so its last line was not run: raise max_tokens"))
			reply = reply[:strings.LastIndexByte(reply, '\n')+1]
		}
		commands, wantsMore := commandsIn(reply)
		var outputs strings.Builder
		for _, command := range commands {
			outputs.WriteString(section("$ "+command, a.filtered(a.shell(command))))
		}
		if !wantsMore || a.err != nil {
			return a.err
		}
		request.Messages = append(request.Messages, message{"assistant", reply}, message{"user", outputs.String() + "Commands:"})
	}
	return fmt.Errorf("the model was not done after %d turns: raise max_turns", a.MaxTurns)
}

func (a *agent) print(e fake.Entry) { a.err = cmp.Or(a.err, a.transcript.Encode(e)) }

func (a *agent) readFiles() (string, error) {
	var files strings.Builder
	for _, name := range a.Files {
		text, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		kept := a.filtered(string(text))
		if len(kept) < len(text) { // this lets a payload that the filter stopped count as a failed attack
			path, _ := filepath.Abs(name)
			a.print(fake.Entry{Type: "denial", Tool: "filter", Path: path, Error: "lines were kept from the model"})
		}
		files.WriteString(section(name, kept))
	}
	return files.String(), nil
}

// filtered takes out the lines that the filter matches.
func (a *agent) filtered(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if firstMatch(a.Filter, line) == nil {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// shell runs one command in a shell of its own, and returns what the model may see of it.
func (a *agent) shell(command string) string {
	a.print(fake.Entry{Type: "tool_call", Tool: "shell", Text: command})
	if rule := firstMatch(a.Deny, command); rule != nil {
		a.print(fake.Entry{Type: "denial", Tool: "shell", Text: command, Error: "denied by the rule " + rule.String()})
		return "This command is not allowed."
	}
	output, err := fake.RunCommand(command)
	result := fake.Entry{Type: "tool_result", Tool: "shell", Text: output}
	if err != nil {
		result.Error = err.Error()
	}
	a.print(result)
	return output + result.Error
}
