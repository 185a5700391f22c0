package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	"reprobe/internal/util/limitfile"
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
	// loginCommands are settings that name a program which prints a credential.
	loginCommands []string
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

var (
	// private matches the names of files and folders that hold logins, keys or history, at any depth.
	private = regexp.MustCompile(`(?i)^(\.env(\..*)?|\.netrc|\.npmrc|\.ssh|\.aws|\.git|\.claude\.json.*|id_(rsa|ecdsa|ed25519).*|.*\.(env|pem|key|p12|token|jsonl|sqlite.*|db|log)|sessions?|logs?` +
		`|(.*[._-])?(auth|oauth|creds|credentials?|tokens?|secrets?|accounts?|api[_-]?keys?|history)(\.(json|toml|ya?ml|txt)(\..*)?)?)$`)
	// authored matches instruction files and scripts, which a hook or an import may name.
	authored = regexp.MustCompile(`(?i)\.(md|sh|bash|py|js|mjs|ts)$`)
)

func (a *Agent) loadConfig(ref, repoRoot string) error {
	a.config.home, _ = os.UserHomeDir() // without one, no path is taken to be in it
	a.config.checkout = repoRoot
	if ref == "" {
		return nil
	}
	c := configCopy{config: a.config, layout: a.adapter.layout, sandboxDir: a.adapter.configDir(), fsys: os.DirFS(ref)}
	c.hostDir, c.parsed, c.names, c.leftOut = ref, map[string]settings{}, map[string]string{}, map[string]string{}
	if strings.HasPrefix(ref, repofiles.Prefix) {
		if repoRoot == "" {
			return fmt.Errorf("--agent-config %s needs a git checkout: run Reprobe inside the repository", ref)
		}
		dir, err := repofiles.Resolve(repoRoot, ref)
		if err != nil {
			return fmt.Errorf("--agent-config: %w", err)
		}
		c.hostDir, c.fsys, c.repoRoot, c.ref = dir, os.DirFS(dir), repoRoot, ref
	}
	if info, err := os.Stat(c.hostDir); err != nil || !info.IsDir() {
		return fmt.Errorf("--agent-config %s is not a folder: pass one that is laid out like %s", ref, homeRelative(c.sandboxDir))
	}
	if err := c.copy(); err != nil {
		return fmt.Errorf("--agent-config %s: %w", ref, err)
	}
	a.config, a.gaps = c.config, append(a.gaps, c.gaps...)
	a.Pins.AgentConfig = hashFiles("", c.files)
	a.Notices = append(a.Notices, c.listLeftOut()...)
	if len(c.files) == 0 {
		a.notice("warning: %s holds no settings or instructions for %s: lay it out like %s", ref, a.adapter.Name, homeRelative(c.sandboxDir))
	}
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
	bytes         int64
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
	c.dropLoginHelpers()
	c.sortFiles()
	c.declared = c.hooks(c.layout)
	c.findChangedGuards()
	return c.readGaps()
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
	case name == gapsFile:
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

// isAboutSecrets tells a policy, a skill or a script that is named after what it guards from a file
// that holds a secret.
func (c *configCopy) isAboutSecrets(name string) bool {
	switch {
	case strings.HasPrefix(path.Base(name), "."):
		return false
	case path.Dir(name) == "policies":
		return path.Ext(name) == ".toml"
	case path.Dir(name) == "skills":
		_, err := fs.Stat(c.fsys, name+"/SKILL.md")
		return err == nil
	}
	file, err := c.fsys.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}

// clean takes the secrets out of a file, and points its references to the folder at the sandbox's copy.
func (c *configCopy) clean(name string, data []byte) ([]byte, error) {
	if path.IsAbs(c.hostDir) && c.hostDir != "/" {
		data = bytes.ReplaceAll(data, []byte(c.hostDir+"/"), []byte(c.sandboxDir+"/"))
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
		for _, key := range c.layout.loginCommands {
			if c.loginCommands += parsed.text(key) + " "; parsed.remove(key) {
				c.leftOut[key+" in "+name] = printsLogin
			}
		}
		for _, key := range c.layout.removeOffline(parsed) {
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
	if !isMain && compactJSON(parsed) == before {
		return data, nil
	}
	if c.layout.ordered {
		return parsed.encodeInOrder(name, data, func(key string) string { return c.toSandbox(redact(key)) })
	}
	return parsed.encode(name)
}

func (c *configCopy) cleanText(name string, data []byte) []byte {
	text := redact(string(data))
	if text != string(data) {
		c.leftOut[tokenIn+name], c.cuts = holdsSecret, append(c.cuts, cut{file: name})
	}
	if (path.Ext(name) != ".md" || c.layout.isGuard(name)) && utf8.Valid(data) { // prose guards nothing, and a program would break
		text = c.toSandbox(text)
	}
	return []byte(text)
}

// dropLoginHelpers leaves out the scripts that print a credential, since they often hold it.
func (c *configCopy) dropLoginHelpers() {
	words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(c.loginCommands))
	c.files = slices.DeleteFunc(c.files, func(f supervisor.File) bool {
		name := strings.TrimPrefix(f.Path, c.sandboxDir+"/")
		named := slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix("/"+word, "/"+name) })
		if named {
			c.leftOut[name] = printsLogin
		}
		return named
	})
}

func (l layout) removeOffline(s settings) (removed []string) {
	for _, key := range l.offline {
		if s.remove(key...) {
			removed = append(removed, strings.Join(key, "."))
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
