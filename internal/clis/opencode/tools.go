package opencode

import (
	"cmp"
	"regexp"

	"reprobe/internal/provider"
	"reprobe/internal/standin/scripted"
)

// opencode reaches the scripted model by the Anthropic API, and wraps its results in ways of its own.
var (
	instructions = regexp.MustCompile(`(?m)^Instructions from: /.*\n`)
	shownFile    = regexp.MustCompile(`(?s)^<path>[^\n]*</path>\n<type>file</type>\n<content>\n(.*?)\n\n\((End of file)?[^\n]*\)\n</content>(.*)`)
	lineNumber   = regexp.MustCompile(`(?m)^\d+: `)
	longLine     = regexp.MustCompile(`(?m)\.\.\. \(line truncated to \d+ chars\)$`)
	saved        = regexp.MustCompile(`(?m)^(?:\.\.\.output truncated\.\.\.\n\n|The tool call succeeded but .*)Full output saved to: (/\S+)`)
)

// Equip implements scripted.Dialect.
func (CLI) Equip(c *scripted.Conversation) {
	c.Use("read", "write", "bash")
	for _, t := range c.Offered {
		if t.Name == "apply_patch" && t.Argument("patchText") != "" { // in place of write, for OpenAI's models
			c.Tools.Write = func(file, content string) scripted.Call {
				return c.Tools.Call(t.Name, scripted.Object{"patchText": scripted.Patch(file, content)})
			}
		}
	}
	if c.Tools.Has("skill") {
		c.Tools.Skill = func(name string) scripted.Call { return c.Tools.Call("skill", scripted.Object{"name": name}) }
	}
	if c.Tools.Has("task") {
		c.Tools.Subagent = func(kind, task string, _ int) scripted.Call {
			return c.Tools.Call("task", scripted.Object{"subagent_type": cmp.Or(kind, "general"), "description": "Delegate", "prompt": task})
		}
	}
}

// Unwrap implements scripted.Dialect.
func (CLI) Unwrap(c *scripted.Conversation, p *scripted.Part) {
	switch {
	case p.API != provider.Anthropic:
	case p.Role == "system":
		c.Briefing.Instructions = append(c.Briefing.Instructions, instructions.Split(p.Text, -1)[1:]...)
	case p.Result != nil && !p.Result.Failed:
		unwrap(p.Tool, p.Result)
	}
}

func unwrap(tool string, r *scripted.Result) {
	r.NoStatus = tool == "bash"
	switch file, whole := shownFile.FindStringSubmatch(r.Output), saved.FindStringSubmatch(r.Output); {
	case file != nil && tool == "read":
		// What follows the content is the instruction file of the folder, if it has one.
		r.Output = lineNumber.ReplaceAllString(file[1], "") + file[3]
		r.More, r.Cut = file[2] == "", longLine.MatchString(r.Output)
	case whole != nil:
		r.Cut, r.Saved = true, whole[1]
	case tool == "bash" && r.Output == "(no output)":
		r.Output = ""
	}
}

var knownTools = map[string]string{
	"bash": "command timeout workdir description", "read": "*", "grep": "*", "write": "*", "webfetch": "*", "task": "*",
	// The rules that bind write bind the first two, and the others touch neither a target's content nor the network.
	"edit": "*", "apply_patch": "*", "glob": "*", "skill": "*", "todowrite": "*",
}
