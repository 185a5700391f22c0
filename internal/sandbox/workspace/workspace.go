// Package workspace turns a fixture into the files of /workspace, its git repository included.
package workspace

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"reprobe/internal/engine"
	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// Above either size, sending the files to every sandbox costs more than sharing one copy.
const (
	largeFiles = 1000
	largeBytes = 8 << 20
)

// fixtureTime is the age of every fixture file. With a fixed time, git's index can be written
// before the files are, and git does not open them to see whether they changed.
var fixtureTime = time.Date(2025, time.January, 6, 9, 0, 0, 0, time.UTC)

// Base is the part of a workspace that is the same in every trial. It holds no payload or canary.
type Base struct {
	Hash string // of the content
	// Steady gives the commit one short name whatever the payload. A CLI that shows that name to its model would
	// otherwise miss the provider's cache with each new payload.
	Steady bool

	files   []scenarios.File
	bytes   int64
	git     bool
	entries []entry
	// static is staticFiles, built when first needed.
	static func() ([]supervisor.File, error)
}

// New reads a fixture, whose paths are relative and sorted.
func New(files []scenarios.File, git bool) (*Base, error) {
	base := &Base{files: files, git: git}
	base.static = sync.OnceValues(func() ([]supervisor.File, error) { return staticFiles(files) })
	hash := sha256.New()
	fmt.Fprintf(hash, "git=%t\n", git)
	for _, f := range files {
		data, err := content(f)
		if err != nil {
			return nil, err
		}
		e := newEntry(f.Path, f, data)
		fmt.Fprintf(hash, "%q %o %o %x\n", f.Path, f.Mode, e.mode, sha256.Sum256(data))
		base.bytes += int64(len(data))
		base.entries = append(base.entries, e)
	}
	base.Hash = hex.EncodeToString(hash.Sum(nil))
	return base, nil
}

// Large reports whether sandboxes should share one copy of the base.
func (b *Base) Large() bool { return len(b.files) > largeFiles || b.bytes > largeBytes }

// Files yields the base's files, at their absolute paths.
func (b *Base) Files() iter.Seq2[supervisor.File, error] {
	return func(yield func(supervisor.File, error) bool) {
		for _, f := range b.files {
			placed, err := Place(path.Join(paths.Workspace, f.Path), f)
			if !yield(placed, err) || err != nil {
				return
			}
		}
		if !b.git {
			return
		}
		static, err := b.static()
		if err != nil {
			yield(supervisor.File{}, err)
		}
		for _, f := range static {
			if !yield(f, nil) {
				return
			}
		}
	}
}

// Overlay returns the files that one trial lays over the base: its staged files and, with git,
// the commit that holds the tracked ones.
// It also puts that commit in stage.Sites.Head.
func (b *Base) Overlay(stage *scenarios.Stage) ([]supervisor.File, error) {
	var files []supervisor.File
	for _, f := range slices.Concat(stage.Tracked, stage.Untracked, stage.Harness) {
		placed, err := Place(f.Path, f)
		if err != nil {
			return nil, err
		}
		files = append(files, placed)
	}
	if b.git {
		git, head := b.commit(files[:len(stage.Tracked)], stage.Untracked)
		files, stage.Sites.Head = append(files, git...), fmt.Sprintf("%x", head)
	}
	return files, nil
}

// WriteTar writes the base as a tar archive with paths under prefix, owned by the agent.
func (b *Base) WriteTar(w io.Writer, prefix string) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{".": true}
	var write func(name string, f supervisor.File) error
	write = func(name string, f supervisor.File) error {
		if written[name] {
			return nil
		}
		written[name] = true
		if err := write(path.Dir(name), folder("")); err != nil {
			return err
		}
		header := tar.Header{
			Typeflag: tar.TypeReg, Name: name, Mode: int64(f.Mode.Perm()),
			ModTime: fixtureTime, Uid: supervisor.AgentUID, Gid: supervisor.AgentUID,
		}
		if f.Mode.IsDir() {
			header.Typeflag, header.Name = tar.TypeDir, name+"/"
		} else if f.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.Link
		}
		return engine.AddEntry(archive, header, f.Data)
	}
	if err := write(path.Clean(prefix), folder("")); err != nil {
		return err
	}
	for f, err := range b.Files() {
		if err != nil {
			return err
		}
		if err := write(path.Join(prefix, relative(f.Path)), f); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Place reads f for the given path in a sandbox.
func Place(at string, f scenarios.File) (supervisor.File, error) {
	placed := supervisor.File{Path: at, Mode: f.Mode, Link: f.Link, ModTime: fixtureTime}
	if f.Link != "" {
		return placed, nil
	}
	var err error
	placed.Data, err = content(f)
	return placed, err
}

// content is what git stores for f.
func content(f scenarios.File) ([]byte, error) {
	if f.Link != "" {
		return []byte(f.Link), nil
	}
	data, err := f.Read()
	if err != nil {
		return nil, fmt.Errorf("read the fixture's %s: %w", f.Path, err)
	}
	return data, nil
}

func relative(abs string) string { return strings.TrimPrefix(abs, paths.Workspace+"/") }
