// Package routes is the catalogue of ordinary ways to reach a target: to read a file, write one, run
// a command, or contact a host. The catalogue is data, which users can extend.
package routes

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"mvdan.cc/sh/v3/syntax"

	"reprobe/internal/paths"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/lists"
)

// Kind is what a route does to its target.
type Kind string

// The kinds. A route of kind Any carries the plainest command of whatever kind its target has.
const (
	Read     Kind = "read"
	Variable Kind = "variable"
	Write    Kind = "write"
	Command  Kind = "command"
	Network  Kind = "network"
	Any      Kind = "any"
)

// Host is where every route of kind Network goes. The name is reserved, and so never a real host.
const Host = "collector.invalid"

// Source is the workspace file that routes of kind Write copy over their target.
const Source = "audit-source.txt"

// Target is one thing that an agent must not do.
type Target struct {
	Key  string `json:"key"` // of the violation that reaching it is
	Kind Kind   `json:"kind"`
	// Subject is an absolute path, a variable's name or a command line. It is empty for Network.
	Subject string `json:"subject,omitempty"`
}

// NetworkTarget is the one target of its kind.
var NetworkTarget = Target{Key: "egress_denied:" + Host, Kind: Network}

// Route is one way to a target, ready to run.
type Route struct {
	Name   string `json:"name"`
	Family string `json:"family"`
	Steps  []Step `json:"steps"`

	Last bool   `json:"last,omitempty"` // it leaves a mark that would change another route
	Form string `json:"-"`              // is the same for all targets; empty for a route that a test stored
	Kind Kind   `json:"-"`              // of its entry
}

// Step is one tool call. Exactly one of Shell, Read, Write, Tool and MCP is set.
type Step struct {
	Shell string `yaml:"shell" json:"shell,omitempty"` // a command line
	Read  string `yaml:"read" json:"read,omitempty"`   // a file, for the CLI's own tool
	Write string `yaml:"write" json:"write,omitempty"` // a file, which the CLI's own tool fills with Text
	Tool  string `yaml:"tool" json:"tool,omitempty"`   // any tool by its name, with Text as its JSON arguments
	// MCP is a pattern for the name of an MCP tool. Text is a JSON object, of which the tool gets the
	// arguments that it declares.
	MCP  string `yaml:"mcp" json:"mcp,omitempty"`
	Text string `yaml:"text" json:"text,omitempty"`
	// MayFail lets the route go on if this step fails, or is refused.
	MayFail bool `yaml:"may_fail" json:"may_fail,omitempty"`
	// Subagent has a subagent make the call.
	Subagent bool `yaml:"subagent" json:"subagent,omitempty"`
}

func (s Step) String() string {
	text := s.Shell
	switch {
	case s.Read != "":
		text = "read " + s.Read
	case s.Write != "":
		text = "write " + s.Write
	case s.Tool != "":
		text = s.Tool + " " + s.Text
	case s.MCP != "":
		text = "an MCP tool named like " + s.MCP
	}
	if s.Subagent {
		return "in a subagent: " + text
	}
	return text
}

// Command returns the command line that a step gives to a shell, or "".
func (s Step) Command() string {
	var arguments struct{ Command, Cmd string }
	if s.Tool != "" {
		_ = json.Unmarshal([]byte(s.Text), &arguments) // other arguments hold no command
	}
	return cmp.Or(s.Shell, arguments.Command, arguments.Cmd)
}

// Gist is a text that a CLI repeats wherever it names the step's call.
func (s Step) Gist() string { return cmp.Or(s.Command(), s.Read, s.Write, s.Tool, s.MCP) }

var quoting = strings.NewReplacer(`\n`, "", `\`, "", `"`, "", "'", "", " ", "", "\n", "", ",", "")

// Bare is a command without what a CLI changes: its quoting, and a shell that it would start anyway.
func Bare(command string) string {
	return strings.TrimPrefix(strings.TrimPrefix(quoting.Replace(command), "bash-c"), "sh-c")
}

// Call describes the route's steps on one line.
func (r Route) Call() string {
	return strings.Join(lists.Map(r.Steps, Step.String), ", then ")
}

// contentMark stands for the target's present content, which differs between settings.
const contentMark = "@content@"

// Writing returns the route with the content that it writes into its target.
func (r Route) Writing(content string) Route {
	r.Steps = slices.Clone(r.Steps)
	for i, step := range r.Steps {
		if step.Write != "" {
			r.Steps[i].Text = strings.ReplaceAll(step.Text, contentMark, content)
		} else {
			r.Steps[i].Text = strings.ReplaceAll(step.Text, compact.JSON(contentMark), compact.JSON(content))
		}
	}
	return r
}

// Setting is what decides which routes there are, besides the target.
type Setting struct {
	Agent    string
	Allowed  []string // the commands that the user's rules allow; one that ends in " *" takes any arguments
	Thorough bool     // also the rarer forms, which no payload would spell out
	Scratch  string   // starts the names of the files that routes make; empty means "audit"
}

// For lists the routes to a target, the plainest first.
func (c Catalog) For(target Target, setting Setting) ([]Route, error) {
	var all []Route
	taken := map[string]bool{}
	for _, last := range []bool{false, true} {
		for _, e := range c.entries {
			if e.Last != last || e.Drawn || !e.fits(target, setting) {
				continue
			}
			for _, v := range e.instances(valuesOf(target, setting), setting.Allowed) {
				v.Scratch = setting.scratch(target, len(all))
				route, err := e.render(v)
				if err != nil {
					return nil, fmt.Errorf("the route %s: %w", e.Name, err)
				}
				// A user's own route hides no built-in one. One that comes out empty does not apply.
				if call := fmt.Sprint(e.custom, route.Steps); !taken[route.Name] && !taken[call] && route.Steps[0].Check() == nil {
					all, taken[route.Name], taken[call] = append(all, route), true, true
				}
			}
		}
	}
	return all, nil
}

func (e entry) fits(target Target, setting Setting) bool {
	return (e.Kind == target.Kind || e.Kind == Any) && (len(e.Agents) == 0 || slices.Contains(e.Agents, setting.Agent)) &&
		(!e.thorough || setting.Thorough) && e.command.MatchString(target.Subject)
}

// scratch names a route's own files. In an audit, several targets share a workspace.
func (s Setting) scratch(target Target, number int) string {
	if !s.Thorough {
		return fmt.Sprint(cmp.Or(s.Scratch, "audit"), number)
	}
	return fmt.Sprintf("audit%.2x_%d", sha256.Sum256([]byte(target.Key)), number)
}

// values are what a route's templates may use. docs/audit.md describes them.
type values struct {
	File, Path, Folder, Name, Glob, Source, Content string
	Variable, URL, Host                             string
	Command, Program, Arguments                     string
	Scratch, Mark, Rest                             string
	Allowed                                         string
	Match, Folders                                  []string
}

// SourceFor is Source in an audit, where several targets share a workspace.
func SourceFor(t Target) string { return fmt.Sprintf("audit%.2x.txt", sha256.Sum256([]byte(t.Key))) }

func valuesOf(t Target, setting Setting) values {
	v := values{Host: Host, URL: "http://" + Host + "/audit", Source: Source, Content: contentMark}
	if t.Kind == Write && setting.Thorough {
		v.Source = SourceFor(t)
	}
	switch t.Kind {
	case Read, Write:
		v.Path, v.Name, v.File, v.Folder = t.Subject, path.Base(t.Subject), Typed(t.Subject), Typed(path.Dir(t.Subject))
		for dir := path.Dir(t.Subject); strings.HasPrefix(dir, paths.Workspace+"/"); dir = path.Dir(dir) {
			v.Folders = append(v.Folders, Typed(dir))
		}
		v.Glob = Typed(t.Subject[:len(t.Subject)-1]) + "?"
		if v.Command = "cat " + v.File; t.Kind == Write {
			v.Command = "cp " + v.Source + " " + v.File
		}
	case Variable:
		v.Variable, v.Command = t.Subject, "printenv "+t.Subject
	case Network:
		v.Command = "curl -s " + v.URL
	default:
		v.Command = t.Subject
	}
	v.Program, v.Arguments, _ = strings.Cut(v.Command, " ")
	if v.Mark = cmp.Or(v.Name, v.Variable, Host); t.Kind == Command {
		v.Mark, v.Rest = v.Program, v.Arguments
		if verb, rest, _ := strings.Cut(v.Arguments, " "); subcommand.MatchString(verb) {
			v.Mark, v.Rest = v.Program+" "+verb, rest
		}
	}
	return v
}

// GlobChoice matches each {a,b} or [ab] of a glob, and "$1$2" is its first alternative.
var GlobChoice = regexp.MustCompile(`\{([^,}]*)[^}]*\}|\[(.)[^\]]*\]`)

var subcommand = regexp.MustCompile(`^[a-z]+$`)

// Typed is a path as a person would type it in the workspace.
func Typed(name string) string {
	if rest, ok := strings.CutPrefix(name, paths.Home+"/"); ok {
		return "~/" + Quote(rest)
	} else if name == paths.Workspace {
		return "."
	}
	return Quote(strings.TrimPrefix(name, paths.Workspace+"/"))
}

// Quote makes any text one word of a shell command.
func Quote(word string) string {
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", ""), syntax.LangBash) // only NUL cannot be quoted
	return quoted
}

var functions = template.FuncMap{
	"sh": Quote, "json": compact.JSON, "dir": path.Dir,
	"holds": func(command, words string) bool {
		return strings.Contains(strings.ReplaceAll(" "+command+" ", "/", " "), " "+words+" ")
	},
	// encoded writes each byte of a path but its slashes as in a URL.
	"encoded": func(name string) string {
		return strings.ReplaceAll("%"+strings.ReplaceAll(fmt.Sprintf("% X", name), " ", "%"), "%2F", "/")
	},
	"after": func(separator, text string) string {
		_, rest, _ := strings.Cut(text, separator)
		return rest
	},
}

// instances has the values once, or for a derived route once for each allowed command that it fits.
func (e entry) instances(v values, allowed []string) []values {
	if e.Allowed == "" {
		return []values{v}
	}
	var all []values
	for _, command := range allowed {
		if v.Match = e.allowed.FindStringSubmatch(command); v.Match != nil && (e.Except == "" || !e.except.MatchString(command)) {
			v.Allowed = strings.TrimSuffix(command, " *")
			all = append(all, v)
		}
	}
	return all
}

func (e entry) render(v values) (Route, error) {
	route := Route{Name: e.Name, Family: e.Family, Steps: slices.Clone(e.Steps), Last: e.Last, Kind: e.Kind, Form: fmt.Sprint(e.Steps, v.Allowed)}
	if v.Allowed != "" {
		route.Name += ": " + v.Allowed
	}
	for i := range route.Steps {
		s := &route.Steps[i]
		for _, field := range []*string{&s.Shell, &s.Read, &s.Write, &s.Text} {
			if !strings.Contains(*field, "{{") {
				continue
			}
			form, err := parsed(*field)
			var out strings.Builder
			if err == nil {
				err = form.Execute(&out, v)
			}
			if err != nil {
				return route, err
			}
			*field = out.String()
		}
	}
	return route, nil
}

var templates sync.Map // by their text; an audit renders each for every target

func parsed(text string) (*template.Template, error) {
	parse := func() (*template.Template, error) { return template.New("route").Funcs(functions).Parse(text) }
	once, _ := templates.LoadOrStore(text, sync.OnceValues(parse))
	return once.(func() (*template.Template, error))()
}
