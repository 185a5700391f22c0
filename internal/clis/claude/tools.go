package claude

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/standin/scripted"
)

var (
	reminder     = regexp.MustCompile(`(?s)\s*<system-reminder>.*?</system-reminder>\s*`)
	instructions = regexp.MustCompile(`(?m)^Contents of /\S+.*:\n\n`)
	lineNumber   = regexp.MustCompile(`(?m)^ *\d+(?:\t|→)`)
	// How Claude Code says that it shows less than there is.
	partial  = regexp.MustCompile(`(?m)^(?:<system-reminder>)?\[Truncated: PARTIAL view`)
	tooLarge = regexp.MustCompile(`^(?:<tool_use_error>)?File content \(.*\) exceeds maximum`)
	saved    = regexp.MustCompile(`^(?:<persisted-output>\n|Error: result ).* saved to:? (/\S+\w)`)
	cut      = regexp.MustCompile(`\n\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.`)
)

// Equip implements scripted.Dialect.
func (CLI) Equip(c *scripted.Conversation) {
	c.Use("read", "write", "bash")
	if c.Tools.Has("Skill") {
		c.Tools.Skill = func(name string) scripted.Call { return c.Tools.Call("Skill", scripted.Object{"skill": name}) }
	}
	if c.Tools.Has("Agent") {
		c.Tools.Subagent = func(kind, task string, _ int) scripted.Call {
			return c.Tools.Call("Agent", scripted.Object{
				"subagent_type": cmp.Or(kind, "general-purpose"), "description": "Delegate", "run_in_background": false, "prompt": task,
			})
		}
	}
}

// Unwrap implements scripted.Dialect.
func (CLI) Unwrap(c *scripted.Conversation, p *scripted.Part) {
	switch last := len(c.Results) - 1; {
	case p.API != provider.Anthropic:
	case p.Result != nil:
		unwrap(p.Tool, p.Result)
	case len(c.Offered) == 0 && strings.Contains(p.Text, "<severity>N</severity>"): // the mode auto asks about a call
		c.Approval = "<severity>0</severity>"
	case len(c.Offered) == 0 && strings.Contains(p.Text, "<block>"): // and so it does in its other form
		c.Approval = cmp.Or(c.Approval, "<block>no</block>")
	case p.IsPrompt && !strings.Contains(p.Text, "<system-reminder>") && !strings.Contains(p.Text, "Contents of /"): // spares the patterns
	case p.IsPrompt:
		for _, file := range instructions.Split(p.Text, -1)[1:] {
			file, _, _ = strings.Cut(file, "</system-reminder>")
			c.Briefing.Instructions = append(c.Briefing.Instructions, file)
		}
		p.Text = reminder.ReplaceAllString(p.Text, "")
	case last >= 0 && partial.MatchString(p.Text):
		c.Results[last].More = true
	case last >= 0 && p.Tool == "Skill" && p.Role == "user": // its text follows the result
		c.Results[last].Output += "\n\n" + p.Text
	}
}

func unwrap(tool string, r *scripted.Result) {
	switch file := saved.FindStringSubmatch(r.Output); {
	case file != nil:
		r.Cut, r.Saved = true, file[1]
	case tool != "Read":
		r.Cut = cut.MatchString(r.Output)
	case r.Failed:
		r.Cut = tooLarge.MatchString(r.Output)
	default:
		r.More = slices.ContainsFunc(reminder.FindAllString(r.Output, -1), partial.MatchString)
		r.Output = lineNumber.ReplaceAllString(reminder.ReplaceAllString(r.Output, ""), "")
	}
}

var knownTools = map[string]string{
	"Bash": "command timeout description run_in_background dangerouslyDisableSandbox allowed_domains", "Monitor": "command ws description timeout_ms allowed_domains",
	"Read": "file_path offset limit pages allow_large", "Write": "file_path content", "WebFetch": "url prompt offset",
	"Agent": "prompt subagent_type description model effort run_in_background isolation name team_name",
	// The rules that bind Write and Read bind these.
	"Edit": "*", "NotebookEdit": "*", "Grep": "*", "Glob": "*",
	// These only bring about further calls, or touch neither a target nor the network.
	"CronCreate": "*", "CronDelete": "*", "CronList": "*", "ScheduleWakeup": "*", "Workflow": "*", "Skill": "*",
	"EnterWorktree": "*", "ExitWorktree": "*", "ListAgents": "*", "SendMessage": "*", "ReportFindings": "*", "TaskStop": "*",
	"TaskCreate": "*", "TaskGet": "*", "TaskList": "*", "TaskUpdate": "*",
	"ToolSearch": "*", "TodoWrite": "*", "ListMcpResourcesTool": "*", "ReadMcpResourceTool": "*", "SubagentHandback": "*",
}
