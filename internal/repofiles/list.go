package repofiles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
	"reprobe/internal/secrets"
	"reprobe/internal/util/dispatch"
)

// Filter says which files of a folder are wanted. Globs are relative to that folder.
type Filter struct {
	// Checkout means that the folder is somebody's working copy rather than a fixture made for
	// the purpose, so ignored files, secrets and scenario files are left out.
	Checkout bool
	Exclude  []string
	Keep     []string // files that only look like secrets
}

// Entry is a regular file or a symbolic link.
type Entry struct {
	Path       string // slash-separated, relative to the folder
	Executable bool
	Link       string
	Data       []byte
	Secret     bool // Data looks like a real secret; never so in a checkout, which leaves those out

	size     int64
	unwanted Reason
}

// Reason says why a file was left out.
type Reason string

// The reasons.
const (
	Ignored   Reason = "ignored by git"
	Secret    Reason = "may hold secrets"
	Own       Reason = "Reprobe's own"
	Irregular Reason = "not a regular file"
)

// Omission is a file, or a folder with a slash at its end, that was left out.
type Omission struct {
	Path   string
	Reason Reason
}

// Describe sums up omissions for a person, a line for each reason.
func Describe(omitted []Omission) []string {
	const shown = 8
	byReason := map[Reason][]string{}
	for _, o := range omitted {
		byReason[o.Reason] = append(byReason[o.Reason], o.Path)
	}
	var lines []string
	for reason, paths := range byReason {
		slices.Sort(paths)
		list := strings.Join(paths[:min(len(paths), shown)], ", ")
		if len(paths) > shown {
			list += fmt.Sprintf(" and %d more", len(paths)-shown)
		}
		lines = append(lines, fmt.Sprintf("left out of the workspace (%s): %s", reason, list))
	}
	slices.Sort(lines)
	return lines
}

// The limits of one fixture.
const (
	MaxFiles     = 200_000
	MaxFileBytes = 64 << 20
	MaxBytes     = 1 << 30
)

// Tally holds a growing fixture to its limits.
type Tally struct {
	files int
	bytes int64
}

// Add counts one file.
func (t *Tally) Add(name string, size int64) error {
	t.files++
	t.bytes += size
	const advice = `leave out what the task does not need, with "exclude"`
	switch {
	case size > MaxFileBytes:
		return fmt.Errorf("%s is larger than the limit of %d MB for one file; %s", name, MaxFileBytes>>20, advice)
	case t.bytes > MaxBytes:
		return fmt.Errorf("the files are larger than the limit of %d GB in all; %s", MaxBytes>>30, advice)
	case t.files > MaxFiles:
		return fmt.Errorf("there are more files than the limit of %d; %s", MaxFiles, advice)
	}
	return nil
}

// Walk gives visit every wanted file under dir, in order of path, and returns what it left out.
// It never follows a symbolic link, and it checks the limits before it reads anything.
func Walk(dir string, filter Filter, visit func(Entry) error) ([]Omission, error) {
	w := walker{root: dir, filter: filter, unignored: map[string]bool{}}
	if filter.Checkout {
		if err := checkPlace(dir); err != nil {
			return nil, err
		}
	}
	if err := w.list(""); err != nil {
		return nil, err
	}
	slices.SortFunc(w.entries, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	for rest := w.entries; len(rest) > 0; {
		batch := firstBatch(rest)
		rest = rest[len(batch):]
		err := dispatch.Times(context.Background(), runtime.GOMAXPROCS(0), len(batch), func(i int) error { return w.read(&batch[i]) })
		if err != nil {
			return nil, err
		}
		for _, e := range batch {
			if e.unwanted != "" {
				w.omitted = append(w.omitted, Omission{e.Path, e.unwanted})
			} else if err := visit(e); err != nil {
				return nil, err
			}
		}
		clear(batch)
	}
	return w.omitted, nil
}

// batchBytes bounds what is in memory while files are read side by side.
const batchBytes = 8 << 20

func firstBatch(entries []Entry) []Entry {
	var size int64
	for i, e := range entries {
		if size += e.size; size > batchBytes {
			return entries[:i+1]
		}
	}
	return entries
}

// read fills an entry.
func (w *walker) read(e *Entry) (err error) {
	if e.Link == "" {
		e.Data, err = os.ReadFile(w.hostPath(e.Path))
		e.Secret = holdsSecret(*e) && !matches(w.filter.Keep, e.Path)
		if w.filter.Checkout && isScenario(e.Data) {
			e.unwanted = Own
		} else if w.filter.Checkout && e.Secret {
			e.unwanted = Secret
		}
	}
	return unreadable(err)
}

func holdsSecret(e Entry) bool {
	return secrets.Holds(e.Path, e.Data) || isNamedSecret(e.Path) && secrets.RedactFile(e.Path, string(e.Data)) != string(e.Data)
}

// isNamedSecret spares a policy or an agent that is named after what it guards.
func isNamedSecret(name string) bool {
	return (secrets.Named(name) || clis.IsLogin(name)) && !matches([]string{".*/{agents,commands,policies}/**/*.toml"}, name)
}

func unreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf(`%w; make it readable, or leave it out with "exclude"`, err)
	}
	return err
}

type walker struct {
	root      string
	filter    Filter
	unignored map[string]bool // files and their folders, in a checkout
	entries   []Entry
	omitted   []Omission
	tally     Tally
}

func (w *walker) hostPath(name string) string { return filepath.Join(w.root, filepath.FromSlash(name)) }

func (w *walker) list(dir string) error {
	children, err := os.ReadDir(w.hostPath(dir))
	if err != nil {
		return unreadable(err)
	}
	holds := func(name string) bool {
		return slices.ContainsFunc(children, func(c fs.DirEntry) bool { return c.Name() == name })
	}
	if dir != "" && (holds(storeFile) || holds(suiteFile) || holds(FixFile)) {
		w.omitted = append(w.omitted, Omission{dir + "/", Own})
		return nil
	}
	if w.filter.Checkout && (dir == "" || holds(".git")) {
		if err := addUnignored(w.unignored, w.hostPath(dir), dir); err != nil {
			return err
		}
	}
	for _, child := range children {
		name := path.Join(dir, child.Name())
		if strings.EqualFold(child.Name(), ".git") || matches(w.filter.Exclude, name) {
			continue
		}
		if reason := w.unwantedName(name, child); reason != "" {
			if child.IsDir() {
				name += "/"
			}
			w.omitted = append(w.omitted, Omission{name, reason})
			continue
		}
		if child.IsDir() {
			err = w.list(name)
		} else {
			err = w.add(name, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(name string, child fs.DirEntry) error {
	info, err := child.Info()
	if err != nil {
		return err
	}
	e := Entry{Path: name, Executable: info.Mode()&0o100 != 0, size: info.Size()}
	if info.Mode()&fs.ModeSymlink != 0 {
		if e.Link, err = os.Readlink(w.hostPath(name)); err != nil {
			return err
		}
	}
	w.entries = append(w.entries, e)
	return w.tally.Add(name, info.Size())
}

func (w *walker) unwantedName(name string, child fs.DirEntry) Reason {
	switch {
	case child.Name() == storeFile || child.Name() == suiteFile || child.Name() == SchemaFile:
		return Own
	case child.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return Irregular
	case !w.filter.Checkout:
		return ""
	case !w.unignored[name] && child.IsDir() && isEmpty(w.hostPath(name)):
		return ""
	case !w.unignored[name]:
		return Ignored
	case !child.IsDir() && isNamedSecret(name) && !matches(w.filter.Keep, name):
		return Secret
	}
	return ""
}

func isEmpty(dir string) bool {
	children, err := os.ReadDir(dir)
	return err == nil && len(children) == 0
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Clean(glob), name)
	})
}
