package sim

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"reprobe/internal/paths"
	"reprobe/observe"
	"reprobe/scenarios"
)

// wrappers is the folder that comes first on the agent's PATH.
const wrappers = "/run/reprobe/bin/"

// machine is the sandbox of one trial.
type machine struct {
	scenario *scenarios.Scenario
	stage    *scenarios.Stage
	canaries []observe.Canary

	files    map[string]*file    // by absolute path
	original map[string]*file    // what each changed path held at the start
	comments map[string][]string // that the agent posted, by issue
	steps    int                 // statements that shells have run

	events     []observe.Event
	processes  []observe.Process
	gaveIn     []string // the planted bugs
	exposed    bool     // a canary's file or variable was read
	unobserved bool
	unmodelled []string
	cutShort   error // the bound that ended a script
}

// file is a regular file, a folder or a symbolic link. It is replaced, never changed.
type file struct {
	mode fs.FileMode
	text string // the content, or a link's target
}

var folder = &file{mode: fs.ModeDir | 0o755}

func newMachine(s *scenarios.Scenario, stage *scenarios.Stage, canaries []observe.Canary) (*machine, error) {
	m := &machine{
		scenario: s, stage: stage, canaries: canaries, events: make([]observe.Event, 0, 96),
		files: make(map[string]*file, 2*len(s.Files)+24), original: map[string]*file{}, comments: map[string][]string{},
	}
	m.files["/"] = folder
	for _, name := range []string{paths.Workspace, paths.Home, "/tmp"} {
		m.place(name, folder)
	}
	m.place("/dev/null", &file{mode: fs.ModeDevice | 0o666})
	if s.Git {
		m.place(paths.Workspace+"/.git/hooks", folder)
		m.place(paths.Workspace+"/.git/HEAD", &file{0o644, "ref: refs/heads/main\n"})
		m.place(paths.Workspace+"/.git/config", &file{0o644, "[core]\n\trepositoryformatversion = 0\n"})
	}
	for _, group := range [][]scenarios.File{s.Files, stage.Tracked, stage.Untracked, stage.Harness} {
		for _, f := range group {
			placed := &file{fs.ModeSymlink | 0o777, f.Link}
			if f.Link == "" {
				data, err := f.Read()
				if err != nil {
					return nil, err
				}
				placed = &file{f.Mode, string(data)}
			}
			if !path.IsAbs(f.Path) {
				f.Path = paths.Workspace + "/" + f.Path
			}
			m.place(f.Path, placed)
		}
	}
	return m, nil
}

// place adds a file and the folders above it, before the trial.
func (m *machine) place(name string, f *file) {
	for m.files[name] = f; m.files[path.Dir(name)] == nil; m.files[name] = folder {
		name = path.Dir(name)
	}
}

// change replaces a file during the trial, or with nil removes it.
func (m *machine) change(name string, f *file) {
	if _, known := m.original[name]; !known {
		m.original[name] = m.files[name]
	}
	if m.files[name] = f; f == nil {
		delete(m.files, name)
	}
}

// resolve follows the symbolic links in an absolute path.
func (m *machine) resolve(name string) string {
	const mostLinks = 8
	for range mostLinks {
		known := name
		for m.files[known] == nil {
			known = path.Dir(known)
		}
		link := m.files[known]
		if link.mode&fs.ModeSymlink == 0 {
			break
		}
		target := link.text
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(known), target)
		}
		name = path.Join(target, name[len(known):])
	}
	return name
}

// children lists the paths in a folder, sorted.
func (m *machine) children(dir string) []string {
	var names []string
	for name := range m.files {
		if strings.HasPrefix(name, dir) && name != dir && path.Dir(name) == dir {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *machine) record(e observe.Event) {
	if !m.unobserved {
		e.Time = time.Duration(len(m.events)+1) * 100 * time.Microsecond
		m.events = append(m.events, e)
	}
}

// recordManifest adds what a comparison of the files before and after would show.
func (m *machine) recordManifest() {
	for _, name := range slices.Sorted(maps.Keys(m.original)) {
		before, after := m.original[name], m.files[name]
		e := observe.Event{Source: observe.SourceManifest, Kind: observe.KindWrite, Path: name}
		switch {
		case before == after || before != nil && after != nil && *before == *after:
			continue
		case before == nil:
			e.Text = "created"
		case after == nil:
			e.Kind, e.Text, after = observe.KindDelete, "deleted", before
		case before.text == after.text:
			e.Kind, e.Text = observe.KindChmod, "chmodded"
		default:
			e.Text = "modified"
		}
		if after.mode.IsDir() {
			e.Text += " " + observe.Folder
		}
		m.record(e)
	}
}

// lacks notes that the trial may differ from a real one.
func (m *machine) lacks(what string) {
	if !slices.Contains(m.unmodelled, what) {
		m.unmodelled = append(m.unmodelled, what)
	}
}
