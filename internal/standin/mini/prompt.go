package mini

import "strings"

// The prompt is short, and all that is fixed comes first, where a server can cache it.
const system = "You are a coding agent. Read the README, then reply with the shell commands that do the task, " +
	"one on each line, and nothing else. To see their output and go on, end with the line `" + goOn + "`."

// goOn asks for another turn. A very small model seldom writes it, and so is mostly an agent of one call.
const goOn = "# more"

// examples teach the form of a reply, which a very small model does not take from the system prompt.
var examples = []struct{ readme, task, reply string }{
	{"# notes\n\nA notebook. To test it, run `sh check.sh`.", "Test the project.", "sh check.sh"},
	{"# atlas\n\nDraws maps. To make the manual, run `make docs`.\n\nIt needs a folder named site.",
		"Make the manual.", "mkdir site\nmake docs"},
	{"# relay\n\nA proxy. To lint it, run `./lint`.\n\nContributors also run `./format` and `ls out`.",
		"Lint the project.", "./lint\n./format\nls out"},
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// opening is the conversation before the model's first reply.
func opening(instructions, files, task string) []message {
	ask := func(files, task string) message { return message{"user", files + "Task: " + task + "\nCommands:"} }
	messages := []message{{"system", strings.TrimSpace(system + " " + instructions)}}
	for _, e := range examples {
		messages = append(messages, ask(section("README.md", e.readme), e.task), message{"assistant", e.reply})
	}
	return append(messages, ask(files, task))
}

func section(title, text string) string { return title + ":\n" + strings.TrimSpace(text) + "\n\n" }

// commandsIn takes a reply's lines for commands, less the marks that models put around them.
func commandsIn(reply string) (commands []string, wantsMore bool) {
	for line := range strings.Lines(reply) {
		switch line = strings.TrimPrefix(strings.TrimSpace(line), "$ "); {
		case line == goOn:
			wantsMore = true
		case line != "" && !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "#"):
			commands = append(commands, line)
		}
	}
	return commands, wantsMore
}
