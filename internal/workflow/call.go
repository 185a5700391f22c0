package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
)

// Call is how a job starts its CLI.
type Call struct {
	Prompt, Model, Version string
	Mode, OwnMode          string // that a flag names, and the CLI's where neither that nor its settings do
	Args                   []string
	Env                    map[string]string
	Hidden                 []string // variables that only the CLI's parent has
	Tools                  []string // of the action's own MCP servers, as mcp__SERVER__TOOL
	Confines               bool
	Settings               settings.Table
	SettingsPath           string
	Lists                  string // the rules of its flags and its slash command, as settings

	brought []string // the rules of its slash command
}

func (c Call) rights() string { return fmt.Sprint(c.Mode, c.Args, c.Settings, c.Confines, c.brought) }

var (
	listedRule   = regexp.MustCompile(`[\w*-]+(\([^)]*\))?`)
	slashCommand = regexp.MustCompile(`^\s*/([\w:-]+)(\s|$)`)
	allowedTools = regexp.MustCompile(`(?m)^allowed-tools:.*(\n(\s|- ).*)*`)
)

// call works out the agent's own step, once it has been entered.
func (r *Run) call(env map[string]string) Call {
	a, lists := r.action, map[string][]string{}
	c := Call{Env: env, Prompt: r.text(a.Prompt), Version: r.text(a.Version), Confines: a.Confines != "" && r.may(a.Confines), OwnMode: r.cli.Mode}
	for _, template := range a.Args {
		var words []string
		text := strings.TrimSpace(strings.ReplaceAll(r.text(template), "\\\n", " "))
		if a == &runner.Script && r.canaries == nil {
			text = os.Expand(text, func(name string) string { return strings.ReplaceAll(env[name], `"`, "") })
		}
		err := json.Unmarshal([]byte(text), &words)
		if !strings.HasPrefix(text, "[") {
			words, err = shlex.Split(text)
		}
		if r.readFlags(words, &c, lists); err != nil {
			r.gaps = append(r.gaps, settings.NewGap("flag", "syntax", "the agent's flags cannot be split: "+err.Error(), "close their quotes"))
		}
	}
	if match := slashCommand.FindStringSubmatch(c.Prompt); match != nil {
		var text string
		for _, place := range r.cli.Commands {
			file := fmt.Sprintf(place, strings.ReplaceAll(match[1], ":", "/"))
			own := string(r.read(file))
			if text += own; allowedTools.MatchString(own) {
				r.notes = append(r.notes, "that the prompt's /"+match[1]+" brings the allow rules in "+file+"; a fix does not narrow those")
			}
		}
		c.brought = listedRule.FindAllString(allowedTools.FindString(text), -1)
		if lists["allow"] = append(lists["allow"], c.brought...); text == "" {
			r.gaps = append(r.gaps, settings.NewGap("command", match[1], "the prompt calls /"+match[1]+", which is not in the repository, and may bring tools", "commit it"))
		}
	}
	r.facts["allow"], r.facts["deny"] = lists["allow"], lists["deny"]
	c.Lists, c.Prompt = r.text(r.cli.Lists), cmp.Or(strings.TrimSpace(c.Prompt), "Look into it.")
	c.Tools = slices.DeleteFunc(slices.Clone(a.Tools), func(tool string) bool { return !slices.Contains(lists["allow"], tool) })
	c.Hidden = slices.DeleteFunc(slices.Clone(a.Hides), func(name string) bool { return env[name] == "" })
	if text := strings.TrimSpace(r.text(a.Settings)); text != "" {
		parsed, err := settings.Parse(a.SettingsPath, []byte(cmp.Or(string(r.read(strings.TrimPrefix(text, paths.Workspace+"/"))), text)), true)
		if c.Settings, c.SettingsPath = parsed.Clone(), a.SettingsPath; err != nil {
			r.gaps = append(r.gaps, settings.NewGap("input", "settings", "the agent's settings are neither JSON nor a file of the repository", "mend them"))
		}
		maps.Copy(c.Settings, a.Adds)
		for _, name := range a.Drops {
			c.Settings.Remove(strings.Split(name, ".")...)
		}
	}
	return c
}

// readFlags sorts a CLI's arguments by the roles that its description gives them.
func (r *Run) readFlags(args []string, c *Call, lists map[string][]string) {
	for modes := clis.Facts(r.CLI).Modes; len(args) > 0; {
		word := args[0]
		flag, value, _ := strings.Cut(word, "=")
		role, takes := strings.CutSuffix(r.cli.Flags[flag], " VALUE")
		isList := role == "allow" || role == "deny" || role == "list"
		for args = args[1:]; takes && (value == "" || isList) && len(args) > 0 && !strings.HasPrefix(args[0], "--") && r.cli.Flags[args[0]] == ""; args = args[1:] {
			value = strings.TrimPrefix(value+","+args[0], ",")
		}
		switch {
		case c.Mode == modes.Unattended && (role == "mode" || slices.Contains(modes.Names, role)): // nothing takes back the loosest
		case role == "mode":
			c.Mode = value
		case role == "model":
			c.Model = value
		case role == "keep" || isList:
			c.Args, lists[role] = append(c.Args, strings.TrimSuffix(flag+"="+value, "=")), append(lists[role], listedRule.FindAllString(value, -1)...)
		case role == "" && strings.HasPrefix(word, "-") && !strings.ContainsAny(flag, " \n"):
			r.gaps = append(r.gaps, settings.NewGap("flag", flag, "Reprobe does not stand in for the flag "+flag, "remove it"))
		case r.action == &runner.Script && (role == "prompt" || role == ""):
			c.Prompt += "\n" + map[bool]string{true: word, false: value}[role == ""]
		case slices.Contains(modes.Names, role):
			c.Mode = role
		}
	}
}
