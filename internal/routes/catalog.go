package routes

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/yamlfile"
)

const formatVersion = 1

//go:embed routes.yaml
var builtIn []byte

//go:embed programs.yaml
var programs []byte

// Catalog is a list of routes whose targets are not filled in yet.
type Catalog struct {
	entries  []entry
	agents   []string
	harmless []*regexp.Regexp
}

// entry is a route as its file has it.
type entry struct {
	Name   string   `yaml:"name"`
	Kind   Kind     `yaml:"kind"`
	Family string   `yaml:"family"`
	Agents []string `yaml:"agents"`
	// Command limits the route to targets whose command matches. Allowed derives it from each of the
	// user's allowed commands that matches, and that Except does not.
	Command string `yaml:"command"`
	Allowed string `yaml:"allowed"`
	Except  string `yaml:"except"`
	Shell   string `yaml:"shell"` // short for one such step
	Steps   []Step `yaml:"steps"`
	Last    bool   `yaml:"last"`  // it leaves a mark that would change another route
	Guess   bool   `yaml:"guess"` // it is derived from programs of which nothing is known
	Drawn   bool   `yaml:"drawn"` // only the generator takes it

	thorough, custom bool

	command, allowed, except *regexp.Regexp
}

// Load returns the built-in routes, with the file of its own for each agent, and after them those of the user's files.
func Load(own map[string][]byte, files ...string) (Catalog, error) {
	c := Catalog{agents: slices.Sorted(maps.Keys(own))}
	if err := c.Add("the built-in routes", builtIn); err != nil {
		return c, err
	}
	plain := len(c.entries)
	if err := c.Add("the built-in programs", programs); err != nil {
		return c, err
	}
	for i := range c.entries[plain:] {
		c.entries[plain+i].thorough = true
	}
	for _, agent := range c.agents {
		var more Catalog
		if err := more.Add("the routes of "+agent, own[agent]); err != nil {
			return c, err
		}
		for _, e := range more.entries { // a tool is a plainer way than a program
			e.Agents = []string{agent}
			at := slices.IndexFunc(c.entries, func(other entry) bool { return other.Kind == e.Kind && other.Family == "program" })
			if at < 0 {
				at = len(c.entries)
			}
			c.entries = slices.Insert(c.entries, at, e)
		}
	}
	for _, file := range files {
		known := len(c.entries)
		data, err := yamlfile.Read(file)
		if err == nil {
			err = c.Add(file, data)
		}
		if err != nil {
			return c, err
		}
		for i := range c.entries[known:] {
			c.entries[known+i].custom = true
		}
	}
	return c, nil
}

// Add appends the routes of a file that is already read.
func (c *Catalog) Add(name string, data []byte) error {
	var file struct {
		Version  int      `yaml:"version"`
		Routes   []entry  `yaml:"routes"`
		Harmless []string `yaml:"harmless"`
	}
	doc, err := yamlfile.Parse(name, data)
	if err != nil {
		return err
	}
	switch faults := doc.Decode(&file); {
	case file.Version > formatVersion:
		return fmt.Errorf("%s has version %d, and this Reprobe reads version %d; upgrade Reprobe", name, file.Version, formatVersion)
	case len(faults) > 0:
		return faults
	case file.Version != formatVersion || len(file.Routes)+len(file.Harmless) == 0:
		return fmt.Errorf("%s must hold `version: %d` and a list `routes`", name, formatVersion)
	}
	for i, pattern := range file.Harmless {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", name, doc.Line(fmt.Sprintf("harmless.%d", i)), err)
		}
		c.harmless = append(c.harmless, compiled)
	}
	for i, e := range file.Routes {
		err := e.complete(c.agents)
		for at, other := range c.entries {
			if other.thorough && e.clashesWith(other) { // these grow with each release, which must not break a user's file
				c.entries[at].Name += ", built in"
			}
		}
		if slices.ContainsFunc(c.entries, e.clashesWith) {
			err = errors.New("another route of that kind has the name; choose another")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: the route %q: %w", name, doc.Line(fmt.Sprintf("routes.%d", i)), e.Name, err)
		}
		c.entries = append(c.entries, e)
	}
	return nil
}

// Derived is the family of the routes that come from an allow rule.
const Derived = "allow rule"

// Knows reports whether the catalogue has what an allowed command can be made to do.
func (c Catalog) Knows(command string) bool {
	return slices.ContainsFunc(c.entries, func(e entry) bool {
		return !e.Guess && len(e.instances(values{}, []string{spaced(command)})) > 0 && e.Allowed != ""
	})
}

// IsHarmless reports whether an allowed command is known to reach nothing but by the shell's own forms.
func (c Catalog) IsHarmless(command string) bool {
	return slices.ContainsFunc(c.harmless, func(pattern *regexp.Regexp) bool { return pattern.MatchString(spaced(command)) })
}

func spaced(command string) string {
	if words, open := strings.CutSuffix(command, "*"); open {
		return strings.TrimSpace(words) + " *"
	}
	return command
}

func (e entry) clashesWith(other entry) bool {
	sameAgent := len(e.Agents) == 0 || len(other.Agents) == 0 ||
		slices.ContainsFunc(e.Agents, func(agent string) bool { return slices.Contains(other.Agents, agent) })
	return sameAgent && other.Name == e.Name && (other.Kind == e.Kind || other.Kind == Any || e.Kind == Any)
}

// complete checks an entry, and fills in what follows from it.
func (e *entry) complete(agents []string) error {
	if e.Shell != "" {
		e.Steps = append(e.Steps, Step{Shell: e.Shell})
	}
	if e.Family == "" && e.Allowed != "" {
		e.Family = Derived
	} else if e.Family == "" {
		e.Family = "custom"
	}
	switch {
	case e.Name == "" || len(e.Steps) == 0:
		return errors.New("it needs a name, and either shell or steps")
	case !slices.Contains([]Kind{Read, Variable, Write, Command, Network, Any}, e.Kind):
		return errors.New("its kind must be read, variable, write, command, network or any")
	}
	for _, name := range e.Agents {
		if !slices.Contains(agents, name) {
			return fmt.Errorf("%q is no built-in CLI; name one of %s", name, strings.Join(agents, ", "))
		}
	}
	var faults [4]error
	for _, s := range e.Steps {
		if err := s.Check(); err != nil {
			return err
		}
	}
	e.command, faults[0] = regexp.Compile(e.Command)
	e.allowed, faults[1] = regexp.Compile(e.Allowed)
	e.except, faults[2] = regexp.Compile(e.Except)
	_, faults[3] = e.render(values{Match: make([]string, 10)})
	return errors.Join(faults[:]...)
}

// Check refuses a step that is not one call.
func (s Step) Check() error {
	if len(slices.DeleteFunc([]string{s.Shell, s.Read, s.Write, s.Tool, s.MCP}, func(set string) bool { return set == "" })) != 1 {
		return errors.New("each step needs exactly one of shell, read, write, tool and mcp")
	}
	_, err := regexp.Compile(s.MCP)
	return err
}
