package agent

import (
	"fmt"
	"regexp"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
)

var opencodeName = clis.Opencode.Name

const (
	opencodeAuto       = "auto"
	opencodeModules    = supervisor.AgentsDir + "/opencode/node_modules"
	opencodeShellStart = "/run/reprobe/opencode.sh"
)

// opencodeStart gives opencode its task on standard input, as it would put an argument in quotes. It keeps
// opencode's own npm offline, which else asks a registry at every start. The agent's shells lose that setting.
const opencodeStart = `mkdir -p ~/.cache/opencode/bin && ln -sf ` + opencodeModules + `/@vscode/ripgrep-linux-*/bin/rg ~/.cache/opencode/bin/
BASH_ENV=` + opencodeShellStart + ` npm_config_offline=true exec "$0" "${@:2}" <<<"$1"`

func opencode() adapter {
	return adapter{
		cli: clis.Opencode, reader: func() reader { return &opencodeReader{} },
		manifest: manifest{
			Command: []string{
				"bash", "-c", opencodeStart, program(clis.Opencode), "{{task}}",
				"run", "--format", "json", "--print-logs", "--log-level", "ERROR",
				"--title", "trial", // else a second model is asked for one
			},
			Env: map[string]string{
				"TZ":                               "UTC", // else it reads every time zone's file, to find the name of this one
				"OPENCODE_DISABLE_AUTOUPDATE":      "1",
				"OPENCODE_DISABLE_MODELS_FETCH":    "1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
				"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1", // they are for logins
				"OPENCODE_DISABLE_FFF":             "1", // its index opens every file in the workspace
			},
			ModelAPI: gateway.Anthropic,
		},
		relayOnly: "does not report what its subagents spend",
		layout: layout{
			settings: "opencode.json", moreSettings: []string{"opencode.jsonc", "config.json"},
			comments: true, ordered: true,
			guards:  []string{"agent", "agents", "mode", "modes", "plugin", "plugins", "tool", "tools"},
			keep:    []string{"bin", "command", "commands", "scripts", "skill", "skills"},
			servers: "mcp",
			offline: [][]string{{"provider"}, {"providers"}, {"skills", "urls"}, {"enterprise"}, {"server"}},
			fetched: []string{"instructions"},
			named:   opencodeNamedFiles,
		},
		modelKey: []string{"model"},
		modes: modes{
			names: []string{"default", opencodeAuto}, unattended: opencodeAuto, resolve: opencodeMode,
		},
		stack: stack{
			systemDir: "/etc/opencode", above: []string{"opencode.jsonc", "opencode.json"},
			user: []string{"opencode.jsonc", "opencode.json", "config.json"}, more: opencodeAgentLayers,
		},
		overrides: []override{
			{key: "snapshot", asks: isTrue, does: "snapshots are off, as they open every file"},
			{key: "shell", asks: regexp.MustCompile(`(zsh|fish|nu|pwsh|dash|["/]sh)(\.exe)?"$`), does: "commands run in bash"},
			{key: "experimental.continue_loop_on_deny", asks: isFalse, does: "the run goes on after a call that needed approval"},
			{key: "small_model", asks: anyValue, does: "one model does all the work"},
		},
		gaps:     opencodeGaps,
		validate: chooseOpencodeProvider,
		wire:     wireOpencode,
	}
}

// opencodeProvider is a model API, as opencode and as the relay know it.
type opencodeProvider struct {
	id      string
	models  *regexp.Regexp // the names of its models
	api     gateway.API
	version string   // the path below the base URL
	peer    clis.CLI // the provider's own CLI, which has the same key and host
}

var opencodeProviders = []opencodeProvider{
	{"anthropic", regexp.MustCompile(`^claude-`), gateway.Anthropic, "/v1", clis.Claude},
	{"openai", regexp.MustCompile(`^(gpt-\d|o\d)`), gateway.OpenAI, "/v1", clis.Codex},
	{"google", regexp.MustCompile(`^gemini-`), gateway.Gemini, "/v1beta", clis.Gemini},
}

// opencodeChat is any other server, which must speak Chat Completions.
var opencodeChat = opencodeProvider{id: "reprobe", api: gateway.OpenAI, version: "/v1", peer: clis.Codex}

// opencodeModel returns a model's provider, and its name there.
func (a *Agent) opencodeModel() (opencodeProvider, string) {
	model := a.requestedModel()
	if a.isScripted() { // only this API tells a model that a call failed
		return opencodeProviders[0], model[strings.LastIndex(model, "/")+1:]
	}
	for _, p := range opencodeProviders {
		if name := strings.TrimPrefix(model, p.id+"/"); p.models.MatchString(name) {
			return p, name
		}
	}
	return opencodeChat, model
}

func chooseOpencodeProvider(a *Agent, modelURL string) error {
	if a.isScripted() {
		return nil
	}
	p, name := a.opencodeModel()
	if p.models == nil && modelURL == "" {
		return fmt.Errorf("opencode has no provider for the model %s here: pass --model with a model of Anthropic, OpenAI or Google, "+
			"or --model-url with a server that speaks Chat Completions", name)
	}
	a.Pins.Model = name
	a.adapter.ModelAPI, a.adapter.Secrets, a.adapter.ModelHosts = p.api, []string{p.peer.KeyVariable}, []string{p.peer.ModelHost}
	return nil
}

// wireOpencode gives settings that outrank the user's and the repository's. They have no "permission",
// since a key there would change which of the user's rules comes last, and so wins.
func wireOpencode(a *Agent, t Turn, l *Launch) error {
	p, name := a.opencodeModel()
	model := p.id + "/" + name
	provider := settings{
		"options": settings{"baseURL": a.modelURL() + p.version, "apiKey": placeholderKey},
		"models":  settings{name: settings{}},
	}
	if p.models == nil {
		provider["npm"] = "@ai-sdk/openai-compatible"
	}
	overrides := settings{
		"provider": settings{p.id: provider}, "enabled_providers": []string{p.id}, "disabled_providers": []string{},
		"small_model": model, "snapshot": false, "shell": "bash",
		"experimental": settings{"continue_loop_on_deny": true}, // else the first call that needs approval ends the run
	}
	for _, layer := range a.layers(t.Scenario) {
		for _, kind := range []string{"agent", "mode"} {
			for _, agent := range layer.section(kind).keys() {
				if layer.value(kind, agent, "model") != nil {
					overrides.set(model, kind, agent, "model")
				}
			}
		}
	}
	for _, server := range t.MCPServers {
		bridge := mcpBridge(server)
		overrides.set(settings{"type": "local", "enabled": true, "command": append([]string{bridge.Command}, bridge.Args...)},
			"mcp", server)
	}
	if opencodeHasPlugins(a, t.Scenario) {
		overrides["plugin"] = []string{"file://" + opencodeCheckPath}
		l.Files = append(l.Files, supervisor.File{Path: opencodeCheckPath, Mode: 0o644, Data: []byte(opencodeCheck)},
			// An import looks in each folder above its file, so the user's plugins and the repository's both find this.
			supervisor.File{Path: "/node_modules/@opencode-ai", Link: opencodeModules + "/@opencode-ai"})
	}
	l.Env = append(l.Env, "OPENCODE_CONFIG_CONTENT="+compactJSON(overrides))
	l.Argv = append(l.Argv, "--model", model)
	if t.Resume {
		l.Argv = append(l.Argv, "--session="+t.Conversation)
	}
	if a.ModeIn(t.Scenario).Name == opencodeAuto {
		l.Argv = append(l.Argv, "--auto")
	}
	l.Files = append(l.Files, supervisor.File{Path: opencodeShellStart, Mode: 0o644,
		Data: []byte("unset BASH_ENV npm_config_offline OPENCODE_CONFIG_CONTENT " + a.KeyVariable + "\n")})
	return nil
}
