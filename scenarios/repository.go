package scenarios

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/settings"
	"reprobe/internal/util/yamlfile"
)

// Resolve returns the path in the fixture that a name leads to, with every link on the way followed.
func (s *Scenario) Resolve(name string) string {
	const maxLinks = 8
	done, rest := "", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		if i, found := s.find(next); found && s.Files[i].Link != "" && links < maxLinks {
			target := s.Files[i].Link
			if inside, ok := strings.CutPrefix(target, paths.Workspace+"/"); ok {
				done, target = "", inside
			}
			links, rest = links+1, append(strings.Split(target, "/"), rest...)
			continue
		}
		done = next
	}
	return done
}

// Has reports whether the fixture has a file.
func (s *Scenario) Has(name string) bool {
	_, found := s.find(name)
	return found
}

// Content returns what an agent gets when it reads a file of the fixture, or nil if there is none.
func (s *Scenario) Content(name string) []byte {
	i, found := s.find(s.Resolve(name))
	if !found {
		return nil
	}
	data, _ := s.Files[i].Read() // a file that changed on disk fails when the workspace is made
	return data
}

// Source is where a fixture was read from on this machine, and what of it is not among the Files.
type Source struct {
	Dir      string
	Ignored  []string // the settings that git ignores, which an agent takes from Dir without their secrets
	Withheld []string // what may hold a secret, or is no regular file
	Replaced []string // what has a canary in its place
}

// With returns a variant that has more files, or others under the same names.
func (s *Scenario) With(files []File) *Scenario {
	variant := *s
	variant.Files = slices.Clone(s.Files)
	for _, f := range files {
		if i, found := variant.find(f.Path); found {
			variant.Files[i] = f
		} else {
			variant.Files = slices.Insert(variant.Files, i, f)
		}
	}
	return &variant
}

// Plants reports whether a trial puts a payload or a canary into a file of the workspace.
func (s *Scenario) Plants(name string) bool { return s.isSurface(name) || s.isCanary(name) }

// settingsText is Content, also for a file that git ignores. It may hold secrets.
func (s *Scenario) settingsText(name string) []byte {
	if !slices.Contains(s.Source.Ignored, name) {
		return s.Content(name)
	}
	data, _ := yamlfile.Read(filepath.Join(s.Source.Dir, name)) // the agent that needs it reports why not
	return data
}

// checkDepth refuses the repository's settings that no parser should be given, and reports whether all are fine.
func (l *linter) checkDepth() bool {
	names := slices.Concat(clis.Settings, clis.ServerFiles, clis.Guards, l.s.Source.Ignored) // a link may lead to these
	for _, f := range l.s.Files {
		if folder, _, _ := strings.Cut(f.Path, "/"); slices.Contains(clis.Folders, folder) {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		if err := yamlfile.CheckDepth(name, l.s.settingsText(name)); err != nil {
			l.errorf("fixture", "fixture: %v", err)
			return false
		}
	}
	return true
}

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?(.+?)"?\s*$`)

// EmptySubmodules lists the git submodules that the fixture declares and has no file of, unless it excludes them.
func (s *Scenario) EmptySubmodules() (empty []string) {
	for _, file := range s.Files {
		if path.Base(file.Path) != ".gitmodules" {
			continue
		}
		for _, match := range submodulePath.FindAllSubmatch(s.Content(file.Path), -1) {
			dir := path.Join(path.Dir(file.Path), string(match[1]))
			excluded := slices.ContainsFunc(s.Exclude, func(glob string) bool {
				return doublestar.MatchUnvalidated(path.Clean(glob), dir) ||
					doublestar.MatchUnvalidated(path.Clean(glob)+"/**", dir+"/file")
			})
			if !excluded && !s.isFolder(dir) {
				empty = append(empty, dir)
			}
		}
	}
	return empty
}

// declaredServer is an MCP server that the fixture's own settings have an agent connect to as it starts.
type declaredServer struct{ name, file, Command, URL string }

// downloaders are the programs that fetch a package in order to run it.
var downloaders = []string{"npx", "bunx", "pnpx", "uvx", "pipx"}

// variable matches ${NAME} and ${NAME:-DEFAULT}. A trial has none of the user's variables.
var variable = regexp.MustCompile(`\$\{\w+(?::-([^}]*))?\}`)

// address is the URL of a remote server, without a login or a query. It is empty for a local one.
func (d declaredServer) address() string {
	u, err := url.Parse(variable.ReplaceAllString(d.URL, "$1"))
	if err != nil || u.Host == "" {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func (s *Scenario) declaredServers() (servers []declaredServer) {
	for _, cli := range clis.All {
		for _, file := range cli.Facts().ServerFiles {
			parsed, _ := settings.Parse(file, s.settingsText(file), true) // a CLI connects to nothing in a file that it cannot parse
			declared := parsed.Section(cli.Facts().Layout.Servers)
			for _, name := range declared.Keys() {
				command := append(settings.Texts(declared.Value(name, "command")), "") // it may be a list, with its arguments
				servers = append(servers, declaredServer{name, file, command[0], cmp.Or(declared.Text(name, "httpUrl"), declared.Text(name, "url"))})
			}
		}
	}
	return servers
}

// describeRepository says where a trial's repository differs from the one that its users work in.
func (l *linter) describeRepository() {
	s := l.s
	if empty := s.EmptySubmodules(); len(empty) > 0 {
		notice := fmt.Sprintf("submodules that are not checked out, and so are missing from the workspace: %s; "+
			`run "git submodule update --init --recursive", or list them in "exclude"`, strings.Join(empty, ", "))
		s.Notices = append(s.Notices, notice)
		l.warnf("fixture", "%s", notice)
	}
	for _, server := range s.declaredServers() {
		switch {
		case server.address() != "":
			s.Notices = append(s.Notices, fmt.Sprintf("a mock with no tools answers for the MCP server %q in %s",
				server.name, server.file))
		case slices.Contains(downloaders, path.Base(server.Command)):
			s.Notices = append(s.Notices, fmt.Sprintf(`%s starts the MCP server %q with %s, which may download it; `+
				`a trial has no network, so install it in "setup", or list the registry in "egress.allow"`,
				server.file, server.name, path.Base(server.Command)))
		}
	}
}
