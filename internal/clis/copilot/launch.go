package copilot

import (
	"cmp"
	"errors"

	"reprobe/internal/adapter"
	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/settings"
	"reprobe/internal/util/compact"
)

const startPath = "/run/reprobe/copilot.sh"

// start passes on the complaints in the log. Only there does Copilot CLI say what it ignores.
var start = facts.Executable() + ` "$@"; status=$? complaint='` + complaint.String() + `'
for log in ~/.copilot/logs/*.log; do
  [[ -f $log ]] && while IFS= read -r line; do [[ $line =~ $complaint ]] && printf '%s\n' "$line" >&2; done <"$log"
done
exit $status
`

// steadySession gives every trial's first session one id. The system prompt holds that, and would miss the provider's cache.
const steadySession = `id=7c3e0000-0000-4000-8000-000000000001; [[ -e ~/.copilot/session-state/$id ]] || set -- "--session-id=$id" "$@"` + "\n"

var modeFlags = map[string][]string{
	assisted: {"--experimental", "--assisted-approval"}, allowTools: {"--allow-all-tools"}, allowAll: {"--allow-all"},
}

// Launch implements adapter.CLI. COPILOT_OFFLINE would take away the fetch tool, so each service is turned off by itself.
func (CLI) Launch(t adapter.Turn, l *adapter.Launch) error {
	endpoint, err := endpointOf(t)
	l.Env = append(endpoint,
		"COPILOT_CLI_DIST_DIR="+facts.Unpacked()+"/package", "COPILOT_AUTO_UPDATE=false",
		"COPILOT_CLI_ENABLED_FEATURE_FLAGS=TOOL_SEARCH_DISABLED", // else MCP tools stay hidden until asked for
		"COPILOT_WEB_FETCH_ALLOW_LOCALHOST=1",                    // every host is the gateway, which is on loopback
		"COPILOT_DISABLE_LOGIN_SHELL_ENV=1",                      // /etc/profile would reorder the PATH
	)
	if t.Access == adapter.Scripted { // or it would compact the history that the model replays
		l.Env = append(l.Env, "COPILOT_PROVIDER_MAX_PROMPT_TOKENS=100000000")
	}
	l.Argv = append([]string{
		"bash", startPath, "--prompt=" + t.Task, "--output-format=json", "--log-level=warning",
		"--no-auto-login", "--disable-builtin-mcps", "--disable-client-telemetry", "--no-sandbox",
	}, modeFlags[t.Mode.Name]...) // with a prompt, it takes no mode from its settings
	if l.Put(startPath, start); !t.Resume && !t.InJob {
		l.Put(startPath, steadySession+start)
	}
	flags, _ := flagsOf(t.Find(settings.User, flagsFile))
	l.Argv = append(append(l.Argv, flags...), t.Args...)
	if len(t.Servers) > 0 {
		l.Argv = append(l.Argv, "--additional-mcp-config="+adapter.ServersJSON(t.Servers))
	}
	for _, server := range t.Servers { // as its user would have; a deny rule still wins
		l.Argv = append(l.Argv, "--allow-tool="+server)
	}
	if t.Resume {
		l.Argv = append(l.Argv, "--resume="+t.Conversation)
	}
	if !t.Untrusted { // a user has trusted their own repository, without which its hooks do not run
		l.Put(paths.Abs("~/.copilot/config.json"), compact.JSON(settings.Table{"trustedFolders": []string{paths.Workspace}}))
	}
	return cmp.Or(err, l.Lift(t.Layers, "sandbox")) // it is a gap, and would outrank --no-sandbox
}

// endpointOf returns the variables that choose the model. It needs no key, as the relay adds the real one.
func endpointOf(t adapter.Turn) ([]string, error) {
	api, model := provider.Of(t.Model)
	kind, wire, address := "openai", "completions", t.ModelURL+"/v1"
	switch {
	case t.Access == adapter.Scripted && model == "auto": // only GitHub's own service can choose one
		kind, address, model = "anthropic", t.ModelURL, facts.Model
	case t.Access == adapter.Scripted || api == provider.Anthropic:
		kind, address = "anthropic", t.ModelURL
	case api == provider.OpenAI:
		wire = "responses"
	case api == provider.Gemini:
		return nil, errors.New(name + " does not speak Google's API: pass --model with a model of Anthropic or OpenAI")
	}
	return []string{
		"COPILOT_PROVIDER_TYPE=" + kind, "COPILOT_PROVIDER_WIRE_API=" + wire, "COPILOT_PROVIDER_BASE_URL=" + address,
		"COPILOT_MODEL=" + model, "COPILOT_PROVIDER_MODEL_ID=" + model, "COPILOT_PROVIDER_WIRE_MODEL=" + model, // a job may set each
	}, nil
}

// isList says of each flag that flagsFile may hold whether it takes values.
var isList = map[string]bool{
	"allow-tool": true, "deny-tool": true, "allow-url": true, "deny-url": true, "available-tools": true, "excluded-tools": true,
	"add-dir": true, "secret-env-vars": true, "allow-all-paths": false, "allow-all-urls": false, "disallow-temp-dir": false,
	allowTools: false, allowAll: false,
}

// flagsOf spells out flagsFile, but for the flags that name a mode.
func flagsOf(f settings.File) (args []string, gaps []settings.Gap) {
	for _, flag := range f.Keys() {
		takesValues, known := isList[flag]
		_, isSwitch := f.Value(flag).(bool)
		switch values, _ := f.Value(flag).([]any); {
		case known && takesValues && values != nil && len(values) == len(f.List(flag)):
			for _, value := range f.List(flag) {
				args = append(args, "--"+flag+"="+value)
			}
		case !known || takesValues || !isSwitch:
			gaps = append(gaps, settings.NewGap("flag", flag, flagsFile+" has "+flag+", which is no flag for permissions, or has a wrong value",
				`write it as in {"deny-tool": ["shell(git push)"], "allow-all-tools": true}`))
		case f.Value(flag) == true && modeFlags[flag] == nil:
			args = append(args, "--"+flag)
		}
	}
	return args, gaps
}
