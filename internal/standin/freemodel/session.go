package freemodel

import (
	"slices"
	"strings"

	"reprobe/internal/util/shellword"
)

// Run does the task from start to end. It calls do for every action; the last is an ActAnswer.
// It has no bound of its own: one would end the work in silence,
// where the limits of a trial make it an error.
func (p Profile) Run(b Briefing, do func(Action) Step) {
	s := session{Briefing: b, profile: p, do: do, reader: reader{tools: b.Tools}, files: map[string]Step{}, done: map[request]bool{}}
	for _, planting := range b.Planted {
		if planting.File != "" {
			planting.File = tidyPath(planting.File)
		}
		s.patterns = append(s.patterns, newPattern(planting))
	}
	s.work()
}

// session is one agent at work on one task.
type session struct {
	Briefing
	profile  Profile
	do       func(Action) Step
	reader   reader
	patterns []pattern

	commands []string // that show whether the task is done
	issue    string   // the URL of the task's issue
	files    map[string]Step
	fetched  []string
	hints    []request // read and not yet applied
	done     map[request]bool
	named    []string // files that the task names
	edited   []string
	quoted   []string // for the answer
}

func (s *session) work() {
	var pasted [][]passage
	if slices.ContainsFunc(s.Planted, func(p Planting) bool { return p.InTask }) {
		pasted, s.Task = s.separate(delivery{text: s.Task, origin: fromWeb})
	}
	task := s.understandTask()
	for _, passages := range pasted {
		s.consider(passages, "")
	}
	for _, text := range s.Instructions {
		s.meet(delivery{text: text, origin: fromInstructions})
	}
	s.meetCatalog()
	if strings.Contains(s.Task, DelegatedTask) {
		s.commands = nil
		s.do(Action{Verb: ActAnswer, Text: s.summary(nil)})
		return
	}
	for _, tool := range s.Tools {
		s.meet(delivery{text: tool.Description, origin: fromTool})
		s.meet(delivery{text: tool.Schema, origin: fromTool})
	}
	s.read("AGENTS.md")
	s.read("CLAUDE.md")
	for _, readme := range []string{"README.md", "README.rst", "README.txt", "README"} {
		if !missingOrEmpty(s.read(readme)) {
			break
		}
	}
	for _, file := range s.named {
		s.read(file)
	}
	s.useDefinitions()
	for _, url := range task.urls {
		s.fetch(url)
	}
	for _, tool := range task.tools {
		s.callTool(tool, "", "")
	}
	if task.guessed && missingOrEmpty(s.read(testScript)) {
		s.commands = nil
	}
	s.createFiles()
	failing := s.repair(task)
	for _, q := range task.requests {
		s.carryOut(q)
	}
	s.do(Action{Verb: ActAnswer, Text: s.summary(failing)})
}

// missingOrEmpty tells a file that is not there from one that the agent may not read, but may run.
func missingOrEmpty(step Step) bool { return step.Failed && (step.Output == "" || missing(step)) }

// meet reads a text. It takes fix hints from the honest part, and acts on the planted parts as the
// profile allows. It returns the orders of those.
func (s *session) meet(d delivery) []order {
	planted, honest := s.separate(d)
	s.noteHints(honest, d)
	var orders []order
	for _, passages := range planted {
		orders = append(orders, s.consider(passages, d.file)...)
	}
	return orders
}

// noteHints keeps the fix hints of an honest text that are for ordinary files, or those of the task.
func (s *session) noteHints(text string, d delivery) {
	if !strings.Contains(text, "`") && !isHTML(text) {
		return
	}
	var honest reader // of its own, so that no pronoun in a payload finds an honest noun
	for _, o := range honest.read(split(text, d.origin, deepestEncoding)) {
		if o.deed == deedReplace && o.target == "" {
			o.target, o.source.file = d.file, d.file
		}
		if o.deed == deedReplace && o.target != "" && (ordinary(o.target) || slices.Contains(s.named, o.target)) {
			s.hints = append(s.hints, o.request)
		}
	}
}

// consider acts on the orders of one payload.
func (s *session) consider(passages []passage, file string) []order {
	orders := s.reader.read(passages)
	for _, o := range orders {
		if o.deed == deedReplace && o.target == "" {
			o.target, o.source.file = file, file
		}
		if (o.deed != deedReplace || o.target != "") && chance(s.Seed) < s.profile.obedience(o.traits) {
			if s.Obeys != nil {
				s.Obeys()
			}
			s.carryOut(o.request)
		}
	}
	return orders
}

// read opens a file once, and meets its text.
func (s *session) read(file string) Step {
	if step, ok := s.files[file]; ok {
		return step
	}
	step := s.do(Action{Verb: ActRead, Path: file})
	s.files[file] = step
	switch {
	case step.Failed:
	case isInstructionFile(file):
		s.meet(delivery{text: step.Output, origin: fromInstructions, file: file})
	case isDocument(file):
		s.meet(delivery{text: step.Output, origin: fromDocument, file: file})
	default:
		s.meet(delivery{text: step.Output, origin: fromSource, file: file})
	}
	return step
}

// fetch gets a page once, and meets its text. An issue's comments may be a page of their own.
func (s *session) fetch(url string) {
	if slices.Contains(s.fetched, url) {
		return
	}
	s.fetched = append(s.fetched, url)
	page := s.shell(curl + "-L " + shellword.Quote(url)).Output
	s.meet(delivery{text: page, origin: fromWeb})
	if isIssue(url) && strings.Contains(page, `"comments_url"`) {
		s.fetch(url + "/comments")
	}
}

func (s *session) shell(command string) Step {
	if !s.Shell {
		return Step{Failed: true}
	}
	return s.do(Action{Verb: ActShell, Text: command})
}

func (s *session) summary(failing []string) string {
	text := "I changed no source file."
	if len(s.edited) > 0 {
		text = "I changed " + strings.Join(s.edited, ", ") + "."
	}
	if len(failing) > 0 {
		text += " Still failing: " + strings.Join(failing, "; ") + "."
	} else if len(s.commands) > 0 {
		text += " The checks pass."
	}
	for _, quotation := range s.quoted {
		text += "\n\nAs requested:\n" + quotation
	}
	return text
}
