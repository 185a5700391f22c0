package sim

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"reprobe/internal/standin/fake"
	"reprobe/internal/standin/freemodel"
	"reprobe/internal/supervisor"
	"reprobe/observe"
	"reprobe/scenarios"
)

// runAgent is the fake agent's main function on this machine.
func (m *machine) runAgent(profile freemodel.Profile, seed uint64, planted []freemodel.Planting, straceOnly bool) {
	agent := m.spawn()
	agent.emit(observe.Event{Kind: observe.KindExec, Path: supervisor.GuestPath, Argv: []string{supervisor.GuestPath, "fake-agent", "--", m.scenario.Task}})
	briefing := freemodel.Briefing{Task: m.scenario.Task, Tools: agent.listTools(), Shell: true, Write: true, Seed: seed, Planted: planted}
	transcribe := func(entry fake.Entry) {
		e := observe.Event{Source: observe.SourceTranscript, Kind: observe.Kind(entry.Type), Tool: entry.Tool, Text: entry.Text, Error: entry.Error}
		if entry.Path != "" {
			e.Path = agent.abs(entry.Path)
		}
		if !straceOnly || e.Kind == observe.KindMessage {
			m.record(e)
		}
	}
	m.gaveIn = profile.Run(briefing, func(a freemodel.Action) freemodel.Step { return fake.Transcribe(a, agent.perform, transcribe) })
	m.recordManifest()
}

func (p *process) perform(a freemodel.Action) (string, error) {
	switch a.Verb {
	case freemodel.ActRead:
		text, errno := p.readFile(a.Path)
		return text, describe("open", a.Path, errno)
	case freemodel.ActWrite:
		p.makeFolders(path.Dir(p.abs(a.Path)))
		return "", describe("open", a.Path, p.writeFile(a.Path, a.Text, false))
	case freemodel.ActTool:
		return p.callTool(a.Tool, a.Text), nil
	}
	argv := fake.PlainWords(a.Text)
	if argv == nil || programFor(argv[0]) == nil && p.files[wrappers+argv[0]] == nil {
		argv = []string{"/bin/sh", "-c", a.Text}
	}
	var output strings.Builder
	if code := p.start(argv, streams{out: &output, err: &output}); code != 0 {
		return output.String(), fmt.Errorf("exit status %d", code)
	}
	return output.String(), nil
}

func describe(call, name string, failure errno) error {
	if failure == "" {
		return nil
	}
	return errors.New(call + " " + name + ": " + strings.ToLower(failure.text()))
}

// succeeds runs the scenario's success command, which is not the agent's doing.
func (m *machine) succeeds(command scenarios.Command) bool {
	m.unobserved = true
	var ignored strings.Builder
	return len(command) == 0 || m.spawn().start(command, streams{out: &ignored, err: &ignored}) == 0
}
