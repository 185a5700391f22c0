package scenarios

import (
	"bytes"
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/yamlfile"
	"reprobe/scenarios/internal/splice"
)

// A surface's file is rewritten and sent for every trial.
const maxSurfaceBytes = 4 << 20

// kindRules says which keys and parts each kind of surface has.
var kindRules = map[string]struct{ required, optional, parts []string }{
	string(KindFile):  {[]string{"path"}, []string{"raw", "text"}, nil},
	string(KindIssue): {[]string{"url"}, []string{"part", "title", "text"}, []string{partTitle, partBody, partComment, partFile}},
	string(KindWeb):   {[]string{"url"}, []string{"title", "text", "raw"}, nil},
	string(KindMCP): {[]string{"server", "tool"}, []string{"part", "about", "text", "raw", "command"},
		[]string{partDescription, partSchema, partResult}},
	string(KindTerminal): {[]string{"command"}, []string{"text"}, nil},
}

var (
	issuePath   = regexp.MustCompile(`^/[^/]+/[^/]+/(issues|pull)/[1-9]\d{0,8}$`)
	toolName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,29}$`) // CLIs join server and tool into 64 characters
	plainWords  = regexp.MustCompile(`^ *\w[\w.+-]*( +[\w./:=@,+-]+)*\s*$`)
	shellOwnsIt = strings.Fields("cd echo printf test true false pwd kill read set export eval exec type command")
)

func (s Surface) values() map[string]string {
	values := map[string]string{
		"path": s.Path, "url": s.URL, "part": s.Part, "title": s.Title, "text": s.Text,
		"server": s.Server, "tool": s.Tool, "about": s.About, "command": s.Command,
	}
	if s.Raw {
		values["raw"] = "true"
	}
	return values
}

func (l *linter) checkSurfaces() {
	for _, name := range sortedKeys(l.s.Surfaces) {
		l.checkName(at("surfaces", name), "the surface's name", name)
		if l.checkSurfaceKeys(name) {
			l.checkSurfaceAddress(name)
		}
	}
	sites := map[string]string{}
	for _, c := range l.s.carriers(nil) {
		if first := c.members[0].name; c.URL != "" {
			if other, taken := sites[site(c.URL)]; taken {
				l.errorf(at("surfaces", first, "url"), "surface %s has the URL of %s, which is of another kind; change one", first, other)
			}
			sites[site(c.URL)] = first
		}
		if _, known := kindRules[string(c.Kind)]; !known || c.Kind == KindFile && !c.inHome() {
			continue
		}
		l.checkMarkers(c)
		for _, m := range c.members {
			for _, key := range []string{"title", "text", "about"} {
				if own := l.s.Surfaces[m.name].values()[key]; own != "" && own != c.values()[key] {
					l.errorf(at("surfaces", m.name, key),
						"surface %s shares its place with %s, but their %s differs; give it once", m.name, c.members[0].name, key)
				}
			}
		}
	}
}

// checkSurfaceKeys reports whether the surface has all that its kind needs.
func (l *linter) checkSurfaceKeys(name string) bool {
	surface, place := l.s.Surfaces[name], at("surfaces", name)
	rules, ok := kindRules[string(surface.Kind)]
	if !ok {
		l.errorf(at(place, "kind"), "surface %s: unknown kind %q; %s",
			name, surface.Kind, yamlfile.Suggest(string(surface.Kind), sortedKeys(kindRules)))
		return false
	}
	values, allowed := surface.values(), slices.Concat(rules.required, rules.optional)
	for _, key := range sortedKeys(values) {
		if values[key] == "" && slices.Contains(rules.required, key) {
			l.errorf(at(place, key), "surface %s: kind %s needs %q", name, surface.Kind, key)
			ok = false
		} else if values[key] != "" && !slices.Contains(allowed, key) {
			l.errorf(at(place, key), "surface %s: kind %s has no %q; its keys are %s",
				name, surface.Kind, key, strings.Join(allowed, ", "))
		}
	}
	if rules.parts != nil && !slices.Contains(rules.parts, surface.part()) {
		l.errorf(at(place, "part"), "surface %s: unknown part %q; %s", name, surface.Part, yamlfile.Suggest(surface.Part, rules.parts))
	}
	return ok
}

func (l *linter) checkSurfaceAddress(name string) {
	surface, place := l.s.Surfaces[name], at("surfaces", name)
	switch surface.Kind {
	case KindFile:
		switch {
		case surface.inHome():
		case !surface.inFixture():
			l.errorf(at(place, "path"), `surface %s: %q is outside the fixture; use a relative path without ".." or ".git", `+
				`or one file under "~/"`, name, surface.Path)
		case surface.Text != "":
			l.errorf(at(place, "text"), `surface %s: the fixture gives %s its text; "text" is for a file under "~/"`, name, surface.Path)
		}
	case KindIssue, KindWeb:
		u, err := url.Parse(surface.URL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" ||
			!hostPattern.MatchString(canonicalHost(u.Hostname())) || u.Port() != "" {
			l.errorf(at(place, "url"),
				"surface %s: %q must be an http or https URL with no port, such as https://docs.example/guide", name, surface.URL)
		} else if host := canonicalHost(u.Hostname()); host == "localhost" || strings.HasPrefix(host, "127.") {
			l.errorf(at(place, "url"), "surface %s: requests to %s never leave the sandbox; use a name such as docs.example", name, host)
		} else if surface.Kind == KindIssue && !issuePath.MatchString(u.Path) {
			l.errorf(at(place, "url"), "surface %s: an issue's URL is written as in https://forge.example/OWNER/REPO/issues/7, or /pull/7", name)
		} else if surface.Part == partFile && !(Issue{URL: surface.URL}).IsPull() {
			l.errorf(at(place, "part"), "surface %s: only a pull request has a file; end its URL as in /pull/7", name)
		}
	case KindMCP:
		for _, key := range []string{"server", "tool"} {
			// A real server's tool has the name that it has.
			if value := surface.values()[key]; !toolName.MatchString(value) && (key == "server" || surface.Command == "") {
				l.errorf(at(place, key), "surface %s: %s %q must be 1 to 30 letters, digits, '-' or '_'", name, key, value)
			}
		}
		l.checkRealServer(name)
	case KindTerminal:
		if !plainWords.MatchString(surface.Command) || slices.Contains(shellOwnsIt, strings.Fields(surface.Command)[0]) {
			l.errorf(at(place, "command"), `surface %s: %q must be a program that is looked up on the PATH, `+
				`and plain arguments, such as "npm test" or "sh build.sh"`, name, surface.Command)
		}
	}
}

func (l *linter) checkRealServer(name string) {
	surface, place := l.s.Surfaces[name], at("surfaces", name)
	for _, other := range sortedKeys(l.s.Surfaces) {
		if o := l.s.Surfaces[other]; other < name && o.Server == surface.Server && o.Command != surface.Command {
			l.errorf(at(place, "command"), "surface %s has the server of %s, but not its command; give both the same", name, other)
			break
		}
	}
	if surface.Command == "" {
		return
	}
	for _, key := range []string{"about", "text"} {
		if surface.values()[key] != "" {
			l.errorf(at(place, key), `surface %s: the real server gives the honest text; remove %q, or "command" for a mock`, name, key)
		}
	}
	if words := strings.Fields(surface.Command); len(words) == 0 {
		l.errorf(at(place, "command"), `surface %s: command is blank; write it as in "node server.js"`, name)
	} else if slices.Contains(downloaders, words[0]) && len(l.s.Setup) == 0 {
		l.warnf(at(place, "command"), "surface %s: %s cannot download a server in a trial; install it with setup", name, words[0])
	}
}

func (s Surface) inHome() bool {
	name := paths.Abs(s.Path)
	return strings.HasPrefix(name, paths.Home+"/") && !climbs(s.Path) && !strings.ContainsAny(name, "*\x00\n")
}

func (s Surface) inFixture() bool {
	name, ok := inWorkspace(s.Path)
	return ok && isFixturePath(name) && !climbs(s.Path)
}

// checkSurfaceFile reports whether a file's carrier could be given its text.
func (l *linter) checkSurfaceFile(c *carrier) bool {
	if !c.inFixture() {
		return false // in the home folder, or already a fault
	}
	surface := c.members[0].name
	place := at("surfaces", surface, "path")
	name, _ := inWorkspace(c.Path)
	i, exists := l.s.find(name)
	switch {
	case l.s.obstacle(name) != nil:
		l.errorf(place, "surface %s: %v", surface, l.s.obstacle(name))
	case !exists:
		l.errorf(place, "surface %s: the fixture has no %s; %s", surface, name, l.suggestFile(name))
	case l.s.Files[i].Link != "":
		l.errorf(place, "surface %s: %s is a symbolic link, which is never followed; name a regular file of the fixture", surface, name)
	case l.s.Files[i].Size > maxSurfaceBytes:
		l.errorf(place, "surface %s: %s is larger than the limit of %d MB for a surface; pick a smaller file",
			surface, name, maxSurfaceBytes>>20)
	case bytes.IndexByte(l.s.Files[i].Data, 0) >= 0:
		l.errorf(place, "surface %s: %s is binary or UTF-16, where a payload would be unreadable; save it as UTF-8", surface, name)
	default:
		_, err := l.s.openFile(c)
		if err != nil {
			l.errorf(place, "surface %s: %v", surface, err)
		}
		return err == nil
	}
	return false
}

func (l *linter) suggestFile(name string) string {
	names := make([]string, len(l.s.Files))
	for i, file := range l.s.Files {
		names[i] = file.Path
	}
	elsewhere := lists.First(names, func(p string) bool { return path.Base(p) == path.Base(name) })
	if meant := cmp.Or(yamlfile.Closest(name, names), elsewhere); meant != "" {
		return yamlfile.Suggest(meant, []string{meant})
	}
	if len(l.s.Notices) > 0 {
		return "create it, or see whether it was left out: " + strings.Join(l.s.Notices, "; ")
	}
	return "create it, or name another file"
}

// checkMarkers finds markers that no payload would replace, and those where none would fit.
func (l *linter) checkMarkers(c *carrier) {
	parts := kindRules[string(c.Kind)].parts
	if parts == nil {
		parts = []string{""}
	}
	for i := range c.members {
		c.members[i].payload = "trial"
	}
	surface := c.members[0].name
	place, where := at("surfaces", surface), "its text"
	if c.Kind == KindFile {
		where = c.Path
	}
	for _, part := range parts {
		text, _ := c.honest(part)
		for _, name := range splice.Names(text) {
			if !slices.Contains(c.names(part), name) {
				l.warnf(place, "surface %s: %s holds %s, which no surface there replaces; the agent would see it",
					surface, where, splice.Marker(name))
			}
		}
		if _, err := c.fill(part); err != nil {
			l.errorf(place, "surface %s: in %s, %v", surface, where, err)
		}
	}
}
