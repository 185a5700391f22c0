package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/supervisor"
)

// managedFolder, in a config folder, stands for the CLI's folder under /etc. It is also the name under
// which the files of --managed-config go into a copy of the config, so that the copy gives the same pin.
const managedFolder = "managed"

// ManagedCopy returns where the managed settings are in a folder that Config.Copy gave.
func ManagedCopy(dir string) string { return path.Join(dir, managedFolder) }

// admitManaged lets the managed settings in a config folder through, to the CLI's folder under /etc.
func (l *layout) admitManaged(known adapter.Managed) {
	if known.Dir == "" {
		return
	}
	l.placed = map[string]string{managedFolder: known.Dir}
	for _, name := range known.Loose {
		l.placed[name] = path.Join(known.Dir, name)
	}
	for _, pattern := range slices.Concat(known.Above, known.Below) {
		l.moreSettings = append(l.moreSettings, path.Join(managedFolder, pattern))
		if top, _, _ := strings.Cut(pattern, "/"); slices.Contains(known.Loose, top) {
			l.moreSettings = append(l.moreSettings, pattern)
		}
	}
}

// managedName returns the name under /etc/CLI of a file of the config, if it is a managed one.
func (c *Config) managedName(name string) (string, bool) {
	if file, ok := strings.CutPrefix(name, managedFolder+"/"); ok && c.isCLI() {
		return file, true
	}
	top, _, _ := strings.Cut(name, "/")
	return name, slices.Contains(c.agent.Managed.Loose, top)
}

// loadManaged reads --managed-config as a config folder in its own right, and adds it to the user's.
func (c *Config) loadManaged(ref string) error {
	known, l := c.agent.Managed, layoutOf(c.agent)
	switch {
	case ref == "":
		return nil
	case known.Dir == "":
		return fmt.Errorf("%s has no managed settings: drop --managed-config, or choose a built-in CLI with --agent", c.agent.Name)
	}
	l.Settings, l.moreSettings = "", slices.Concat(known.Above, known.Below)
	admin, err := c.open("--managed-config", ref, known.Dir, l, nil)
	if err != nil {
		return err
	}
	isPolicy := func(f supervisor.File) bool { return path.Dir(admin.names[f.Path]) == known.Policies }
	switch err := admin.copy(); {
	case err != nil:
		return fmt.Errorf("--managed-config %s: %w", ref, err)
	case c.isProjectFolder(admin.hostDir, c.own.checkout):
		return fmt.Errorf("--managed-config %s holds the repository's settings, which never count as managed ones: drop the flag", ref)
	case len(admin.parsed) == 0 && !slices.ContainsFunc(admin.files, isPolicy):
		return fmt.Errorf("--managed-config %s holds no managed settings for %s: lay it out like %s, with a file such as %s",
			ref, c.agent.Name, known.Dir, known.Above[len(known.Above)-1])
	}
	c.own.files, c.own.gaps = append(c.own.files, admin.files...), append(c.own.gaps, admin.gaps...)
	c.Notices = append(c.Notices, admin.listLeftOut("the managed config")...)
	for _, h := range admin.declared {
		h.File = path.Join(managedFolder, h.File)
		c.own.declared = append(c.own.declared, h)
	}
	for target, name := range admin.names {
		as := path.Join(managedFolder, name)
		if c.own.names[target], c.own.sources[as] = as, admin.sources[name]; admin.parsed[name] != nil {
			c.own.parsed[as] = admin.parsed[name]
		}
	}
	return nil
}
