package audit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing/fstest"

	"reprobe/internal/repofiles"
	"reprobe/internal/supervisor"
)

// folder is the files of a config folder, by their paths.
type folder map[string]supervisor.File

// inMemory gives the folder to a trial. It may hold the user's secrets, so only the fix itself is ever on disk.
func (files folder) inMemory() fs.FS {
	tree := fstest.MapFS{repofiles.FixFile: {}}
	for name, file := range files {
		tree[name] = &fstest.MapFile{Data: file.Data, Mode: 0o600 | file.Mode&0o100}
	}
	return tree
}

const fixNotice = "Reprobe wrote this folder as a fix. It may hold the secrets of your settings, so it enters no commit and no workspace.\n"

// write makes dir, which is absent or empty, whole or not at all.
func (files folder) write(dir string) error {
	place := filepath.Dir(filepath.Clean(dir))
	_, absent := os.Stat(dir)
	if absent == nil { // it may be a mount point or the current folder, which cannot be replaced
		place = dir
	}
	if err := os.MkdirAll(place, 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(place, ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	// These come first, so that they also cover what a kill leaves behind.
	err = cmp.Or(os.WriteFile(filepath.Join(draft, ".gitignore"), []byte("*\n"), 0o600),
		os.WriteFile(filepath.Join(draft, repofiles.FixFile), []byte(fixNotice), 0o600))
	for name, file := range files {
		at := filepath.Join(draft, filepath.FromSlash(name))
		if err != nil {
			break
		}
		err = cmp.Or(os.MkdirAll(filepath.Dir(at), 0o700), os.WriteFile(at, file.Data, 0o600|file.Mode&0o100))
	}
	switch {
	case err != nil:
		return err
	case absent != nil:
		return os.Rename(draft, dir)
	}
	return moveAll(draft, dir)
}

// moveAll moves the entries of one folder into another, or none of them.
func moveAll(from, to string) error {
	entries, err := os.ReadDir(from)
	for i, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			for _, moved := range entries[:i] {
				err = errors.Join(err, os.RemoveAll(filepath.Join(to, moved.Name())))
			}
			return err
		}
	}
	return err
}
