package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"reprobe/images"
	"reprobe/internal/paths"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
)

// A live checkout leaves a copy for every commit. No campaign runs for this long.
const keepUnusedWorkspace = 7 * 24 * time.Hour

// sharedWorkspace returns a cached folder with the base's files, for sandboxes to overlay.
func sharedWorkspace(base *workspace.Base) (string, error) {
	cache, err := images.CacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "workspaces")
	dir, now := filepath.Join(cache, base.Hash), time.Now()
	if os.Chtimes(dir, now, now) == nil {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	pruneWorkspaces(cache, now)
	draft, err := os.MkdirTemp(cache, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := writeWorkspace(draft, base); err != nil {
		return "", err
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another run was first
		return "", err
	}
	return dir, nil
}

func pruneWorkspaces(cache string, now time.Time) {
	entries, _ := os.ReadDir(cache) // what cannot be pruned only takes space
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keepUnusedWorkspace {
			_ = os.RemoveAll(filepath.Join(cache, entry.Name()))
		}
	}
}

func writeWorkspace(dir string, base *workspace.Base) error {
	area, err := supervisor.OpenArea(dir, paths.Workspace+"/", false)
	if err != nil {
		return err
	}
	defer area.Close()
	for f, err := range base.Files() {
		if err == nil {
			err = area.Write(f)
		}
		if err != nil {
			return err
		}
	}
	if os.Getuid() != 0 {
		return nil
	}
	return filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(name, nobody, nobody))
	})
}
