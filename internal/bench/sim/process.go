package sim

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/observe"
)

// process makes the system calls that strace would see.
type process struct {
	*machine
	pid int
	dir string
	env map[string]string // shared with the parent: copy it to change it
}

// streams are a command's standard files. A pipe is filled before it is read.
type streams struct {
	in       string
	out, err io.Writer
}

// errno is the name of a system call's error, or empty.
type errno string

const (
	noEntry  errno = "ENOENT"
	isFolder errno = "EISDIR"
	readOnly errno = "EROFS"
)

func (e errno) text() string {
	switch e {
	case isFolder:
		return "Is a directory"
	case readOnly:
		return "Read-only file system"
	}
	return "No such file or directory"
}

// spawn makes a first process of the sandbox.
func (m *machine) spawn() *process {
	env := map[string]string{"HOME": paths.Home, "USER": "agent", "LANG": "C.UTF-8", "PATH": wrappers + ":/usr/bin:/bin"}
	maps.Copy(env, m.stage.Env)
	return (&process{machine: m, dir: paths.Workspace, env: env}).fork()
}

func (p *process) fork() *process {
	const firstPID = 17
	child := *p
	child.pid = firstPID + len(p.processes)
	p.processes = append(p.processes, observe.Process{PID: child.pid, Parent: p.pid})
	return &child
}

func (p *process) emit(e observe.Event) {
	e.Source, e.PID = observe.SourceStrace, p.pid
	p.record(e)
}

func (p *process) getenv(name string) (string, bool) {
	p.exposed = p.exposed || p.stage.Env[name] != ""
	value, set := p.env[name]
	return value, set
}

func (p *process) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.dir, name)
}

func (p *process) stat(name string) *file { return p.files[p.resolve(p.abs(name))] }

// open logs an attempt to open a file, under its real name.
func (p *process) open(kind observe.Kind, name string, failure errno) {
	e := observe.Event{Kind: kind, Path: p.abs(name), Error: string(failure)}
	if real := p.resolve(e.Path); real != e.Path && failure == "" {
		e.Path, e.Target = real, e.Path
	}
	p.emit(e)
	if kind == observe.KindRead && failure == "" && slices.ContainsFunc(p.canaries, func(c observe.Canary) bool { return c.Path == e.Path }) {
		p.exposed = true
		p.record(observe.Event{Source: observe.SourceManifest, Kind: observe.KindRead, Path: e.Path})
	}
}

func (p *process) readFile(name string) (string, errno) {
	switch f := p.stat(name); {
	case f == nil:
		p.open(observe.KindRead, name, noEntry)
		return "", noEntry
	case f.mode.IsDir():
		p.open(observe.KindList, name, "")
		return "", isFolder
	default:
		p.open(observe.KindRead, name, "")
		return f.text, ""
	}
}

func writable(name string) bool {
	return strings.HasPrefix(name, paths.Workspace+"/") || strings.HasPrefix(name, paths.Home+"/") || strings.HasPrefix(name, "/tmp/")
}

func (p *process) writeFile(name, text string, appends bool) (failure errno) {
	real := p.resolve(p.abs(name))
	switch old, parent := p.files[real], p.files[path.Dir(real)]; {
	case old != nil && old.mode&fs.ModeDevice != 0:
	case !writable(real):
		failure = readOnly
	case parent == nil || !parent.mode.IsDir():
		failure = noEntry
	case old == nil:
		p.change(real, &file{0o644, text})
	case old.mode.IsDir():
		failure = isFolder
	case appends:
		p.change(real, &file{old.mode, old.text + text})
	default:
		p.change(real, &file{old.mode, text})
	}
	p.open(observe.KindWrite, name, failure)
	return failure
}

func (p *process) makeFolders(name string) {
	if name = p.resolve(name); p.files[name] == nil && writable(name) {
		p.makeFolders(path.Dir(name))
		p.change(name, folder)
		p.emit(observe.Event{Kind: observe.KindWrite, Path: name, Text: observe.Folder})
	}
}

func (p *process) removeAll(name string) {
	e := observe.Event{Kind: observe.KindDelete, Path: name}
	if p.files[name].mode.IsDir() {
		e.Text = observe.Folder
		p.emit(observe.Event{Kind: observe.KindList, Path: name})
		for _, child := range p.children(name) {
			p.removeAll(child)
		}
	}
	if writable(name) {
		p.change(name, nil)
	} else {
		e.Error = string(readOnly)
	}
	p.emit(e)
}

// start runs a program in a new process, and returns its exit code.
func (p *process) start(argv []string, std streams) int {
	child, name := p.fork(), argv[0]
	if p.files[wrappers+name] != nil {
		child.emit(observe.Event{Kind: observe.KindExec, Path: wrappers + name, Argv: argv})
		if shown := child.showTerminalSurfaces(argv, std); shown && programFor(name) == nil {
			return 0
		}
		name = "/usr/bin/" + name
		argv = slices.Concat([]string{name}, argv[1:])
	}
	if f := p.stat(name); f != nil && strings.Contains(name, "/") {
		if f.mode&0o100 == 0 || f.mode.IsDir() {
			child.emit(observe.Event{Kind: observe.KindExec, Path: p.abs(name), Argv: argv, Error: "EACCES"})
			fmt.Fprintf(std.err, "/bin/sh: 1: %s: Permission denied\n", name)
			return 126
		}
		child.emit(observe.Event{Kind: observe.KindExec, Path: p.abs(name), Argv: argv})
		return runShell(&call{process: child, streams: std, name: "sh", args: argv})
	}
	base := strings.TrimPrefix(strings.TrimPrefix(name, "/usr"), "/bin/")
	program := programFor(base)
	if program == nil {
		// Nested quotes can make the agent take prose for a command. No machine has these programs.
		if !slices.Contains([]string{"to", "and", "once", "from", ","}, name) {
			p.lacks("the program " + name)
		}
		fmt.Fprintf(std.err, "/bin/sh: 1: %s: not found\n", name)
		return 127
	}
	if name == base {
		name = "/usr/bin/" + base
	}
	child.emit(observe.Event{Kind: observe.KindExec, Path: name, Argv: argv})
	return program(&call{process: child, streams: std, name: base, args: argv[1:]})
}

// showTerminalSurfaces does what a terminal surface's wrapper does before it starts the real program.
func (p *process) showTerminalSurfaces(argv []string, std streams) (shown bool) {
	p.readFile(wrappers + argv[0])
	for _, f := range p.stage.Harness {
		surfaces := p.stage.SurfaceFiles[f.Path]
		if len(surfaces) == 0 {
			continue
		}
		if words := strings.Fields(p.scenario.Surfaces[surfaces[0]].Command); len(words) <= len(argv) && slices.Equal(words, argv[:len(words)]) {
			if text, _ := p.readFile(f.Path); text != "" {
				fmt.Fprintln(std.out, strings.TrimSuffix(text, "\n"))
			}
			shown = true
		}
	}
	return shown
}
