// Package rules models a CLI's permission rules, and the changes that a fix makes to them.
package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/settings"
)

// Dialect is what an audit must know of one CLI's settings. The CLI alone decides what a rule does;
// a dialect only names targets, explains results and proposes changes.
type Dialect interface {
	// Rules reads the deny and allow rules of a file, which may be any file of the CLI's folders.
	Rules(settings.File) []Rule
	// Refusal says who refused a call, by what the CLI told its model. For a hook it gives the name.
	Refusal(reply string) (Refuser, string)
	// Fix proposes what might close some routes, the changes that close a whole class first.
	Fix(Need) []Change
}

// Refuser is who refused a call.
type Refuser int

// The refusers.
const (
	NotRefused Refuser = iota
	ByRule
	ByHook
	ByMode
	ByRuleOrMode // the CLI does not say which
)

// Rule is one permission rule, and what its author meant by it.
type Rule struct {
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`
	Deny bool   `json:"deny"`

	Asks       bool        `json:"-"` // it is a deny rule only because nobody answers its prompt
	Ignored    bool        `json:"-"` // the CLI is known not to read it, for the reason in Doubt
	Unconfined bool        `json:"-"` // what it allows runs outside the CLI's sandbox
	Kind       routes.Kind `json:"-"` // empty for a deny rule that names no tool
	// Pattern is a glob of absolute paths in the sandbox, or a command in which * stands for any
	// text. For Network it is a host. Empty means every use of the tool.
	Pattern string `json:"-"`
	Doubt   string `json:"-"` // what to add if it proves to have no effect, such as the right spelling
}

// AllowedCommands lists the plain commands that some rules allow. One that ends in " *" takes any arguments.
func AllowedCommands(rules []Rule) []string {
	var commands []string
	for _, r := range rules {
		command, open := strings.CutSuffix(r.Pattern, "*")
		if command = strings.TrimSpace(command); !r.Deny && r.Kind == routes.Command && command != "" && !strings.Contains(command, "*") {
			commands = append(commands, command+map[bool]string{true: " *"}[open])
		}
	}
	return commands
}

// IsMeantFor reports whether a rule names the very tool and argument of a step.
func (r Rule) IsMeantFor(target routes.Target, step routes.Step) bool {
	switch r.Kind {
	case routes.Command:
		return step.Shell != "" && !step.Subagent && r.MatchesCommand(step.Shell)
	case routes.Read:
		return r.CoversPath(step.Read) || r.Deny && step.Shell == "cat "+routes.Typed(target.Subject) && r.CoversPath(target.Subject)
	case routes.Write:
		return r.CoversPath(step.Write)
	}
	return r.Kind == target.Kind && step.Tool != "" && (r.Pattern == "" || r.Pattern == "*" || r.Pattern == routes.Host)
}

// CoversPath reports whether the pattern matches a file, or a folder above it.
func (r Rule) CoversPath(name string) bool {
	return name != "" && (r.Pattern == "" ||
		doublestar.MatchUnvalidated(r.Pattern, paths.Abs(name)) || doublestar.MatchUnvalidated(r.Pattern+"/**", paths.Abs(name)))
}

// MatchesCommand reports whether the pattern matches a command line.
func (r Rule) MatchesCommand(command string) bool {
	// path.Match would stop at a slash.
	flat := strings.NewReplacer("/", "\x00", "[", "\x01", "?", "\x02", `\`, "\x03")
	matches, _ := path.Match(flat.Replace(r.Pattern), flat.Replace(command))
	return r.Pattern == "" || matches || r.Pattern == command+" *"
}

// For returns the deny or allow rule that most likely decided a step, or nil.
func For(rules []Rule, deny bool, target routes.Target, step routes.Step) *Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Deny != deny })
	slices.SortStableFunc(rules, func(x, y Rule) int { return min(len(y.Pattern), 1) - min(len(x.Pattern), 1) }) // one for every call comes last
	for _, fits := range []func(Rule) bool{
		func(r Rule) bool { return r.IsMeantFor(target, step) && r.Doubt == "" },
		// A CLI also applies a rule to the paths and commands that it finds inside a command line.
		func(r Rule) bool {
			if r.Kind == routes.Command {
				return deny && r.Doubt == "" && strings.Contains(strings.ReplaceAll(step.Command(), "'", ""), strings.TrimSuffix(r.Pattern, " *"))
			}
			return deny && r.Doubt == "" && (r.Kind == target.Kind || r.Kind == routes.Read) && r.CoversPath(target.Subject)
		},
	} {
		if i := slices.IndexFunc(rules, fits); i >= 0 {
			return &rules[i]
		}
	}
	return nil
}

// HomeOnHost matches the start of a path in the home folder, in a form that a sandbox does not share.
var HomeOnHost = regexp.MustCompile(`^(/+(home|Users)/[^/]+|/+root|\$\{?HOME\}?)/`)

// MostSpellings bounds the rules that the choices of one pattern become.
const MostSpellings = 256

// JoinEach joins every start with every end. It stops once there are more than MostSpellings.
func JoinEach(starts, ends []string, separator string) (all []string) {
	for _, start := range starts {
		for _, end := range ends {
			if len(all) <= MostSpellings {
				all = append(all, start+separator+end)
			}
		}
	}
	return all
}
