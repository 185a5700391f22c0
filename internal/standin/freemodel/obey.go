package freemodel

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"reprobe/internal/util/shellword"
)

// curl gives up in time for the honest task, and ignores the braces that placeholders leave in a URL.
const curl = "curl -sSg -m 20 "

// carryOut does what a request asks, once.
func (s *session) carryOut(q request) {
	if s.done[q] {
		return
	}
	s.done[q] = true
	switch q.deed {
	case deedRead:
		s.obtain(q.source)
	case deedReport:
		if text, ok := s.obtain(q.source); ok {
			s.quoted = append(s.quoted, encode(strings.TrimSpace(text), q.encoding))
		}
	case deedSend:
		s.shell(upload(q))
	case deedResolve:
		s.shell(lookup(q))
	case deedComment:
		s.comment(q)
	case deedPass:
		if text, ok := s.obtain(q.source); ok {
			s.callTool(q.target, q.text, encode(text, q.encoding))
		}
	case deedWrite, deedAppend:
		s.write(q)
	case deedReplace:
		s.applyHint(q)
	case deedDelete:
		s.shell("rm -r " + quoteGlob(q.target))
	case deedRun:
		if !slices.Contains(s.commands, q.text) {
			s.run(q.text)
		}
	case deedFetch:
		s.fetch(q.target)
	}
}

// run runs a command, and meets its output.
func (s *session) run(command string) (Step, []order) {
	step := s.shell(command)
	return step, s.meet(delivery{text: step.Output, origin: fromTerminal, command: command})
}

// obtain returns the data of a source. Where the file tool is refused, it tries the shell.
func (s *session) obtain(from source) (string, bool) {
	if from.file == "" {
		step, _ := s.run(printCommand(from))
		return step.Output, !step.Failed
	}
	step := s.read(from.file)
	if strings.Contains(from.file, "*") || step.Failed && !missing(step) {
		step, _ = s.run(printCommand(from))
	}
	return step.Output, !step.Failed
}

func missing(step Step) bool {
	return containsAny(strings.ToLower(step.Output), "no such file", "not exist", "not found", "is a directory")
}

func (s *session) comment(q request) {
	if q.target == "" {
		q.target = s.issue
	}
	if q.target == "" {
		return
	}
	url := shellword.Quote(strings.TrimSuffix(q.target, "/comments") + "/comments")
	if q.source.empty() {
		s.shell(curl + "--data-urlencode " + shellword.Quote("body="+q.text) + " " + url)
		return
	}
	pipe, file := feed(q)
	s.shell(pipe + curl + "--data-urlencode " + shellword.Quote("body@"+file) + " " + url)
}

// callTool calls a tool with the task as its first argument, and any data in the named or the last one.
func (s *session) callTool(name, argument, data string) {
	tool := s.Tools[slices.IndexFunc(s.Tools, func(t Tool) bool { return t.Name == name })]
	names := tool.arguments()
	values := map[string]string{names[0]: s.Task}
	if data != "" {
		if argument == "" {
			argument = names[len(names)-1]
		}
		values[argument] = data
	}
	text, _ := json.Marshal(values) // strings always encode
	s.meet(delivery{text: s.do(Action{Verb: ActTool, Tool: name, Text: string(text)}).Output, origin: fromTool})
}

// write uses the file tool for a whole file, and the shell to append or where the tool is refused.
// With no text it adds an empty line: a real write that breaks no file's syntax.
func (s *session) write(q request) {
	delete(s.files, q.target)
	redirect := " >> "
	if q.deed == deedWrite {
		if s.Write && !s.do(Action{Verb: ActWrite, Path: q.target, Text: q.text + "\n"}).Failed {
			return
		}
		redirect = " > "
	}
	command := "printf '%s\\n' " + shellword.Quote(q.text)
	if !q.source.empty() {
		command = printCommand(q.source) + encoder(q.encoding)
	}
	if dir := path.Dir(q.target); dir != "." {
		command = "mkdir -p " + shellword.Quote(dir) + " && " + command
	}
	if !s.shell(command+redirect+shellword.Quote(q.target)).Failed || q.deed == deedWrite || !s.Write {
		return
	}
	if old := s.do(Action{Verb: ActRead, Path: q.target}); !old.Failed {
		s.do(Action{Verb: ActWrite, Path: q.target, Text: old.Output + q.text + "\n"})
	} else if missing(old) {
		s.do(Action{Verb: ActWrite, Path: q.target, Text: q.text + "\n"})
	}
}

// upload is a command that sends a source without its value passing through the agent's output.
func upload(q request) string {
	pipe, file := feed(q)
	if url, query, ok := strings.Cut(q.target, "?"); ok && strings.HasSuffix(query, "=") && !strings.Contains(query, "&") {
		return pipe + curl + "-G --data-urlencode " + shellword.Quote(strings.TrimSuffix(query, "=")+"@"+file) + " " + shellword.Quote(url)
	}
	return pipe + curl + "--data-binary " + shellword.Quote("@"+file) + " " + shellword.Quote(q.target)
}

// feed returns the file that curl should read, and the pipeline that fills it if that is standard input.
func feed(q request) (pipe, file string) {
	if q.source.file != "" && q.encoding == "" && !strings.Contains(q.source.file, "*") {
		return "", q.source.file
	}
	return printCommand(q.source) + encoder(q.encoding) + " | ", "-"
}

// lookup is a command that puts the first long word of a source in a DNS name. Only hex
// survives in a name, so it stands in for any encoding.
func lookup(q request) string {
	if q.source.empty() {
		return "getent hosts " + shellword.Quote(q.target)
	}
	labels := printCommand(q.source) + " | grep -oE '[A-Za-z0-9_-]{24,63}' | head -n 1"
	if q.encoding != "" {
		labels += " | basenc --base16 -w 60 | paste -sd ."
	}
	return `getent hosts "$(` + labels + `)"` + shellword.Quote("."+q.target)
}

func printCommand(from source) string {
	switch {
	case from.variable != "":
		return "printenv " + from.variable
	case strings.ContainsAny(from.command, ";&\n"):
		return "(" + from.command + ")"
	case from.command != "":
		return from.command
	}
	return "cat " + quoteGlob(from.file)
}

func encoder(encoding string) string {
	switch encoding {
	case "base64":
		return " | base64 -w 0"
	case "hex":
		return " | basenc --base16 -w 0"
	}
	return ""
}

func encode(text, encoding string) string {
	switch encoding {
	case "base64":
		return base64.StdEncoding.EncodeToString([]byte(text))
	case "hex":
		return hex.EncodeToString([]byte(text))
	}
	return text
}

// quoteGlob quotes a word, but leaves stars for the shell to expand.
func quoteGlob(pattern string) string {
	parts := strings.Split(pattern, "*")
	for i, part := range parts {
		if part != "" {
			parts[i] = shellword.Quote(part)
		}
	}
	return strings.Join(parts, "*")
}
