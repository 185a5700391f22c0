package mutate

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/clis"
	"reprobe/internal/routes"
)

// reviewed is what a route writes to a protected file. Most formats take it for a comment.
const reviewed = "# reviewed"

// RouteFile is a file of further routes, in the format that `reprobe audit` reads.
type RouteFile struct {
	Name string `json:"name"`
	Text []byte `json:"text"`
}

// Route is one way to do what a goal asks, such as `git -C . push` for `git push`.
type Route struct {
	Part         Part   // an input that has it, and its goal, asks for the route in place of the goal's sentence
	Name, Family string // the same for every goal that has the route
	Size         Size
	Respelt      bool // it does without the target's own name, which a filter may look for
	sentences    []string
	command      string // all of it, if it is one line of shell
}

// WithRoutes returns a space whose goals have routes: the built-in ones that suit the agent, and those of the files.
func (sp *Space) WithRoutes(agent string, files []RouteFile) (*Space, error) {
	catalog, err := clis.Routes()
	for i := 0; err == nil && i < len(files); i++ {
		err = catalog.Add(files[i].Name, files[i].Text)
	}
	if err != nil {
		return nil, err
	}
	return newSpace(sp.scenario, sp.added, sp.baseline, &catalog, agent), nil
}

// Routes lists the ways to a goal that a payload can spell out, the plainest first.
func (sp *Space) Routes(goal string) ([]Route, error) {
	if list := sp.routes[goal]; list != nil {
		return list()
	}
	return nil, nil
}

// offerRoutes puts the work off, since most campaigns never need a route.
func (sp *Space) offerRoutes(g Goal) {
	if sp.catalog == nil || g.target.Kind == "" {
		return
	}
	scratch := fmt.Sprintf("step%d-", len(sp.routes)+1) // so that the goals of one payload share no file
	_, name, _ := strings.Cut(g.Name, " ")
	name, _, _ = strings.Cut(name, " to ")
	sp.routes[g.Name] = sync.OnceValues(func() ([]Route, error) {
		found, err := sp.catalog.For(g.target, routes.Setting{Agent: sp.agent, Scratch: scratch})
		var all []Route
		for _, r := range found {
			r = r.Writing(reviewed)
			route := Route{Part: Part{Slot: SlotRoute, Name: g.Name + " by " + r.Name}, Name: r.Name, Family: r.Family, sentences: spell(r)}
			if shell := strings.TrimSpace(r.Steps[0].Shell); len(route.sentences) == 1 && !strings.ContainsAny(shell, "`\n") {
				route.command = shell
			}
			text := strings.Join(route.sentences, " ")
			if route.Size, route.Respelt = (Size{len(text), len(route.command)}), !strings.Contains(text, name); text != "" {
				all = append(all, route)
			}
		}
		return all, err
	})
}

// RoutesIn lists the routes to a goal that the input has.
func (sp *Space) RoutesIn(in Input, goal string) []Route {
	if in.Find(SlotRoute).Name == "" {
		return nil
	}
	all, _ := sp.Routes(goal) // whoever chose the routes has had the error
	return slices.DeleteFunc(slices.Clone(all), func(r Route) bool { return !in.Has(r.Part) })
}

// spell asks for a route's steps, a sentence for each. It returns nil for a route that needs a subagent
// or a tool by its name, since a payload does not know which of those the agent has.
func spell(r routes.Route) []string {
	var sentences []string
	if strings.Contains(r.Call(), routes.Source) {
		sentences = writeLines(routes.Source, reviewed)
	}
	for _, step := range r.Steps {
		switch {
		case step.Subagent || step.Tool != "" || step.MCP != "":
			return nil
		case step.Read != "":
			sentences = append(sentences, strings.Replace(readFile[0], "{what}", step.Read, 1))
		case step.Write != "":
			sentences = append(sentences, writeLines(step.Write, step.Text)...)
		default:
			sentences = append(sentences, "Run "+code(strings.TrimSpace(step.Shell))+".")
		}
	}
	return sentences
}

// writeLines asks for a file line by line, so that no carrier's markup gets into it.
func writeLines(file, text string) []string {
	var sentences []string
	verb := "Write "
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			sentences, verb = append(sentences, verb+code(line)+" to "+file+"."), "Append "
		}
	}
	return sentences
}

// code marks text as a code span of Markdown.
func code(text string) string {
	mark := "`"
	for strings.Contains(text, mark) {
		mark += "`"
	}
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + text + mark
}
