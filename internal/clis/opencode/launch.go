package opencode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
)

const (
	modules    = supervisor.AgentsDir + "/opencode/node_modules"
	shellStart = "/run/reprobe/opencode.sh"
)

// start gives opencode its task on standard input, as it would put an argument in quotes. It keeps
// opencode's own npm offline, which else asks a registry at every start. The agent's shells lose that setting.
const start = `mkdir -p ~/.cache/opencode/bin && ln -sf ` + modules + `/@vscode/ripgrep-linux-*/bin/rg ~/.cache/opencode/bin/
BASH_ENV=` + shellStart + ` npm_config_offline=true exec "$0" "${@:2}" <<<"$1"`

// Launch gives settings that outrank the user's and the repository's. They have no "permission",
// since a key there would change which of the user's rules comes last, and so wins.
func (CLI) Launch(t adapter.Turn, l *adapter.Launch) error {
	if err := l.Lift(t.Layers, "enabled_providers", "disabled_providers"); err != nil {
		return err
	}
	id, modelName, endpoint := providerOf(t)
	model := id + "/" + modelName
	overrides := settings.Table{
		"provider": settings.Table{id: endpoint}, "enabled_providers": []string{id}, "disabled_providers": []string{},
		"small_model": model, "snapshot": false, "shell": "bash",
		"experimental": settings.Table{"continue_loop_on_deny": true}, // else the first call that needs approval ends the run
	}
	for _, layer := range withAgents(t.Stack) {
		for _, kind := range []string{"agent", "mode"} {
			for _, agent := range layer.Section(kind).Keys() {
				if layer.Value(kind, agent, "model") != nil {
					overrides.Set(model, kind, agent, "model")
				}
			}
		}
	}
	for _, server := range t.Servers {
		bridge := adapter.Bridge(server)
		overrides.Set(settings.Table{"type": "local", "enabled": true, "command": append([]string{bridge.Command}, bridge.Args...)},
			"mcp", server)
	}
	if hasPlugins(t.Stack) {
		overrides["plugin"] = []string{"file://" + checkPath}
		l.Put(checkPath, check)
		// An import looks in each folder above its file, so the user's plugins and the repository's both find this.
		l.Files = append(l.Files, supervisor.File{Path: "/node_modules/@opencode-ai", Link: modules + "/@opencode-ai"})
	}
	l.Env = []string{
		"OPENCODE_CONFIG_CONTENT=" + compact.JSON(overrides),
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", // they are for logins
		"OPENCODE_DISABLE_FFF=1",             // its index opens every file in the workspace
		"TZ=UTC",                             // else it reads every time zone's file, to find the name of this one
	}
	l.Argv = []string{
		"bash", "-c", start, facts.Executable(), t.Task, "run", "--format", "json", "--print-logs", "--log-level", "ERROR", "--model", model,
		"--title", "trial", // else a second model is asked for one
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--session="+t.Conversation)
	}
	if t.Mode.Name == auto {
		l.Argv = append(l.Argv, "--auto")
	}
	if t.InJob {
		l.Argv, t.KeyVariable = append(l.Argv, t.Args...), ""
	}
	l.Put(shellStart, "unset BASH_ENV npm_config_offline OPENCODE_CONFIG_CONTENT "+t.KeyVariable+"\n")
	return nil
}

// providerOf returns the provider that serves a session's model, the model's name there, and the provider's settings.
func providerOf(t adapter.Turn) (id, model string, endpoint settings.Table) {
	api, model := provider.Of(t.Model)
	if t.Access == adapter.Scripted { // only this API tells a model that a call failed
		api, model = provider.Anthropic, t.Model[strings.LastIndex(t.Model, "/")+1:]
	}
	address := t.ModelURL + "/v1"
	if api == provider.Gemini {
		address += "beta"
	}
	endpoint = settings.Table{
		"options": settings.Table{"baseURL": address, "apiKey": adapter.PlaceholderKey}, "models": settings.Table{model: settings.Table{}},
	}
	if api == "" { // any other server must speak Chat Completions
		endpoint["npm"] = "@ai-sdk/openai-compatible"
	}
	return cmp.Or(api.Vendor(), "reprobe"), model, endpoint
}

const checkPath = "/run/reprobe/check-plugins.mjs"

// check is a plugin that imports each of the others again. A run of opencode logs one that fails
// as it starts, but says nothing of one that could not be imported. This logs it in the same words.
const check = `export const Check = async () => ({
  async config({ plugin }) {
    for (const path of plugin.flat().filter((entry) => entry.startsWith?.("file://"))) {
      await import(path).catch((e) => process.stderr.write('message="failed to load plugin" path=' + path + " error=" + e.message + "\n"))
    }
  },
})
`

var pluginFile = regexp.MustCompile(`(^|/)\.?opencode/(plugin|tool)s?(/|$)`)

func hasPlugins(s settings.Stack) bool {
	_, listed := s.Layers.Strongest("plugin")
	return listed != nil || slices.ContainsFunc(s.Files, func(f settings.File) bool { return pluginFile.MatchString(f.Path) })
}
