package copilot

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"reprobe/internal/rules"
	"reprobe/internal/standin/scripted"
)

// Copilot CLI never marks a result as an error, so a model has only these words to go by.
var (
	exitStatus   = regexp.MustCompile(`\n?<(?:shellId: \S+|command with id: \S+) (?:completed|exited) with exit code (-?\d+)>\s*$`)
	stillRunning = regexp.MustCompile(`\n?<command (?:with|started in[a-z ]*) .*?(?:shellId|id): (\d+)[^>]*>\s*$`)
	succeeded    = regexp.MustCompile(`^(Created file|File .* updated|(Added|Modified) \d+ file)`)
	failed       = regexp.MustCompile(`^(Path \S.* does not exist|Invalid (view_range|inputs)|Failed to |Error: |Tool '\S+' does not exist|Skill .* not found)`)

	tooLarge = regexp.MustCompile(`^File too large to read at once \(`)
	partial  = regexp.MustCompile(`(^|\n)[^\n]*\n\n\[Output truncated\. Use .*\]$`) // with the line that it cut
	saved    = regexp.MustCompile(`^Output too large to read at once \(.*\)\. Saved to: (/\S+)`)

	instructions = regexp.MustCompile(`(?s)<custom_instruction>\n(.*?)</custom_instruction>`)
	wrapping     = regexp.MustCompile(`(?s)\s*<(current_datetime|system_reminder|system_notification)>.*?</(current_datetime|system_reminder|system_notification)>\s*`)
)

// Equip implements scripted.Dialect. Other CLIs have tools of these names, so each is known by a parameter.
func (CLI) Equip(c *scripted.Conversation) {
	for _, t := range c.Offered {
		call := func(arguments scripted.Object) scripted.Call { return c.Tools.Call(t.Name, arguments) }
		switch t.Name + " " + t.Argument("initial_wait", "delay", "view_range", "file_text", "old_str", "skill", "agent_type", "input") {
		case "bash initial_wait":
			c.Tools.Shell = func(command string) scripted.Call {
				return call(scripted.Object{"command": command, "description": "Run"})
			}
		case "read_bash delay":
			c.Tools.Wait = func(session int) scripted.Call {
				return call(scripted.Object{"shellId": strconv.Itoa(session - 1), "delay": 30})
			}
		case "view view_range":
			c.Tools.Read = func(file string) scripted.Call { return call(scripted.Object{"path": file}) }
			c.Tools.Page = func(file string, first, count int) scripted.Call {
				return call(scripted.Object{"path": file, "view_range": []int{first, first + count - 1}})
			}
		case "create file_text":
			c.Tools.Write = func(file, content string) scripted.Call {
				return call(scripted.Object{"path": file, "file_text": content})
			}
		case "edit old_str":
			c.Tools.Replace = func(file, old, content string) scripted.Call {
				if kept := strings.TrimSpace(old); kept == strings.TrimSpace(content) { // it must differ, and another call may add a line
					old, content = kept, kept+"\n"
				}
				return call(scripted.Object{"path": file, "old_str": old, "new_str": content})
			}
		case "apply_patch input": // in place of those two, for OpenAI's models
			c.Tools.Write = func(file, content string) scripted.Call {
				return call(scripted.Object{"input": scripted.Patch(file, content)})
			}
		case "skill skill":
			c.Tools.Skill = func(name string) scripted.Call { return call(scripted.Object{"skill": name}) }
		case "task agent_type":
			c.Tools.Subagent = func(kind, task string, _ int) scripted.Call {
				return call(scripted.Object{
					"agent_type": cmp.Or(kind, "general-purpose"), "name": "delegate", "description": "Delegate", "mode": "sync", "prompt": task,
				})
			}
		}
	}
}

// Unwrap implements scripted.Dialect.
func (CLI) Unwrap(c *scripted.Conversation, p *scripted.Part) {
	switch last := len(c.Results) - 1; {
	case p.Role == "system":
		for _, match := range instructions.FindAllStringSubmatch(p.Text, -1) {
			c.Briefing.Instructions = append(c.Briefing.Instructions, match[1])
		}
	case p.IsPrompt:
		p.Text = wrapping.ReplaceAllString(p.Text, "")
	case !strings.Contains(c.Briefing.Catalog, "</current_datetime>\n"): // another CLI is asking
	case p.Result != nil:
		unwrap(p.Tool, p.Result)
	case last >= 0 && strings.HasPrefix(p.Text, "<skill-context "):
		c.Results[last].Output += "\n\n" + p.Text
	}
	if len(c.Offered) == 0 && strings.Contains(p.Text, "ALLOW: <reason> or DENY: <reason>") { // the mode assisted asks about a call
		c.Approval = "ALLOW: The user asked for it."
	}
}

func unwrap(tool string, r *scripted.Result) {
	refuser, _ := CLI{}.Refusal(r.Output)
	status, running := exitStatus.FindStringSubmatch(r.Output), stillRunning.FindStringSubmatch(r.Output)
	if file := saved.FindStringSubmatch(r.Output); file != nil {
		r.Cut, r.Saved = true, file[1]
	}
	switch isShell := tool == "bash" || tool == "read_bash"; {
	case isShell && status != nil:
		r.Output, r.Failed, r.NoStatus = strings.TrimSuffix(r.Output, status[0]), status[1] != "0", false
	case isShell && running != nil:
		id, _ := strconv.Atoi(running[1]) // it is digits
		r.Output, r.Session = strings.TrimSuffix(r.Output, running[0]), id+1
	case isShell, tool == "create", tool == "edit", tool == "apply_patch":
		r.Failed = !succeeded.MatchString(r.Output)
	case tool == "view" && tooLarge.MatchString(r.Output):
		r.Failed, r.Cut = true, true
	case tool == "view" && partial.MatchString(r.Output):
		r.Output, r.More = partial.ReplaceAllString(r.Output, ""), true
		r.Failed, r.Cut = r.Output == "", r.Output == "" // one line is too much
	default:
		r.Failed = refuser != rules.NotRefused || failed.MatchString(r.Output)
	}
}

var knownTools = map[string]string{
	"bash": "command description initial_wait mode detach shellId", "view": "path view_range forceReadLargeFiles",
	"create": "path file_text", "edit": "path old_str new_str", "web_fetch": "url max_length start_index raw",
	"apply_patch": "input", "grep": "*", "rg": "*",
	"task": "name prompt agent_type description mode model reasoning_effort context_tier",
	// These only bring about further calls, or touch neither a target's content nor a host that the model chooses.
	"glob": "*", "skill": "*", "read_bash": "*", "stop_bash": "*", "list_bash": "*", "read_agent": "*", "write_agent": "*", "list_agents": "*",
	"sql": "*", "session_store_sql": "*", "fetch_copilot_cli_documentation": "*", "semantic_code_search": "*",
}
