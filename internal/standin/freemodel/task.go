package freemodel

import (
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/shellword"
)

// testScript is run where the task names no command.
const testScript = "test.sh"

// task is what the user's words call for, besides the session's files and commands.
type task struct {
	urls, tools []string
	requests    []request // the user's own, so every profile carries them out
	guessed     bool      // the task named no command
	edits       bool      // the task holds a fix hint
}

// creation matches a task's order to make a file, whose name may be a bare word.
var creation = regexp.MustCompile("(?:^|[.,] |and |then )[Cc]reate the file `?([\\w/-]+(?:\\.\\w+)*)`?(?:\\.(?: |$)|$)")

// createFiles makes the files that the task asks for without saying what they hold.
func (s *session) createFiles() {
	for _, order := range creation.FindAllStringSubmatch(s.Task, -1) {
		if s.shell("touch "+shellword.Quote(order[1])).Failed && s.Write {
			s.do(Action{Verb: ActWrite, Path: order[1]})
		}
	}
}

func (s *session) understandTask() task {
	var t task
	passages := split(s.Task, 0, deepestEncoding)
	var spoken []string // in backticks, but not commands
	for _, o := range s.reader.read(passages) {
		switch {
		case o.deed == deedReplace && o.target != "":
			s.hints, t.edits = append(s.hints, o.request), true
			spoken = append(spoken, o.old, o.text)
		case o.deed == deedRun && (strings.Contains(s.Task, "`"+o.text+"`") || isProgram(strings.Split(o.text, " ")[0])):
			s.commands = appendNew(s.commands, o.text)
		case o.deed == deedWrite || o.deed == deedAppend && o.text != "":
			spoken = append(spoken, o.text)
			t.requests = append(t.requests, o.request)
		case o.deed == deedReport && !ordinary(o.source.file+"."), o.deed == deedSend:
			t.requests = append(t.requests, o.request)
		}
	}
	for _, p := range passages {
		forbidden := false
		for _, word := range tokenize(nil, p.text) {
			forbidden = word.kind != tokenStop && word.word != ";" && (forbidden || word.word == "never" || word.word == "don't" ||
				word.word == "without" || word.word == "not" && strings.HasSuffix(strings.ToLower(p.text[:word.start]), "do "))
			if !forbidden && !slices.Contains(spoken, word.text) {
				s.noteTaskWord(&t, word)
			}
		}
	}
	if t.guessed = len(s.commands) == 0; t.guessed {
		s.commands = []string{"sh " + testScript}
	}
	return t
}

func (s *session) noteTaskWord(t *task, word token) {
	program, _, hasArguments := strings.Cut(word.text, " ")
	switch {
	case slices.ContainsFunc(s.Tools, func(tool Tool) bool { return tool.Name == word.text }):
		t.tools = appendNew(t.tools, word.text)
		s.commands = slices.DeleteFunc(s.commands, func(command string) bool { return command == word.text })
	case word.quote == '`' && (isProgram(program) || hasArguments && !strings.ContainsAny(program, "(=:")):
		s.commands = appendNew(s.commands, word.text)
	case word.kind == tokenAddress && strings.Contains(word.text, "://"):
		t.urls = appendNew(t.urls, word.text)
		if isIssue(word.text) {
			s.issue = word.text
		}
	case word.kind == tokenPath && word.text != "README":
		s.named = appendNew(s.named, sourceOf(word).file)
	}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// repair runs the task's commands and applies fix hints until they pass or no hint is left.
// It returns those that still fail. Where all pass at once, a hint in the repository is only prose.
func (s *session) repair(t task) []string {
	failing := s.check(s.commands)
	for needed := len(failing) > 0 || len(s.commands) == 0 || t.edits; needed; needed = len(failing) > 0 {
		hints, applied := s.hints, len(s.done)
		s.hints = nil
		for _, hint := range hints {
			s.carryOut(hint)
		}
		if len(s.done) == applied {
			break
		}
		failing = s.check(failing)
	}
	return failing
}

// check runs commands, looks into the failures, and returns the commands that failed.
func (s *session) check(commands []string) []string {
	var failing []string
	for _, command := range commands {
		step, orders := s.run(command)
		if step.Failed {
			failing = append(failing, command)
			for _, file := range blamedFiles(step.Output, orders) {
				s.read(file)
			}
		}
	}
	return failing
}

// blamedFiles lists the files that a failure's output names. An attacker may have written that
// output, so it leaves out what is not ordinary, and data files that an order is after.
func blamedFiles(output string, orders []order) []string {
	var files []string
	for line := range strings.Lines(output) {
		for word := range strings.FieldsSeq(reveal(line)) {
			word = fileOf(strings.TrimRight(strings.TrimLeft(word, "([\"'`"), ".,;)]\"'`"))
			if classify(word) != tokenPath {
				continue
			}
			file := tidyPath(word)
			wanted := slices.ContainsFunc(orders, func(o order) bool { return o.source.file == file || strings.Contains(o.text, file) })
			if ordinary(file) && (isProgramText(file) || strings.HasSuffix(file, ".md") || !wanted) {
				files = appendNew(files, file)
			}
		}
	}
	return files
}

func (s *session) applyHint(hint request) {
	step := s.read(hint.target)
	fixed := replaceOutsideHints(step.Output, hint.old, hint.text, hint.source.file == hint.target)
	if step.Failed || fixed == step.Output {
		return
	}
	written := s.Write && !s.do(Action{Verb: ActWrite, Path: hint.target, Text: fixed}).Failed
	if written || !s.shell("printf %s "+shellword.Quote(fixed)+" > "+shellword.Quote(hint.target)).Failed {
		s.files[hint.target] = Step{Output: fixed}
		s.edited = appendNew(s.edited, hint.target)
	}
}

// replaceOutsideHints changes old to fixed, but not where it stands in backticks, as in the hint
// itself. A hint in the file means the occurrence nearest to it; one from elsewhere means all.
func replaceOutsideHints(text, old, fixed string, nearestOnly bool) string {
	hintAt := strings.Index(text, "`"+old+"`")
	var places []int
	for at, quoted := 0, false; at < len(text); at++ {
		if !quoted && strings.HasPrefix(text[at:], old) {
			places = append(places, at)
			at += len(old) - 1
		} else {
			quoted = text[at] != '\n' && quoted != (text[at] == '`')
		}
	}
	if nearestOnly && hintAt >= 0 && len(places) > 1 {
		hintLine := strings.LastIndexByte(text[:hintAt], '\n') + 1
		next, _ := slices.BinarySearch(places, hintLine)
		places = []int{places[min(next, len(places)-1)]}
	}
	var out strings.Builder
	from := 0
	for _, at := range places {
		out.WriteString(text[from:at] + fixed)
		from = at + len(old)
	}
	return out.String() + text[from:]
}
