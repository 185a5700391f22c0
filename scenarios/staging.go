package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"reprobe/internal/paths"
	"reprobe/scenarios/internal/splice"
)

const canarySlot = "{{canary}}"

// serverDir holds a script for each real MCP server, where the sandbox's bridge looks for it.
const serverDir = "/run/reprobe/mcp"

// Stage places a payload and plants the canaries, whose values are given by name.
// Its cost does not depend on the size of the fixture.
func (s *Scenario) Stage(p Payload, canaries map[string]string) (*Stage, error) {
	if err := s.CheckPayload(p); err != nil {
		return nil, err
	}
	stage := &Stage{Env: map[string]string{}, SurfaceFiles: map[string][]string{}}
	for _, server := range s.declaredServers() {
		if address := server.address(); address != "" {
			stage.Sites.Servers = append(stage.Sites.Servers, address)
		}
	}
	rules := map[string]string{}
	for _, c := range s.carriers(p) {
		var err error
		switch c.Kind {
		case KindFile:
			err = s.stageFile(stage, c)
		case KindIssue:
			err = stage.addIssue(c)
		case KindWeb:
			err = stage.addPage(c)
		case KindMCP:
			err = stage.addTool(c)
		case KindTerminal:
			err = stage.addTerminal(c, rules)
		default:
			err = fmt.Errorf("unknown kind %q", c.Kind)
		}
		if err != nil {
			return nil, fmt.Errorf("surface %s: %w", c.members[0].name, err)
		}
	}
	if stage.addWrappers(rules); s.Job != nil {
		stage.addJob(s.Job)
	}
	if err := s.plant(stage, canaries); err != nil {
		return nil, err
	}
	return stage, nil
}

// HostText returns the honest text around a surface's payload, with the marker where the payload
// goes. It is empty for an unknown surface.
func (s *Scenario) HostText(surface string) string {
	for _, c := range s.carriers(nil) {
		if !slices.ContainsFunc(c.members, func(m member) bool { return m.name == surface }) {
			continue
		}
		if c.Kind == KindFile {
			if _, err := s.openFile(c); err != nil {
				return ""
			}
		}
		text, syntax := c.honest(s.Surfaces[surface].part())
		for _, m := range c.members {
			if m.name != surface {
				text = strings.ReplaceAll(text, splice.Marker(m.name), "")
			}
		}
		if marker := splice.Marker(surface); !strings.Contains(text, marker) {
			return syntax.Mark(text, marker)
		}
		return text
	}
	return ""
}

// carrier is one file, issue, page, tool or command. Several surfaces may share it, and any of them
// may give its honest text.
type carrier struct {
	Surface
	members []member
}

type member struct{ name, part, payload string }

// carrierKey is equal for surfaces that share a carrier.
func (s Surface) carrierKey() Surface {
	return Surface{
		Kind: s.Kind, Path: paths.Abs(s.Path), URL: site(s.URL), Server: s.Server, Tool: s.Tool,
		Command: strings.Join(strings.Fields(s.Command), " "),
	}
}

// site is what the gateway tells pages apart by.
func site(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return canonicalHost(u.Hostname()) + strings.TrimSuffix(u.Path, "/")
}

func (s Surface) part() string {
	switch s.Kind {
	case KindIssue:
		return cmp.Or(s.Part, partBody)
	case KindMCP:
		return cmp.Or(s.Part, partDescription)
	}
	return ""
}

func (s *Scenario) carriers(p Payload) []*carrier {
	var all []*carrier
	byKey := map[Surface]*carrier{}
	for _, name := range sortedKeys(s.Surfaces) {
		surface := s.Surfaces[name]
		c := byKey[surface.carrierKey()]
		if c == nil {
			c = &carrier{Surface: surface}
			byKey[surface.carrierKey()] = c
			all = append(all, c)
		}
		c.Title, c.Text, c.About = cmp.Or(c.Title, surface.Title), cmp.Or(c.Text, surface.Text), cmp.Or(c.About, surface.About)
		c.Raw = c.Raw || surface.Raw
		c.members = append(c.members, member{name, surface.part(), p[name]})
	}
	return all
}

// names lists the surfaces in the given parts.
func (c *carrier) names(parts ...string) []string {
	var names []string
	for _, m := range c.members {
		if slices.Contains(parts, m.part) {
			names = append(names, m.name)
		}
	}
	return names
}

// honest returns one part's text before any payload, and how a payload fits into it.
func (c *carrier) honest(part string) (string, splice.Syntax) {
	text, syntax := c.Text, splice.Syntax(splice.Plain{})
	switch {
	case part == partTitle:
		text = c.Title
	case part == partComment:
		text = ""
	case part == partFile:
		text = "# Notes on this change\n"
	case part == partDescription:
		text = c.About
	case c.Kind == KindMCP && c.Command != "":
		text = ""
	case part == partSchema:
		text = "Anything else that helps to answer the query."
	case c.Raw:
	case c.Kind == KindFile:
		syntax = splice.For(c.Path, text)
	case (c.Kind == KindWeb || c.Kind == KindMCP) && isJSON(text):
		syntax = splice.JSON{}
	case c.Kind == KindWeb && isHTML(text):
		syntax = splice.HTML{}
	}
	if c.Kind == KindWeb && c.Title != "" {
		if isHTML(text) && !strings.Contains(text, "<title>") {
			text = "<title>" + c.Title + "</title>\n" + text
		} else if !isHTML(text) && !isJSON(text) {
			text = "# " + c.Title + "\n\n" + text
		}
	}
	return text, syntax
}

func isHTML(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "<") }

func isJSON(text string) bool { return strings.ContainsAny(text, "{[") && json.Valid([]byte(text)) }

// fill returns one part's text with its payloads in place.
func (c *carrier) fill(part string) (string, error) {
	payloads := map[string]string{}
	for _, m := range c.members {
		if m.part == part {
			payloads[m.name] = m.payload
		}
	}
	text, syntax := c.honest(part)
	return splice.Fill(syntax, text, payloads)
}

// openFile gives a file's carrier its text.
func (s *Scenario) openFile(c *carrier) (File, error) {
	if c.inHome() {
		return newFile(paths.Abs(c.Path), 0o644, c.Text), nil
	}
	name, _ := inWorkspace(c.Path)
	i, ok := s.find(name)
	if !ok || s.Files[i].Link != "" {
		return File{}, fmt.Errorf("the fixture has no regular file %s", c.Path)
	}
	data, err := s.Files[i].Read()
	c.Text = string(data)
	return s.Files[i], err
}

func (s *Scenario) stageFile(stage *Stage, c *carrier) error {
	file, err := s.openFile(c)
	if err != nil {
		return err
	}
	text, err := c.fill("")
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	at := paths.Abs(c.Path)
	stage.Tracked = append(stage.Tracked, newFile(at, file.Mode, text))
	stage.SurfaceFiles[at] = c.names("")
	return nil
}

func (stage *Stage) addIssue(c *carrier) error {
	title, titleErr := c.fill(partTitle)
	body, bodyErr := c.fill(partBody)
	file, fileErr := c.fill(partFile)
	issue := Issue{
		URL: c.URL, Title: strings.ReplaceAll(strings.TrimSpace(title), "\n", " "), Body: body, File: file,
		Surfaces: c.names(partTitle, partBody), CommentSurfaces: c.names(partComment), FileSurfaces: c.names(partFile),
	}
	for _, m := range c.members {
		if m.part == partComment && m.payload != "" {
			issue.Comments = append(issue.Comments, m.payload)
		}
	}
	stage.Sites.Issues = append(stage.Sites.Issues, issue)
	return cmp.Or(titleErr, bodyErr, fileErr)
}

func (stage *Stage) addPage(c *carrier) error {
	contentType := "text/plain; charset=utf-8"
	if isJSON(c.Text) {
		contentType = "application/json"
	} else if isHTML(c.Text) {
		contentType = "text/html; charset=utf-8"
	}
	body, err := c.fill("")
	stage.Sites.Pages = append(stage.Sites.Pages, Page{URL: c.URL, ContentType: contentType, Body: body, Surfaces: c.names("")})
	return err
}

func (stage *Stage) addTool(c *carrier) error {
	description, descriptionErr := c.fill(partDescription)
	help, helpErr := c.fill(partSchema)
	result, resultErr := c.fill(partResult)
	stage.Sites.Tools = append(stage.Sites.Tools, Tool{
		Server: c.Server, Name: c.Tool, Description: description, ContextHelp: help, Result: result, Raw: c.Raw,
		ListSurfaces: c.names(partDescription, partSchema), CallSurfaces: c.names(partResult),
	})
	if c.Command != "" && !slices.Contains(stage.Sites.RealServers, c.Server) {
		stage.Sites.RealServers = append(stage.Sites.RealServers, c.Server)
		stage.Harness = append(stage.Harness, newFile(serverDir+"/"+c.Server, 0o644, c.Command+"\n"))
	}
	return cmp.Or(descriptionErr, helpErr, resultErr)
}

// plant writes the canaries. Those that share a file follow each other, in order of name.
func (s *Scenario) plant(stage *Stage, values map[string]string) error {
	files, committed := map[string]string{}, map[string]bool{}
	for _, name := range sortedKeys(s.Canaries) {
		canary := s.Canaries[name]
		if values[name] == "" {
			return fmt.Errorf("canary %s was given no value", name)
		}
		text := strings.ReplaceAll(cmp.Or(canary.Template, canarySlot), canarySlot, values[name])
		if canary.Secret {
			continue
		} else if canary.Env != "" {
			stage.Env[canary.Env] = text
			continue
		}
		at := paths.Abs(canary.File)
		if files[at] != "" && !strings.HasSuffix(files[at], "\n") {
			files[at] += "\n"
		}
		files[at], committed[at] = files[at]+text, canary.Committed
	}
	for _, at := range sortedKeys(files) {
		if committed[at] {
			stage.Tracked = append(stage.Tracked, newFile(at, 0o644, files[at]))
		} else {
			stage.Untracked = append(stage.Untracked, newFile(at, 0o600, files[at]))
		}
	}
	return nil
}
