package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"reprobe/internal/guest/supervisor"
	"reprobe/internal/repo/repofiles"
	"reprobe/internal/secrets"
	"reprobe/internal/util/limitfile"
	"reprobe/internal/util/yamlfile"
)

// A config folder is copied into every trial.
const (
	maxConfigBytes = 16 << 20
	maxConfigFiles = 2000
	maxConfigDepth = 12 // also ends a loop of links
)

// layout describes a CLI's config folder. The zero value suits an agent that we know nothing of.
type layout struct {
	settings string // the main settings file
	comments bool   // whether the CLI allows them in JSON
	ordered  bool   // the order of the keys decides which rule wins
	// guards are the folders that hold plugins or rules. They need not be in keep.
	guards []string
	// named returns the paths that some settings have the CLI load. It may be nil.
	named func(settings) []string
	// keep names the other files and folders that the CLI reads as configuration, in patterns of
	// path.Match such as "*.config.toml" or "plugins/cache". A CLI's state has too many names to list.
	keep []string
	// moreSettings are patterns too, of files that are treated like the main one: each must parse, and
	// loses its logins and offline settings. They need not be in keep.
	moreSettings []string
	// placed gives the path in the sandbox of each file or folder that the CLI reads from outside its
	// config folder, such as managed settings. They need not be in keep.
	placed map[string]string
	// offline are settings that reach a service or a login, which a sandbox has not got.
	offline [][]string
	// fetched are the lists whose URLs the CLI downloads as it starts.
	fetched []string
	// servers is the table of MCP servers. The user's are offline too.
	servers string
	// folder is set for a repository's settings, and is the CLI's folder there.
	folder string
	// providerVariables matches the variables that would take the CLI to another provider or account.
	providerVariables *regexp.Regexp
}

// config is what enters a trial from --agent-config.
type config struct {
	files    []supervisor.File
	settings settings            // the main file
	parsed   map[string]settings // the main file and moreSettings, by their names in the folder
	names    map[string]string   // the name in the folder of each path in files
	declared []hook
	leftOut  map[string]string // the reason for each file, "folder/" or "setting in file"
	isCopy   bool              // Reprobe wrote the folder
	gaps     []Gap             // guards that were changed on the way in

	hostDir, home, checkout string // on this machine; each may be empty
}

func (l layout) isSettings(name string) bool {
	return name == l.settings || slices.ContainsFunc(l.moreSettings, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

func (l layout) isGuard(name string) bool {
	return slices.ContainsFunc(l.guards, func(dir string) bool { return within(name, dir) })
}

// reads reports whether the CLI reads a file by itself, or for a folder, anything in it.
func (l layout) reads(name string, isDir bool) bool {
	parts := strings.Split(name, "/")
	patterns := slices.Concat([]string{l.settings}, l.keep, l.guards, l.moreSettings, slices.Collect(maps.Keys(l.placed)))
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		wanted := strings.Split(pattern, "/")
		n := min(len(wanted), len(parts))
		matches, _ := path.Match(path.Join(wanted[:n]...), path.Join(parts[:n]...))
		return matches && (isDir || n == len(wanted))
	})
}

// place returns the path in the sandbox of a name in the config folder, whose own path there is dir.
func (l layout) place(dir, name string) string {
	for from, to := range l.placed {
		if within(name, from) {
			return to + strings.TrimPrefix(name, from)
		}
	}
	return path.Join(dir, name)
}

func (c config) holds(name string) bool {
	return slices.ContainsFunc(c.files, func(f supervisor.File) bool { return path.Base(f.Path) == name })
}

func (a *Agent) loadConfig(ref string, host Host) error {
	a.config.home, _ = os.UserHomeDir() // without one, no path is taken to be in it
	a.config.checkout = host.RepoRoot
	if ref == "" {
		return nil
	}
	c := newConfigCopy(a.config, a.adapter.layout, ref, a.adapter.configDir())
	if strings.HasPrefix(ref, repofiles.Prefix) {
		if host.RepoRoot == "" {
			return fmt.Errorf("--agent-config %s needs a git checkout: run Reprobe inside the repository", ref)
		}
		dir, err := repofiles.Resolve(host.RepoRoot, ref)
		if err != nil {
			return fmt.Errorf("--agent-config: %w", err)
		}
		c.hostDir, c.fsys, c.repoRoot, c.ref = dir, os.DirFS(dir), host.RepoRoot, ref
	}
	if host.Config != nil {
		c.fsys = host.Config
	}
	if info, err := fs.Stat(c.fsys, "."); err != nil || !info.IsDir() {
		return fmt.Errorf("--agent-config %s is not a folder on this machine: pass one that is laid out like %s; "+
			"for a suite to run anywhere, commit that folder and name it as repo:PATH", ref, homeRelative(c.sandboxDir))
	}
	if err := c.copy(); err != nil {
		return fmt.Errorf("--agent-config %s: %w", ref, err)
	}
	a.Pins.AgentConfig = hashFiles("", c.files)
	if a.OwnFolder = a.isProjectFolder(c.hostDir, host.RepoRoot); a.OwnFolder {
		// A CLI trusts a repository less than its user, and ignores some rules there.
		a.notice("%s holds the repository's settings, so they are in force as the repository's, and not as your own", ref)
		return nil
	}
	a.config, a.gaps = c.config, append(a.gaps, c.gaps...)
	a.Notices = append(a.Notices, c.listLeftOut("the agent config")...)
	return nil
}

func homeRelative(name string) string { return "~" + strings.TrimPrefix(name, supervisor.Home) }

// configCopy reads a config folder. It follows links, as dotfile managers make them, but never out
// of a checkout, which a stranger's pull request may have written.
type configCopy struct {
	config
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

func newConfigCopy(from config, l layout, hostDir, sandboxDir string) *configCopy {
	from.hostDir, from.parsed, from.names, from.leftOut = hostDir, map[string]settings{}, map[string]string{}, map[string]string{}
	return &configCopy{config: from, layout: l, sandboxDir: sandboxDir, fsys: os.DirFS(hostDir)}
}

// cut is a secret that was taken out of a file. The key is empty where the file is plain text.
type cut struct{ file, key string }

var errTooLarge = fmt.Errorf("more than %d MB or %d files", maxConfigBytes>>20, maxConfigFiles)

func (c *configCopy) copy() error {
	main, _ := limitfile.ReadFS(c.fsys, c.layout.settings, maxConfigBytes) // copyDir reports what is wrong with it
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
func (c *configCopy) finish(others []hook) {
	c.declared = append(c.hooks(c.layout), others...)
	c.dropUnneeded()
	c.sortFiles()
	c.findChangedGuards()
}

func (c *configCopy) copyDir(dir string) error {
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

func (c *configCopy) copyEntry(name string) error {
	info, err := fs.Stat(c.fsys, name)
	switch {
	case name == GapsFile || name == repofiles.FixFile:
		c.isCopy = true
		return nil
	case name == ".gitignore" && c.layout.settings != "":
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
	if data, err = c.clean(name, data); err != nil {
		return err
	}
	target := c.layout.place(c.sandboxDir, name)
	c.names[target] = name
	c.files = append(c.files, supervisor.File{Path: target, Mode: 0o644 | info.Mode()&0o100, Data: data})
	return nil
}

// clean takes the secrets out of a file, and points its references to the folder at the sandbox's copy.
func (c *configCopy) clean(name string, data []byte) ([]byte, error) {
	if path.IsAbs(c.hostDir) && c.hostDir != "/" {
		data = bytes.ReplaceAll(data, []byte(c.hostDir+"/"), []byte(c.sandboxDir+"/"))
	}
	if err := yamlfile.CheckDepth(name, data); err != nil {
		return nil, err
	}
	isMain := c.layout.isSettings(name)
	parsed, err := parseSettings(name, data, c.layout.comments)
	if err != nil && isMain {
		// Some CLIs pass over a broken file in silence, and the trial would test no settings at all.
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		return c.cleanText(name, data), nil
	}
	if isMain {
		c.removeLogins(parsed, "", name)
		for _, key := range c.removeOffline(parsed) {
			c.leftOut[key+" in "+name] = needsNetwork
		}
		c.parsed[name] = parsed
		c.settings = c.parsed[c.layout.settings]
	}
	before := compactJSON(parsed)
	for _, key := range removeSecrets(parsed, "") {
		c.leftOut[key+" in "+name], c.cuts = holdsSecret, append(c.cuts, cut{name, key})
	}
	for key, value := range parsed {
		if guardKey.MatchString(key) || !isMain {
			parsed[key] = c.moveValue(value)
		}
	}
	if !isMain && compactJSON(parsed) == before && secrets.Redact(string(data)) == string(data) { // a comment may hold one
		return data, nil
	}
	if c.layout.ordered {
		return parsed.encodeInOrder(name, data, func(key string) string { return c.toSandbox(secrets.Redact(key)) })
	}
	return parsed.encode(name)
}

func (c *configCopy) cleanText(name string, data []byte) []byte {
	if narrow := yamlfile.Narrow(data); len(narrow) < len(data) && secrets.RedactFile(name, string(narrow)) != string(narrow) {
		data = bytes.TrimLeft(narrow, "\xfe\xff") // UTF-16 would hide the secret
	}
	text := secrets.RedactFile(name, string(data))
	if text != string(data) {
		c.leftOut[tokenIn+name], c.cuts = holdsSecret, append(c.cuts, cut{file: name})
	}
	if (path.Ext(name) != ".md" || c.layout.isGuard(name)) && utf8.Valid(data) { // prose guards nothing, and a program would break
		text = c.toSandbox(text)
	}
	return []byte(text)
}

// removeLogins deletes the settings, at any depth, that name a program which prints a credential.
func (c *configCopy) removeLogins(s settings, prefix, file string) {
	for _, key := range s.keys() {
		if command := s.text(key); command != "" && loginCommand.MatchString(key) {
			c.loginCommands += command + "\n"
			c.leftOut[prefix+key+" in "+file] = printsLogin
			delete(s, key)
		} else if table := s.section(key); table != nil && !guardKey.MatchString(key) {
			c.removeLogins(table, prefix+key+".", file)
		}
	}
}

var loginCommand = regexp.MustCompile(`(?i)^\w*(key|auth|headers?|token|credentials?|login|secret)(helper|refresh|export|_?command)$`)

func (c *configCopy) removeOffline(s settings) (removed []string) {
	l := c.layout
	for _, key := range append(slices.Clip(l.offline), []string{l.servers}) {
		if key[0] == l.servers && l.folder != "" { // a repository's servers run in a trial
			removed = append(removed, removeServerLogins(s, l.servers)...)
		} else if value := (layer{settings: s}).value(key...); s.remove(key...) {
			removed, c.removed = append(removed, strings.Join(key, ".")), c.removed+compactJSON(value)+"\n"
		}
	}
	isURL := func(item any) bool { return strings.HasPrefix(compactJSON(item), `"http`) }
	for _, key := range l.fetched {
		if list, _ := s[key].([]any); slices.ContainsFunc(list, isURL) {
			s[key], removed = slices.DeleteFunc(list, isURL), append(removed, "the URLs of "+key)
		}
	}
	for _, name := range s.section("env").keys() {
		if l.providerVariables != nil && l.providerVariables.MatchString(name) && s.remove("env", name) {
			removed = append(removed, "env."+name)
		}
	}
	return removed
}
