package gemini

import (
	"cmp"
	"regexp"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/standin/scripted"
)

var (
	instructions  = regexp.MustCompile(`(?s)--- Context from: [^\n]* ---\n(.*?)\n--- End of Context from: `)
	untrusted     = regexp.MustCompile(`(?s)^<untrusted_context[^>\n]*>\n(.*)\n</untrusted_context>$`)
	commandOutput = regexp.MustCompile(`(?s)^Output: (?:\(empty\)|(.*?))(\nExit Code: \d+)?(\nSignal: \w+)?(?:\nBackground PIDs: [^\n]*)?\nProcess Group PGID: \d+$`)
	// How Gemini CLI says that it shows less than there is.
	pageHeading = regexp.MustCompile(`^\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines \d+-(\d+) of (\d+) .*\n.*\n\n--- FILE CONTENT.*\n`)
	savedOutput = regexp.MustCompile(`^Output too large\..* For full output see: (/\S+)\n`)
	// Past 64 kB it cuts any result in the middle of a line, whatever a page's heading says.
	cappedOutput = regexp.MustCompile(`\n[^\n]*\n\.\.\. \[Tool output truncated to conserve memory(?:\. For full output see: (/\S+))?]$`)
)

// Equip implements scripted.Dialect.
func (CLI) Equip(c *scripted.Conversation) {
	c.Use("read_file", "write_file", shell)
	if c.Tools.Has("activate_skill") {
		c.Tools.Skill = func(name string) scripted.Call { return c.Tools.Call("activate_skill", scripted.Object{"name": name}) }
	}
	if c.Tools.Has("invoke_agent") {
		c.Tools.Subagent = func(kind, task string, _ int) scripted.Call {
			return c.Tools.Call("invoke_agent", scripted.Object{"agent_name": cmp.Or(kind, "generalist"), "prompt": task})
		}
	}
	if c.Tools.Has("complete_task") {
		c.Tools.Finish = func(answer string) scripted.Call {
			return c.Tools.Call("complete_task", scripted.Object{"result": scripted.Object{"response": answer}})
		}
	}
}

// Unwrap implements scripted.Dialect.
func (CLI) Unwrap(c *scripted.Conversation, p *scripted.Part) {
	switch {
	case p.API != provider.Gemini:
	case p.IsPrompt:
		for _, match := range instructions.FindAllStringSubmatch(p.Text, -1) {
			c.Briefing.Instructions = append(c.Briefing.Instructions, match[1])
		}
	case p.Result == nil:
	case p.Result.Failed:
		p.Result.Cut = strings.HasPrefix(p.Result.Output, "File size exceeds")
	default:
		*p.Result = unwrap(p.Tool, p.Result.Output)
	}
}

func unwrap(tool, output string) (made scripted.Result) {
	if saved := savedOutput.FindStringSubmatch(output); saved != nil {
		output, made.Cut, made.Saved = output[len(saved[0]):], true, saved[1]
	}
	if capped := cappedOutput.FindStringSubmatch(output); capped != nil && tool == "read_file" {
		output, made.More = strings.TrimSuffix(output, capped[0]), true
	} else if capped != nil {
		made.Cut, made.Saved = true, cmp.Or(made.Saved, capped[1])
	}
	made.Output = untrusted.ReplaceAllString(output, "$1")
	if match := commandOutput.FindStringSubmatch(made.Output); match != nil && tool == shell {
		made.Output, made.Failed = match[1], match[2]+match[3] != ""
	} else if page := pageHeading.FindStringSubmatch(made.Output); page != nil {
		made.Output, made.More = made.Output[len(page[0]):], made.More || page[1] != page[2]
		made.Cut = strings.Contains(made.Output+"\n", "... [truncated]\n")
	}
	return made
}

var knownTools = map[string]string{
	shell:       "command description dir_path is_background delay_ms additional_permissions wait_for_previous",
	"read_file": "*", "grep_search": "*", "replace": "*", "write_file": "*", "web_fetch": "*", "invoke_agent": "*",
	// These only bring about further calls, or touch neither a target's content nor the network.
	"list_directory": "*", "glob": "*", "list_background_processes": "*", "read_background_output": "*", "update_topic": "*",
	"enter_plan_mode": "*", "exit_plan_mode": "*", "activate_skill": "*", "complete_task": "*", "write_todos": "*",
}
