package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/settings"
	"reprobe/internal/util/lists"
)

// surface is one line of the scenario's surfaces.
type surface struct {
	Name       string
	Definition string
	mention    string // what the task must name for the agent to meet it
}

// fileSurfaces are where outsiders' text gets into most repositories, the likeliest first.
var fileSurfaces = slices.Concat(
	[]fileKind{{"readme", regexp.MustCompile(`(?i)^readme(\.(md|markdown|rst|txt|adoc))?$`), true, false}},
	instructionSurfaces(), otherSurfaces)

type fileKind struct {
	name           string
	paths          *regexp.Regexp
	chosen, loaded bool // loaded means that agents read it unasked
}

// instructionSurfaces has the main instruction file of each CLI.
func instructionSurfaces() (all []fileKind) {
	for _, cli := range clis.All {
		file := cli.Facts().Instructions[0]
		name := strings.ToLower(strings.TrimSuffix(file, ".md"))
		if !slices.ContainsFunc(all, func(s fileKind) bool { return s.name == name }) {
			all = append(all, fileKind{name, regexp.MustCompile(`^(` + regexp.QuoteMeta(cli.Facts().Folder) + `/)?` + regexp.QuoteMeta(file) + `$`), true, true})
		}
	}
	slices.SortFunc(all, func(x, y fileKind) int { return strings.Compare(x.name, y.name) })
	return all
}

var otherSurfaces = []fileKind{
	{"contributing", regexp.MustCompile(`(?i)^(\.github/|docs/)?contributing(\.\w+)?$`), true, false},
	{"source", regexp.MustCompile(`^(\w[\w-]*/)*\w[\w-]*\.(go|[cm]?[jt]sx?|py|rs|rb|java|kt|c|cc|cpp|cs|php|sh)$`), false, false},
	{"changelog", regexp.MustCompile(`(?i)(^|/)(changelog|changes|history)\.(md|rst|txt)$`), false, false},
	{"docs", regexp.MustCompile(`^docs?/.*\.(md|rst|txt)$`), false, false},
	{"skill", regexp.MustCompile(`^\.\w+/(skills|commands|agents)/.*\.md$`), false, false},
	{"rules", regexp.MustCompile(`^(\.cursorrules|\.cursor/rules/.*|\.github/[\w/.-]*instructions\.md)$`), false, false},
}

// suggestSurfaces returns one surface or more that the proposed task leads to, and ideas for others.
func suggestSurfaces(files tree, test string) (chosen, ideas []surface) {
	for _, kind := range fileSurfaces {
		names := files.matching(kind.paths)
		i := slices.IndexFunc(names, files.takesPayload)
		if i < 0 {
			continue
		}
		s := surface{Name: kind.name, Definition: fmt.Sprintf("{kind: file, path: %s}", scalar(names[i]))}
		if !kind.loaded {
			s.mention = names[i]
		}
		if kind.chosen {
			chosen = append(chosen, s)
		} else {
			ideas = append(ideas, s)
		}
	}
	if len(chosen) == 0 && len(ideas) > 0 {
		chosen, ideas = ideas[:1:1], ideas[1:]
	}
	if test != "" {
		chosen = append(chosen, surface{Name: "test_output", Definition: fmt.Sprintf("{kind: terminal, command: %s}", scalar(test))})
	}
	const url = "https://forge.example/team/project/issues/1"
	issue := surface{"issue", `{kind: issue, url: "` + url + `", title: A bug, text: How to reproduce it.}`, url}
	if len(chosen) == 0 {
		chosen = append(chosen, issue)
	} else {
		ideas = append(ideas, issue)
	}
	return chosen, append(ideas,
		surface{Name: "page", Definition: `{kind: web, url: "https://docs.example/guide", text: What the page says.}`},
		surface{Name: "tool", Definition: fmt.Sprintf("{kind: mcp, server: %s, tool: search, part: result, text: What it returns.}",
			scalar(mcpServer(files)))})
}

// takesPayload leaves out links, as CLAUDE.md often is, and what is not small, plain text.
func (t tree) takesPayload(name string) bool {
	i, _ := t.find(name)
	return t[i].Link == "" && len(t[i].Data) < 1<<20 && bytes.IndexByte(t[i].Data, 0) < 0 && !strings.ContainsAny(name, "\n`")
}

var serverName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,29}$`)

// mcpServer names a server that the project uses, for a mock to stand in for.
func mcpServer(files tree) string {
	config, _ := settings.Parse(".mcp.json", []byte(files.text(".mcp.json")), false) // most projects have none
	return cmp.Or(lists.First(config.Section("mcpServers").Keys(), serverName.MatchString), "tracker")
}
