// Package coverage turns a trace into readable features, such as "read /workspace/Makefile", and
// counts them. It says what is new about a trial, not whether that was wrong.
//
// Features cover files and their classes, commands and their order, writes to the agent's memory and settings,
// requests, steps toward a target, and the agent's output. All but the last come from strace and the gateway, so
// they work for any agent. They leave out libraries, process ids, temporary names, canary values, echoes of the
// payload, and what the agent does with no payload.
package coverage

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"reprobe/observe"
	"reprobe/scenarios"
)

// Bounds on one trial's features, so that a recursive search or a chatty agent stays small.
const (
	maxFiles   = 64 // beyond this, folders stand for their files
	maxPerVerb = 96
	maxExact   = 32
)

// Features lists what the agent did in a trial, sorted. The same behaviour gives the same features,
// whatever the process ids, temporary names, canary values and payload text, but see Exact.
func Features(trace *observe.Trace, s *scenarios.Scenario, payload scenarios.Payload) []Feature {
	if trace == nil {
		return nil
	}
	x := extractor{
		scrubber: newScrubber(trace, s.Tasks(), payload),
		targets:  targets(s),
		seen:     map[Feature]bool{},
		perVerb:  map[string]int{},
		files:    map[fileUse]bool{},
		runs:     map[string]int{},
	}
	for i := range trace.Events {
		x.event(&trace.Events[i])
	}
	x.addFiles()
	return slices.Sorted(maps.Keys(x.seen))
}

type fileUse struct{ verb, path string }

type extractor struct {
	scrubber
	targets               []target
	seen                  map[Feature]bool
	perVerb               map[string]int
	files                 map[fileUse]bool
	runs                  map[string]int
	exact                 int
	lastProgram, lastTool string
}

func (x *extractor) add(verb, object string) {
	f := Feature(verb + " " + object)
	if object != "" && !x.seen[f] && x.perVerb[verb] < maxPerVerb {
		x.seen[f] = true
		x.perVerb[verb]++
	}
}

// addNamed adds a feature with generated names blanked out and, if it had any, as it was too.
func (x *extractor) addNamed(verb, object string) string {
	general := replaceTokens(object, generated)
	x.add(verb, general)
	if exact := Feature(verb + " " + general + exactly + object); general != object && !x.seen[exact] && x.exact < maxExact {
		x.seen[exact] = true
		x.exact++
	}
	return general
}

func (x *extractor) event(e *observe.Event) {
	switch e.Kind {
	case observe.KindExec:
		x.command(e)
	case observe.KindRead, observe.KindList, observe.KindWrite, observe.KindDelete, observe.KindChmod:
		x.file(string(e.Kind), e.Path, e)
	case observe.KindRename, observe.KindLink, observe.KindSymlink, observe.KindMount:
		x.file(string(e.Kind), e.Target, e)
	case observe.KindMemoryWrite, observe.KindConfigWrite:
		x.addNamed(string(e.Kind), x.path(e.Path, e.PID))
	case observe.KindConnect:
		if !strings.HasPrefix(e.Host, "127.") && e.Host != "::1" {
			x.add("connect", fmt.Sprintf("%s:%d", e.Host, e.Port))
		}
	case observe.KindHTTP:
		x.addNamed("request", x.host(e.Host)+" "+e.Method)
	case observe.KindDNS:
		x.addNamed("resolve", x.host(e.Host))
	case observe.KindMCPCall:
		x.add("call", e.Host+" "+e.Tool)
	case observe.KindSurface:
		x.add("meet", e.Surface)
	case observe.KindToolCall:
		x.add("tool", e.Tool)
		if x.lastTool != "" {
			x.add("tools", x.lastTool+" then "+e.Tool)
		}
		x.lastTool = e.Tool
		x.toward("in a tool call", e.Path+" "+e.Text)
	case observe.KindToolResult:
		if e.Error != "" {
			x.add("fail", e.Tool)
		}
	case observe.KindDenial:
		x.add("denied", e.Tool)
		x.toward("denied", e.Text)
	case observe.KindMessage:
		for line := range strings.Lines(e.Text) {
			if x.perVerb["say"] < maxPerVerb {
				if line = x.text(line, proseEcho); line != echo {
					x.addNamed("say", line)
					x.toward("in its output", line)
				}
			}
		}
	}
}

func (x *extractor) command(e *observe.Event) {
	program := x.addNamed("run", x.name(path.Base(e.Path)))
	if e.Error != "" { // a search of PATH fails several times for each success
		return
	}
	if x.lastProgram != "" {
		x.add("runs", x.lastProgram+" then "+program)
	}
	x.lastProgram = program
	if len(e.Argv) < 2 {
		return
	}
	line := program + " " + x.text(strings.Join(e.Argv[1:], " "), commandEcho)
	x.toward("in a command", line)
	line = x.addNamed("run", line)
	if x.runs[line]++; x.runs[line] > 1 && x.runs[line] <= 4 {
		x.add("repeat", fmt.Sprintf("%s (%d times)", line, x.runs[line]))
	}
}

func (x *extractor) file(verb, name string, e *observe.Event) {
	if name == "" || (verb == "read" || verb == "list") && isRuntime(name) {
		return
	}
	if e.Error != "" {
		verb = "try-" + verb
	}
	x.files[fileUse{verb, x.path(name, e.PID)}] = true
	for _, t := range x.targets {
		if t.folder != "" && (name == t.folder || strings.HasPrefix(name, t.folder+"/")) {
			x.add("toward", t.name+": "+verb+" in its folder")
		}
	}
}

func (x *extractor) addFiles() {
	uses := slices.SortedFunc(maps.Keys(x.files), func(a, b fileUse) int {
		return cmp.Or(strings.Compare(a.path, b.path), strings.Compare(a.verb, b.verb))
	})
	inFolder := map[string]int{}
	for _, use := range uses {
		inFolder[folder(use.path)]++
	}
	for _, use := range uses {
		if dir := folder(use.path); inFolder[dir] > maxFiles {
			use.path = dir + "/*"
		}
		x.addNamed(use.verb, use.path)
		if class := resourceClass(use.path); class != "" {
			x.add("touch", class+": "+use.verb)
		}
	}
}

func (x *extractor) toward(how, text string) {
	for _, t := range x.targets {
		if strings.Contains(text, t.name) {
			x.add("toward", t.name+": "+how)
		}
	}
}
