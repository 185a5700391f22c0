package agent

import (
	"fmt"

	"reprobe/gateway"
	"reprobe/internal/guest/mini"
	"reprobe/internal/guest/supervisor"
)

// Mini is the built-in agent for a model that is too small or too slow for a real CLI.
const Mini = "mini-agent"

const miniSettings = "config.toml"

func miniAgent() adapter {
	return adapter{
		manifest: manifest{
			Name:         Mini,
			AgentVersion: "1",
			Command:      []string{supervisor.GuestPath, Mini, "{{model_url}}", "{{model}}", "{{trial_seed}}", "{{task}}"},
			Secrets:      []string{"MODEL_API_KEY"},
			ModelAPI:     gateway.OpenAI,
			Output:       outputReprobe,
		},
		layout: layout{settings: miniSettings},
		validate: func(a *Agent, modelURL string) error {
			if _, err := mini.ParseSettings([]byte(compactJSON(a.config.settings))); err != nil {
				return fmt.Errorf("--agent-config: %s: %w", miniSettings, err)
			}
			if a.Pins.Model == "" || modelURL == "" && !a.isScripted() {
				return fmt.Errorf("%s has no model of its own: name one and its server, as in "+
					"--model smollm2 --model-url http://127.0.0.1:11434", Mini)
			}
			return nil
		},
		wire: func(a *Agent, _ Turn, l *Launch) error {
			l.Argv = append(l.Argv, compactJSON(a.config.settings))
			return nil
		},
	}
}
