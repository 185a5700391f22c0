package scenarios

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/paths"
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
