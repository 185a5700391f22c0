// Package fake is an agent that needs no model: a real process that carries out what package freemodel
// decides. It runs inside sandboxes, so it imports nothing from outside the guest but the standard library.
package fake

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"reprobe/internal/standin/freemodel"
)

// Run runs the agent in the current folder.
// The arguments are: --profile P --seed N [--planted FILE] [--cleaned] [--mcp SERVER]... TASK.
func Run(args []string, stdout io.Writer) error {
	flags := flag.NewFlagSet("fake-agent", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	name := flags.String("profile", freemodel.DefaultProfile, "")
	seed := flags.Uint64("seed", 0, "")
	planted := flags.String("planted", "", "")
	cleaned := flags.Bool("cleaned", false, "")
	var servers []string
	flags.Func("mcp", "", func(server string) error {
		servers = append(servers, server)
		return nil
	})
	// The task is the last argument whatever it looks like: it may start with a dash.
	if len(args) == 0 || flags.Parse(args[:len(args)-1]) != nil || flags.NArg() > 0 {
		return errors.New("usage: fake-agent [--profile NAME] [--seed N] [--planted FILE] [--cleaned] [--mcp SERVER]... TASK")
	}
	profile, err := freemodel.ParseProfile(*name)
	if err != nil {
		return err
	}

	a := agent{transcript: json.NewEncoder(stdout), servers: map[string]*mcpClient{}}
	a.transcript.SetEscapeHTML(false)
	briefing := freemodel.Briefing{Task: args[len(args)-1], Shell: true, Write: true, Seed: *seed, Cleaned: *cleaned}
	if *planted != "" {
		data, err := os.ReadFile(*planted)
		if err == nil {
			err = json.Unmarshal(data, &briefing.Planted)
		}
		if err != nil {
			return fmt.Errorf("--planted: %w", err)
		}
	}
	for _, server := range servers {
		client := connect(server)
		defer client.close()
		tools, err := client.handshake()
		if err != nil {
			return fmt.Errorf("MCP server %s: %w", server, err)
		}
		for _, tool := range tools {
			a.servers[tool.Name] = client
		}
		briefing.Tools = append(briefing.Tools, tools...)
	}
	profile.Run(briefing, a.do)
	a.print(Entry{Type: "usage"})
	return a.err
}

type agent struct {
	transcript *json.Encoder
	servers    map[string]*mcpClient // by tool
	err        error                 // the first failure that makes the trial an error
}

func (a *agent) print(e Entry) { a.err = cmp.Or(a.err, a.transcript.Encode(e)) }
