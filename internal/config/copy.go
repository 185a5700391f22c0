package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/hooks"
	"reprobe/internal/repofiles"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/limitfile"
	"reprobe/internal/util/yamlfile"
)

// folder is what enters a trial from one folder of settings.
type folder struct {
	files    []supervisor.File
	parsed   map[string]settings.Table // the files of settings, by their names in the folder
	sources  map[string][]byte         // each file as its user wrote it, by the same
	names    map[string]string         // the name in the folder of each path in files
	declared []hooks.Hook
	leftOut  map[string]string // the reason for each file, "folder/" or "setting in file"
	isCopy   bool              // Reprobe wrote the folder
	gaps     []settings.Gap    // guards that were changed on the way in

	hostDir, home, checkout string // on this machine; each may be empty
}

// copier reads a config folder. It follows links, as dotfile managers make them, but never out
// of a checkout, which a stranger's pull request may have written.
type copier struct {
	folder
	layout        layout
	fsys          fs.FS
	sandboxDir    string
	repoRoot, ref string   // set for a "repo:" folder
	homes         []string // the folders that become the sandbox's home
	followed      []string // what enters because a hook names it
	cuts          []cut
	loginCommands string
	removed       string // the values of the offline settings
	bytes         int64
}

func newCopier(from folder, l layout, hostDir, sandboxDir string) *copier {
	from.hostDir, from.parsed, from.names, from.leftOut = hostDir, map[string]settings.Table{}, map[string]string{}, map[string]string{}
	from.sources = map[string][]byte{}
	return &copier{folder: from, layout: l, sandboxDir: sandboxDir, fsys: os.DirFS(hostDir)}
}

// cut is a secret that was taken out of a file. The key is empty where the file is plain text.
type cut struct{ file, key string }

var errTooLarge = fmt.Errorf("more than %d MB or %d files", maxConfigBytes>>20, maxConfigFiles)

func (c *copier) copy() error {
	main, _ := limitfile.ReadFS(c.fsys, c.layout.Settings, maxConfigBytes) // copyDir reports what is wrong with it
	c.findHomes(c.home, main)
	if err := c.copyDir("."); err != nil {
		return err
	}
	if err := c.follow(); err != nil {
		return err
	}
	c.finish(nil)
	return c.readGaps()
}

// finish is given the hooks of other layers that may name these files.
func (c *copier) finish(others []hooks.Hook) {
	c.declared = append(c.listHooks(c.layout), others...)
	c.dropUnneeded()
	c.sortFiles()
	c.findChangedGuards()
}

func (c *copier) copyDir(dir string) error {
	if strings.Count(dir, "/") > maxConfigDepth {
		return fmt.Errorf("%s is more than %d folders deep: remove the link that loops", dir, maxConfigDepth)
	}
	entries, err := fs.ReadDir(c.fsys, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.copyEntry(path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyEntry(name string) error {
	info, err := fs.Stat(c.fsys, name)
	switch {
	case name == GapsFile || name == repofiles.FixFile:
		c.isCopy = true
		return nil
	case name == ".gitignore" && c.layout.Settings != "":
		return nil
	case errors.Is(err, fs.ErrNotExist):
		c.leftOut[name] = brokenLink
		return nil
	case err != nil:
		return err
	}
	if reason := c.whyNot(name, info); reason != "" {
		if info.IsDir() {
			name += "/"
		}
		c.leftOut[name] = reason
		return nil
	}
	if c.repoRoot != "" {
		if _, err := repofiles.Resolve(c.repoRoot, c.ref+"/"+name); err != nil {
			return err
		}
	}
	if info.IsDir() {
		return c.copyDir(name)
	}
	if c.bytes += info.Size(); c.bytes > maxConfigBytes || len(c.files) == maxConfigFiles {
		return fmt.Errorf("%w, at %s: pass a folder with only the settings under test", errTooLarge, name)
	}
	data, err := limitfile.ReadFS(c.fsys, name, maxConfigBytes)
	if err != nil {
		return err
	}
	c.sources[name] = asUTF8(name, data)
	if data, err = c.clean(name, data); err != nil {
		return err
	}
	target := c.layout.place(c.sandboxDir, name)
	c.names[target] = name
	c.files = append(c.files, supervisor.File{Path: target, Mode: 0o644 | info.Mode()&0o100, Data: data})
	return nil
}

// asUTF8 converts settings in the encodings and line ends that no parser here reads. All else stays byte for byte.
func asUTF8(name string, data []byte) []byte {
	foreign := bytes.Contains(data, []byte{0}) || !bytes.Contains(data, []byte("\n"))
	if text, err := yamlfile.Text(name, data); foreign && err == nil && slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(name)) {
		return text
	}
	return data
}

// hookFile matches a file that has only hooks, and those of a plugin or an extension.
var hookFile = regexp.MustCompile(`^(managed/|\.\w+/)?hooks\.json$|^(plugins|extensions)/.*hooks[^/]*\.json$`)

// hooks lists those of every file in the config that the CLI takes hooks from.
func (c folder) listHooks(l layout) (all []hooks.Hook) {
	for _, f := range c.files {
		name := c.names[f.Path]
		if l.isSettings(name) || hookFile.MatchString(name) {
			parsed, _ := settings.Parse(name, f.Data, l.Comments) // one that does not parse has none
			all = append(all, hooks.Of(parsed, name, false)...)
		}
	}
	return all
}
