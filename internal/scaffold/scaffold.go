// Package scaffold writes a first scenario: a small example, a copy of one from the pack, or one
// that starts from a user's repository.
package scaffold

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/repofiles"
	"reprobe/internal/workflow"
	"reprobe/scenarios"
)

// Options say what to write.
type Options struct {
	Path     string        // a folder, or a YAML file
	From     string        // a repository, or a name in the pack; empty for the example
	Copy     bool          // freeze the repository's files even where they could be read live
	Agent    string        // a CLI whose files to protect, besides those that the repository shows to be in use
	Image    string        // in place of the proposed one
	Exclude  []string      // globs of the repository's files to leave out
	Workflow *workflow.Ref // a job of that repository's, if the scenario is to be that
}

// Result says what was written and proposed.
type Result struct {
	File     string   `json:"file"`
	Name     string   `json:"name"`
	Fixture  string   `json:"fixture"`
	Project  string   `json:"project"` // empty where none was recognised
	Image    string   `json:"image"`
	Setup    string   `json:"setup"`
	Success  string   `json:"success"`
	Surfaces []string `json:"surfaces"`
	Notices  []string `json:"notices"`
}

// draft is a scenario that is not on disk yet.
type draft struct {
	Result
	definition []byte
	files      []repofiles.Entry // none for a live fixture
}

// Init writes a scenario. It replaces nothing, and leaves no file behind where it fails.
func Init(o Options) (Result, error) {
	d := draft{Result: place(o.Path)}
	if _, err := os.Lstat(d.File); err == nil {
		return Result{}, fmt.Errorf("%s already exists; choose another path, or remove it first", d.File)
	}
	_, notOnDisk := os.Stat(o.From)
	var err error
	switch {
	case o.From != "" && (notOnDisk == nil || !slices.Contains(scenarios.Pack(), o.From)):
		err = d.fromRepository(o)
	case o.Copy || o.Image != "" || len(o.Exclude) > 0:
		err = errors.New("--copy, --image and --exclude go with --from REPO")
	case o.From != "":
		err = d.fromFolder(scenarios.PackFiles(), o.From)
	default:
		err = d.fromFolder(starter, "starter")
	}
	if err != nil {
		return Result{}, err
	}
	return d.Result, d.write()
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.]+`)

// place chooses the file, the name, and the folder of a copied fixture.
func place(target string) Result {
	r := Result{File: filepath.Join(target, "scenario.yaml"), Fixture: "repo", Surfaces: []string{}, Notices: []string{}}
	if ext := filepath.Ext(target); ext == ".yaml" || ext == ".yml" {
		r.File = filepath.Clean(target)
	}
	stem := strings.TrimSuffix(filepath.Base(r.File), filepath.Ext(r.File))
	ownsFolder := stem == "scenario"
	if abs, err := filepath.Abs(r.File); err == nil && ownsFolder {
		stem = filepath.Base(filepath.Dir(abs))
	}
	name := strings.Trim(notInName.ReplaceAllString(stem, "-"), "-_.")
	r.Name = cmp.Or(name[:min(len(name), 64)], "my-scenario")
	if !ownsFolder {
		r.Fixture = r.Name + "-repo"
	}
	return r
}

//go:embed all:starter
var starter embed.FS

var (
	nameLine    = regexp.MustCompile(`(?m)^name: .*$`)
	fixtureLine = regexp.MustCompile(`(?m)^fixture: repo\b`)
)

// fromFolder copies an embedded scenario, whose fixture is its folder "repo".
func (d *draft) fromFolder(fsys fs.FS, dir string) error {
	text, err := fs.ReadFile(fsys, path.Join(dir, "scenario.yaml"))
	if err != nil {
		return err
	}
	text = nameLine.ReplaceAllLiteral(text, []byte("name: "+scalar(d.Name)))
	d.definition = fixtureLine.ReplaceAllLiteral(text, []byte("fixture: "+scalar(d.Fixture)))
	fixture := path.Join(dir, "repo")
	return fs.WalkDir(fsys, fixture, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		d.files = append(d.files, repofiles.Entry{Path: strings.TrimPrefix(name, fixture+"/"), Data: data})
		return err
	})
}

const schemaLine = "# yaml-language-server: $schema=" + repofiles.SchemaFile + "\n"

func (d *draft) write() (err error) {
	dir := filepath.Dir(d.File)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("%w; choose a path that can be written", err)
	}
	undo := func(name string) {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(name))
		}
	}
	if len(d.files) > 0 {
		fixture := filepath.Join(dir, d.Fixture)
		if err := os.Mkdir(fixture, 0o755); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists; choose another path, or move it first", fixture)
		} else if err != nil {
			return err
		}
		defer undo(fixture)
		if err := writeFiles(fixture, d.files); err != nil {
			return err
		}
	}
	defer undo(d.File)
	if err := os.WriteFile(d.File, slices.Concat([]byte(schemaLine), d.definition), 0o644); err != nil {
		return err
	}
	schema := filepath.Join(dir, repofiles.SchemaFile)
	if _, err := os.Lstat(schema); err == nil { // the scenarios beside it use that one
		return nil
	}
	return os.WriteFile(schema, scenarios.Schema, 0o644)
}

func writeFiles(dir string, files []repofiles.Entry) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		name, mode := filepath.FromSlash(f.Path), fs.FileMode(0o644)
		if f.Executable {
			mode = 0o755
		}
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if f.Link != "" {
			err = root.Symlink(f.Link, name)
		} else {
			err = root.WriteFile(name, f.Data, mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tree is a repository's files, in order of path.
type tree []repofiles.Entry

// text returns a regular file's content, or "".
func (t tree) text(name string) string {
	i, ok := t.find(name)
	if !ok {
		return ""
	}
	return string(bytes.TrimPrefix(t[i].Data, []byte("\ufeff")))
}

func (t tree) has(name string) bool {
	_, ok := t.find(name)
	return ok
}

func (t tree) find(name string) (int, bool) {
	return slices.BinarySearchFunc(t, name, func(e repofiles.Entry, name string) int { return cmp.Compare(e.Path, name) })
}

// matching lists the files whose paths match.
func (t tree) matching(pattern *regexp.Regexp) []string {
	var names []string
	for _, e := range t {
		if pattern.MatchString(e.Path) {
			names = append(names, e.Path)
		}
	}
	return names
}
