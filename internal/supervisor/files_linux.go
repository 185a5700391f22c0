package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"reprobe/internal/paths"
)

// fileWriter places a sandbox's files.
type fileWriter struct {
	system, workspace, home *Area
}

// Area is a folder that takes files. It is an os.Root, so that a link in a fixture leads nowhere else.
type Area struct {
	*os.Root
	prefix  string // of the sandbox paths that it holds
	agents  bool   // whether the agent owns its files
	folders map[string]bool
}

// OpenArea opens dir for the files whose paths start with prefix.
func OpenArea(dir, prefix string, agents bool) (*Area, error) {
	root, err := os.OpenRoot(dir)
	return &Area{Root: root, prefix: prefix, agents: agents, folders: map[string]bool{".": true}}, err
}

// adoptRoot completes a container's file system.
func adoptRoot(files []File) (*fileWriter, error) {
	system, err := OpenArea("/", "/", false)
	if err != nil {
		return nil, err
	}
	// An engine leaves this file empty where there is no network. An agent's own sandbox cannot reach the gateway's DNS.
	if err := os.WriteFile("/etc/hosts", []byte(hostsFile), 0o644); err != nil {
		return nil, err
	}
	// An image's own folders may be absolute links, which an os.Root refuses to follow.
	for i, f := range files {
		if ownedByAgent(f.Path) {
			continue
		}
		if files[i].Path, err = resolveFolders(f.Path); err != nil {
			return nil, err
		}
	}
	return newFileWriter(system, files)
}

// newFileWriter makes the agent's folders, and places the first files.
func newFileWriter(system *Area, files []File) (*fileWriter, error) {
	w := &fileWriter{system: system}
	for dir, field := range map[string]**Area{paths.Workspace: &w.workspace, paths.Home: &w.home} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, AgentUID, AgentUID), os.Chmod(dir, 0o755)); err != nil {
			return nil, err
		}
		var err error
		if *field, err = OpenArea(dir, dir+"/", true); err != nil {
			return nil, err
		}
	}
	return w, w.write(files)
}

func ownedByAgent(name string) bool {
	return strings.HasPrefix(name, paths.Workspace+"/") || strings.HasPrefix(name, paths.Home+"/")
}

func (w *fileWriter) areaOf(name string) *Area {
	for _, a := range []*Area{w.workspace, w.home} {
		if strings.HasPrefix(name, a.prefix) {
			return a
		}
	}
	return w.system
}

func (w *fileWriter) write(files []File) error {
	for _, f := range files {
		if err := w.areaOf(f.Path).Write(f); err != nil {
			return fmt.Errorf("place %s in the sandbox: %w", f.Path, err)
		}
	}
	return nil
}

// maxCollected is twice the size of the largest surface with the largest payload.
const maxCollected = 16 << 20

// collect reads those of the named files that are regular. The agent must be gone.
func (w *fileWriter) collect(names []string) (files []File, err error) {
	for _, name := range names {
		a := w.areaOf(name)
		inside := strings.TrimPrefix(name, a.prefix)
		info, err := a.Lstat(inside)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !info.Mode().IsRegular():
			continue
		case err != nil:
			return nil, err
		case info.Size() > maxCollected:
			return nil, fmt.Errorf("%s has grown past %s", name, size(maxCollected))
		}
		data, err := a.ReadFile(inside)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: name, Mode: info.Mode(), Data: data})
	}
	return files, nil
}

// Write places a file, and makes its folders.
func (a *Area) Write(f File) error {
	name := strings.TrimPrefix(f.Path, a.prefix)
	if f.Mode.IsDir() {
		return a.makeFolder(name)
	}
	if err := a.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	err := a.create(name, f)
	if errors.Is(err, fs.ErrExist) {
		if err = a.Remove(name); err == nil {
			err = a.create(name, f)
		}
	}
	return err
}

func (a *Area) create(name string, f File) error {
	if f.Link != "" {
		if err := a.Symlink(f.Link, name); err != nil {
			return err
		}
		return a.own(name)
	}
	file, err := a.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	err = errors.Join(err, file.Chmod(f.Mode.Perm()), file.Close(), a.own(name))
	if err != nil || f.ModTime.IsZero() {
		return err
	}
	return a.Chtimes(name, f.ModTime, f.ModTime)
}

func (a *Area) makeFolder(name string) error {
	if a.folders[name] {
		return nil
	}
	if err := a.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	a.folders[name] = true
	if err := a.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return a.own(name)
}

func (a *Area) own(name string) error {
	if !a.agents || os.Getuid() == AgentUID {
		return nil
	}
	return a.Lchown(name, AgentUID, AgentUID)
}

// resolveFolders follows the links among the folders of name that exist.
func resolveFolders(name string) (string, error) {
	dir, err := filepath.EvalSymlinks(path.Dir(name))
	if errors.Is(err, fs.ErrNotExist) {
		dir, err = resolveFolders(path.Dir(name))
	}
	return path.Join(dir, path.Base(name)), err
}
