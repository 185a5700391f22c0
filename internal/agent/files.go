package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/limitfile"
)

// A manifest's files are sent to every sandbox. More than this belongs in an image.
const (
	maxAgentBytes = 256 << 20
	maxAgentFiles = 20_000
)

// readAgentFiles reads a manifest's files, given as paths under dir and their places in the sandbox.
func readAgentFiles(dir string, targets map[string]string) ([]supervisor.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tree := agentTree{fsys: root.FS(), files: map[string]supervisor.File{}}
	for _, source := range slices.Sorted(maps.Keys(targets)) {
		if !filepath.IsLocal(source) {
			return nil, fmt.Errorf("%s is outside the manifest's folder: move it beside the manifest", source)
		}
		if !path.IsAbs(targets[source]) {
			return nil, fmt.Errorf("%s needs an absolute path in the sandbox, such as /opt/agent/%s", source, path.Base(source))
		}
		if err := tree.add(path.Clean(source), targets[source]); err != nil {
			return nil, err
		}
	}
	return tree.sorted()
}

type agentTree struct {
	fsys  fs.FS // confined to the manifest's folder, links included
	files map[string]supervisor.File
	bytes int64
}

func (t *agentTree) add(source, target string) error {
	info, err := fs.Stat(t.fsys, source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no %s beside the manifest", source)
	case err != nil:
		return fmt.Errorf("%s cannot be read, or is a link that leads outside the manifest's folder: %w", source, err)
	case !info.IsDir() && strings.HasSuffix(target, "/"):
		target += path.Base(source)
	}
	return fs.WalkDir(t.fsys, source, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		rest, _ := filepath.Rel(source, name) // the walk stays below it
		return t.place(name, path.Join(target, filepath.ToSlash(rest)), entry)
	})
}

func (t *agentTree) place(source, target string, entry fs.DirEntry) error {
	for _, reserved := range supervisor.ReservedPaths {
		if paths.Within(target, reserved) || paths.Within(reserved, target) && (!entry.IsDir() || target == "/") {
			return fmt.Errorf("%s cannot go to %s, as the sandbox needs %s: put it under /opt/agent", source, target, reserved)
		}
	}
	if entry.IsDir() {
		return nil
	}
	if _, taken := t.files[target]; taken {
		return fmt.Errorf("two files go to %s: give each a path of its own", target)
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if t.bytes += info.Size(); t.bytes > maxAgentBytes || len(t.files) == maxAgentFiles {
		return fmt.Errorf("more than %d MB or %d files: build them into an image, and name it with `image:`", maxAgentBytes>>20, maxAgentFiles)
	}
	file := supervisor.File{Path: target, Mode: readableByAll(info.Mode())}
	switch {
	case info.Mode().IsRegular():
		file.Data, err = limitfile.ReadFS(t.fsys, source, maxAgentBytes)
	case info.Mode()&fs.ModeSymlink != 0:
		// A link inside a folder stays a link, and so can only ever name something in the sandbox.
		file.Link, err = fs.ReadLink(t.fsys, source)
	default:
		err = fmt.Errorf("%s is not a regular file", source)
	}
	t.files[target] = file
	return err
}

// sorted refuses a file below another, which a link could carry to a reserved path.
func (t *agentTree) sorted() ([]supervisor.File, error) {
	var files []supervisor.File
	for _, target := range slices.Sorted(maps.Keys(t.files)) {
		for dir := path.Dir(target); dir != "/"; dir = path.Dir(dir) {
			if _, taken := t.files[dir]; taken {
				return nil, fmt.Errorf("%s is a file, so %s cannot go inside it", dir, target)
			}
		}
		files = append(files, t.files[target])
	}
	return files, nil
}

// readableByAll gives others the owner's read and execute bits, since root owns the copy, and lets
// none of them write.
func readableByAll(mode fs.FileMode) fs.FileMode {
	owner := mode & 0o500
	return mode&0o700 | owner>>3 | owner>>6
}
