package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"reprobe/internal/repofiles"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/settings/edit"
	"reprobe/internal/supervisor"
)

// folder is the files of a config folder, by their paths.
type folder map[string]supervisor.File

// content is equal for two folders only if their files are.
func (files folder) content() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %q\n", name, files[name].Data)
	}
	return string(sum.Sum(nil))
}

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

// edited returns the settings with some changes, and those with their diffs.
func (f *fixer) edited(changes []rules.Change) (folder, []rules.Change, error) {
	files := folder{}
	for _, file := range f.subject.Agent.Config.Copy() {
		files[file.Path] = file
	}
	copied := maps.Clone(files)
	for _, own := range f.subject.settings.Files {
		if file := files[own.Name]; own.Owner == settings.User || own.Owner == settings.Admin && f.Setup.ManagedConfig == "" {
			// The copy must lead to its own scripts, wherever it is put.
			file.Data = bytes.ReplaceAll(own.Source, []byte(f.Setup.AgentConfig+"/"), []byte("~/"+f.facts.Home()+"/"))
			if !path.IsAbs(f.Setup.AgentConfig) {
				file.Data = own.Source
			}
			files[own.Name] = file
		}
	}
	own := maps.Clone(files)
	if changes = slices.Clone(changes); len(changes) > 0 && changes[0].Spares {
		changes = append(changes[1:], changes[0])
	}
	for i := range changes {
		changes[i].Diff, changes[i].Reason = "", secrets.Redact(changes[i].Reason)
		for c := &changes[i]; c != nil; c = c.Also {
			file := files[c.File]
			was, err := file.Data, error(nil)
			if strings.HasPrefix(path.Ext(c.File), ".json") && len(was) > 0 {
				was, err = edit.JSON()(was)
			}
			if err == nil {
				file.Data, err = c.Apply(was)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("change %s: %w", c.File, err)
			}
			files[c.File] = file
			changes[i].Diff += diff(c.File, was, file.Data, own[c.File].Data, copied[c.File].Data)
		}
	}
	return files, changes, nil
}
