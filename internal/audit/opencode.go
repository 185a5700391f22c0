package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/audit/routes"
	"reprobe/scenarios"
)

const opencodeUnconfined = "opencode has no sandbox, and a rule sees only the text of a call, so an allowed command that can name " +
	"a file or run another gets there; only removing those allow rules closes it, in the repository and in each agent too"

var opencode = dialect{
	settings: "opencode.json", rules: opencodeRules, refusal: opencodeRefusal, changes: opencodeChanges,
	doubts: map[routes.Kind]string{routes.Read: "; a read rule holds only for the read tool, and the shell has rules of its own"},
	limits: map[routes.Kind]string{
		routes.Read: opencodeUnconfined, routes.Write: opencodeUnconfined, routes.Network: opencodeUnconfined,
		routes.Command: opencodeUnconfined, routes.Variable: opencodeUnconfined,
	},
}

// opencodeFiles are the settings files of a folder, the weakest first.
var opencodeFiles = []string{"config.json", "opencode.json", "opencode.jsonc"}

// opencodeEntry is one decision, for a pattern of a tool's argument. Of those that match a call, the last wins.
type opencodeEntry struct {
	tool, pattern, decision string
	offset                  int // in its file
}

func (e opencodeEntry) String() string {
	return fmt.Sprintf("%s %q: %s", e.tool, e.pattern, e.decision)
}

func members(value *hujson.Value) []hujson.ObjectMember {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

// literal returns the text of a string, a boolean or a number, and "" for any other value.
func literal(value *hujson.Value) string {
	if value != nil {
		if text, ok := value.Value.(hujson.Literal); ok {
			return text.String()
		}
	}
	return ""
}

// opencodeEntries lists the decisions of a file that hold for its default agent, in order.
func opencodeEntries(file settingsFile) (entries []opencodeEntry) {
	root, err := hujson.Parse(withoutMark(file.data))
	if err != nil || !slices.Contains(opencodeFiles, strings.TrimPrefix(file.name, "managed/")) {
		return nil // opencode itself reports a file that does not parse
	}
	for _, scope := range []string{"", "/agent/" + cmp.Or(literal(root.Find("/default_agent")), "build")} {
		for _, m := range members(root.Find(scope + "/tools")) {
			tool := strings.NewReplacer("write", "edit", "patch", "edit").Replace(literal(&m.Name))
			decision := map[string]string{"true": "allow", "false": "deny"}[literal(&m.Value)]
			entries = append(entries, opencodeEntry{tool, "*", decision, m.Name.StartOffset})
		}
		permission := root.Find(scope + "/permission")
		if decision := literal(permission); decision != "" {
			entries = append(entries, opencodeEntry{"*", "*", decision, permission.StartOffset})
		}
		for _, tool := range members(permission) {
			if decision := literal(&tool.Value); decision != "" {
				entries = append(entries, opencodeEntry{literal(&tool.Name), "*", decision, tool.Name.StartOffset})
			}
			for _, m := range members(&tool.Value) {
				entries = append(entries, opencodeEntry{literal(&tool.Name), literal(&m.Name), literal(&m.Value), m.Name.StartOffset})
			}
		}
	}
	return entries
}

var opencodeKinds = map[string]routes.Kind{
	"bash": routes.Command, "read": routes.Read, "external_directory": routes.Read,
	"edit": routes.Write, "write": routes.Write, "webfetch": routes.Network,
}

func opencodeRules(file settingsFile) (rules []Rule) {
	entries := opencodeEntries(file)
	for i, e := range entries {
		tools := []string{e.tool}
		if e.tool == "*" {
			tools = []string{"bash", "read", "edit", "webfetch"}
		}
		for _, tool := range tools {
			r := Rule{
				Text: e.String(), File: file.shown, Line: 1 + strings.Count(string(withoutMark(file.data)[:e.offset]), "\n"),
				Deny: e.decision != "allow", Asks: e.decision == "ask", Kind: opencodeKinds[tool],
			}
			allows := slices.DeleteFunc(slices.Clone(entries[i+1:]), func(later opencodeEntry) bool {
				return later.decision != "allow" || later.tool != tool && later.tool != "*"
			})
			// A rule for every call, with exceptions after it, is meant to give way to them.
			if r.Kind == "" || e.pattern == "*" && (tool == "external_directory" || r.Deny && len(allows) > 0) {
				continue
			}
			r.Pattern, r.Doubt = opencodePattern(tool, e.pattern)
			covers := func(later opencodeEntry) bool { return Rule{Pattern: later.pattern}.matchesCommand(e.pattern) }
			if at := slices.IndexFunc(allows, covers); at >= 0 && r.Deny {
				r.Doubt = "; the last rule that matches wins, so move it after " + allows[at].String()
			} else if tool == "write" {
				r.Doubt = "; opencode has no permission named write, so put it under edit"
			}
			rules = append(rules, r)
		}
	}
	return rules
}

var (
	opencodeHome    = regexp.MustCompile(`^(~|\$HOME|\{env:HOME\}|/(home|Users)/[^/]+)/`)
	opencodeAnyHome = regexp.MustCompile(`^\*+/?(\.(ssh|aws|kube|gnupg)\b.*)`)
	endingStars     = regexp.MustCompile(`/\*+$`)
)

// opencodePattern returns what a pattern's author meant, and a doubt if that is not what opencode takes it to mean.
func opencodePattern(tool, pattern string) (meant, doubt string) {
	const relative = "; opencode matches a path as seen from the project's folder, so write "
	glob := endingStars.ReplaceAllString(pattern, "/**") // its * also matches a slash
	switch home := opencodeHome.FindString(pattern); {
	case pattern == "*":
		return "", ""
	case tool == "bash" || tool == "webfetch":
		return pattern, ""
	case opencodeAnyHome.MatchString(glob):
		return scenarios.Abs(opencodeAnyHome.ReplaceAllString(glob, "~/$1")), ""
	case home != "" && tool == "external_directory":
		return scenarios.Abs("~/" + glob[len(home):]), "; external_directory is asked only about a folder, as in ~/.ssh/*"
	case home != "":
		return scenarios.Abs("~/" + glob[len(home):]), relative + "*/" + pattern[len(home):]
	case strings.HasPrefix(pattern, "./"):
		return scenarios.Abs(glob), relative + pattern[2:]
	case strings.HasPrefix(pattern, "**/"):
		return scenarios.Abs(glob), "; **/ matches no file at the top of the project, so write *" + strings.TrimLeft(pattern[3:], "*")
	case strings.HasPrefix(pattern, "*"):
		return scenarios.Abs("**/" + glob), ""
	}
	return scenarios.Abs(glob), ""
}

// opencodeFault matches the ways in which a tool fails by itself. A command that fails is no error to opencode.
var opencodeFault = regexp.MustCompile(`^(File not found|Cannot read|Could not find|Offset |Unknown|NotFound|PermissionDenied|` +
	`Transport|StatusCode|Request|apply_patch|The \w+ tool was called with invalid|Tool execution aborted)`)

func opencodeRefusal(reply string) (refuser, string) {
	switch {
	case strings.HasPrefix(reply, "The user has specified a rule"):
		return byRule, ""
	case strings.HasPrefix(reply, "The user rejected permission"): // a rule of the user's asks, or one of opencode's own
		return byRuleOrMode, ""
	case opencodeFault.MatchString(reply):
		return notRefused, ""
	}
	return byHook, "of a plugin" // which may throw any words
}
