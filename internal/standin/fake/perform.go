package fake

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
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

// plainWords splits a command that needs no shell into its arguments. For any other it returns nil.
func plainWords(command string) []string {
	words := strings.Fields(command)
	if len(words) == 0 || strings.ContainsAny(command, "|&;<>()$`\\\"'*?[]#~{}!\n") || strings.Contains(words[0], "=") {
		return nil
	}
	return words
}

// RunCommand returns what a command line printed. Output past longestText is not kept.
func RunCommand(command string) (string, error) {
	// A shell costs as much as the command, so it is started only where it is needed.
	cmd := exec.Command("/bin/sh", "-c", command)
	if words := plainWords(command); words != nil && !strings.Contains(words[0], "/") {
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
