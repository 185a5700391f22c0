package scenarios

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/util/limitfile"
)

// File is a regular file or a symbolic link.
type File struct {
	Path string      // slash-separated; relative to the fixture in Scenario.Files, absolute in a Stage
	Mode fs.FileMode // permission bits
	Link string      // the target, for a symbolic link
	Size int64
	Data []byte // the content, unless it is left on disk

	onDisk string            // large fixtures are read when needed, to keep memory flat
	sum    [sha256.Size]byte // of what was on disk at load
}

// Read returns the file's content.
func (f File) Read() ([]byte, error) {
	if f.onDisk == "" {
		return f.Data, nil
	}
	data, err := limitfile.Read(f.onDisk, f.Size)
	if _, grew := errors.AsType[*limitfile.TooLargeError](err); grew || err == nil && sha256.Sum256(data) != f.sum {
		// The new content was neither hashed nor searched for secrets.
		return nil, fmt.Errorf("%s changed after the scenario was loaded; run the command again", f.onDisk)
	}
	return data, err
}

func newFile(name string, mode fs.FileMode, text string) File {
	return File{Path: name, Mode: mode, Size: int64(len(text)), Data: []byte(text)}
}

// inWorkspace returns name as a path in the fixture, if it is one.
func inWorkspace(name string) (string, bool) {
	return strings.CutPrefix(paths.Abs(name), paths.Workspace+"/")
}

// find returns where a path is, or would be, in the fixture.
func (s *Scenario) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Files, name, func(f File, name string) int { return cmp.Compare(f.Path, name) })
}

func (s *Scenario) isFolder(name string) bool {
	i, _ := s.find(name + "/")
	return i < len(s.Files) && strings.HasPrefix(s.Files[i].Path, name+"/")
}

// obstacle says why no file can be written at a path in the fixture. Writing through a symbolic
// link could reach any place.
func (s *Scenario) obstacle(name string) error {
	if s.isFolder(name) {
		return fmt.Errorf("%s is a folder; name a file", name)
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, ok := s.find(dir); ok {
			return fmt.Errorf("%s is below %s, which is a file or a symbolic link; use a path through real folders", name, dir)
		}
	}
	return nil
}

// Holds reports whether the fixture has a file, or a folder with a file in it.
func (s *Scenario) Holds(name string) bool {
	return slices.ContainsFunc(s.Files, func(f File) bool { return strings.HasPrefix(f.Path+"/", name+"/") })
}
