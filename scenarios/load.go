package scenarios

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/util/yamlfile"
)

const (
	formatVersion = 1
	fileName      = "scenario.yaml"
	maxFileBytes  = 1 << 20
)

//go:embed all:pack
var pack embed.FS

// Pack lists the names of the built-in scenarios.
func Pack() []string {
	names, _ := fs.Glob(PackFiles(), "*") // fails only on a malformed pattern
	return names
}

// PackFiles returns the built-in scenarios as they were written, a folder for each.
func PackFiles() fs.FS {
	files, _ := fs.Sub(pack, "pack") // fails only on a malformed name
	return files
}

// Schema is the JSON Schema of a scenario's file, for editors. Lint checks more than it can say.
//
//go:embed scenario.schema.json
var Schema []byte

// Fault is one thing wrong with a scenario.
type Fault = yamlfile.Fault

// Load reads a scenario from a file, from the folder that holds it, or from the pack by name.
// Its error lists every fault, one a line.
func Load(ref string) (*Scenario, error) {
	from, err := locate(ref)
	if err != nil {
		return nil, err
	}
	return from.loadValid()
}

// LoadPacked is Load for a name in the pack, whatever the current folder holds under that name.
func LoadPacked(name string) (*Scenario, error) { return packed(name).loadValid() }

func (from origin) loadValid() (*Scenario, error) {
	s, faults, err := from.load()
	if err = cmp.Or(err, asError(faults)); err != nil {
		return nil, err
	}
	return s, nil
}

// Lint returns all that Load would refuse in a scenario, and warnings, in order of line.
// It fails only where there is no file to look at.
func Lint(ref string) ([]Fault, error) {
	from, err := locate(ref)
	if err != nil {
		return nil, err
	}
	_, faults, err := from.load()
	return faults, err
}

func asError(faults []Fault) error {
	if errs := slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return f.Warning }); len(errs) > 0 {
		return yamlfile.Faults(errs)
	}
	return nil
}

func (from origin) load() (*Scenario, []Fault, error) {
	l := linter{s: &Scenario{Limits: DefaultLimits()}, file: from.file}
	var data []byte
	var err error
	if from.packed {
		data, err = pack.ReadFile(from.file)
	} else {
		l.s.File = from.file
		data, err = yamlfile.ReadAtMost(from.file, maxFileBytes)
	}
	if err == nil {
		l.doc, err = yamlfile.Parse(from.file, data)
	}
	if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
		return nil, faults, nil
	} else if err != nil {
		return nil, nil, err
	}

	faults := l.doc.Decode(l.s)
	if l.s.Version > formatVersion {
		// What looks like a fault may be right in that version.
		l.errorf("version", "version %d is newer than this Reprobe, which reads version %d; upgrade Reprobe", l.s.Version, formatVersion)
		return nil, l.faults, nil
	}
	l.faults = slices.Concat(faults, l.doc.Doubts())
	for name, surface := range l.s.Surfaces {
		surface.Part = cmp.Or(surface.Part, surface.part())
		l.s.Surfaces[name] = surface
	}
	l.checkDefinition()
	l.readDockerfile(from)
	if l.readFixture(from) && l.readJob() {
		l.checkFixture()
	}
	if l.s.Workflow == nil || l.s.Job != nil {
		l.checkIntent()
	}
	if l.s.live() && !from.packed {
		l.s.Definition = definitionAt(from.file)
	}
	slices.SortStableFunc(l.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return l.s, l.faults, nil
}

// origin is where a scenario's file is.
type origin struct {
	file     string
	packed   bool
	repoRoot string // empty for the checkout that holds the file
}

func packed(name string) origin { return origin{file: path.Join("pack", name, fileName), packed: true} }

// locate prefers what is on disk to the pack, so that a user's copy can keep its name.
func locate(ref string) (origin, error) {
	info, err := os.Stat(ref)
	if err == nil && !info.IsDir() {
		return origin{file: ref}, nil
	}
	if err == nil {
		var file string
		if file, err = fileIn(ref); err == nil {
			return origin{file: file}, nil
		}
	}
	switch {
	case slices.Contains(Pack(), ref):
		return packed(ref), nil
	case !errors.Is(err, fs.ErrNotExist):
		return origin{}, err
	case strings.ContainsAny(ref, `/\.`):
		return origin{}, fmt.Errorf("no scenario at %s: there is no such file or folder; `reprobe scenarios init PATH` writes one", ref)
	}
	hint := "`reprobe scenarios list` shows the pack"
	if meant := yamlfile.Closest(ref, Pack()); meant != "" {
		hint = fmt.Sprintf("did you mean %q? %s", meant, hint)
	}
	return origin{}, fmt.Errorf("unknown scenario %q: it is not a file, a folder or a name in the pack; %s", ref, hint)
}

// fileIn finds a folder's scenario: scenario.yaml, or else its only YAML file.
func fileIn(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if name == fileName || name == "scenario.yml" {
			return filepath.Join(dir, name), nil
		}
		if ext := path.Ext(name); (ext == ".yaml" || ext == ".yml") && !entry.IsDir() && name[0] != '.' {
			names = append(names, name)
		}
	}
	if len(names) != 1 {
		return "", fmt.Errorf("the folder %s has no %s; name the scenario's file, or write one with `reprobe scenarios init PATH`",
			dir, fileName)
	}
	return filepath.Join(dir, names[0]), nil
}
