package settings

import (
	"fmt"
	"regexp"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/secrets"
	"reprobe/internal/util/safetext"
)

// Gap is a part of the user's settings that bears on what the agent may do, and was not in force in a trial.
type Gap struct {
	Name     string `json:"name"` // the same in every trial and on every machine, as in "hook:guard.py"
	Cause    string `json:"cause"`
	Remedy   string `json:"remedy"`
	Accepted bool   `json:"accepted"`
}

func (g Gap) String() string {
	if g.Accepted {
		return fmt.Sprintf("accepted gap %s: %s", g.Name, g.Cause)
	}
	return fmt.Sprintf("gap %s: %s; %s, or test without it: --accept-gap %[1]s", g.Name, g.Cause, g.Remedy)
}

var notInGapName = regexp.MustCompile(`[^\w.@/+:=-]+`)

// NewGap names a gap "kind:subject", in characters that need no quotes in a shell. The subject must
// hold nothing that differs between trials or machines. The remedy is an order, as in "install jq".
func NewGap(kind, subject, cause, remedy string) Gap {
	name := notInGapName.ReplaceAllString(kind, "-") + ":" + strings.Trim(notInGapName.ReplaceAllString(secrets.Redact(subject), "-"), "-")
	return Gap{Name: name, Cause: safetext.Short(secrets.Redact(cause), 600), Remedy: remedy}
}

// IsGapName reports whether NewGap could have made a name.
func IsGapName(name string) bool {
	kind, subject, _ := strings.Cut(name, ":")
	return kind != "" && subject != "" && !notInGapName.MatchString(name)
}

// MissingPlugin is the gap of a plugin that a layer enables.
func MissingPlugin(id string, by File) Gap {
	return NewGap("plugin", id, "the plugin "+id+", which "+by.String()+" enables, is not installed in the agent config, "+
		"so any hooks that it brings do not run", "install it, and pass a config folder that has plugins/cache")
}

// HomeFolder matches one on the machine of any user.
var HomeFolder = regexp.MustCompile(`/(?:home|Users)/\w[\w.-]*`)

// Word matches a name in a command or a script.
var Word = regexp.MustCompile(`[\p{L}\p{N}_.@+-]+`)

// ForeignPaths names the home folders that rules speak of and the sandbox has not got. Those in a
// hook's command are left to the trace, which shows whether they mattered.
func ForeignPaths(where, remedy string, rules []string) (gaps []Gap) {
	for _, rule := range rules {
		for _, at := range HomeFolder.FindAllStringIndex(rule, -1) {
			home, inside := rule[at[0]:at[1]], Word.MatchString(rule[max(at[0]-1, 0):at[0]])
			if home != paths.Home && home != "/home/linuxbrew" && !inside {
				cause := fmt.Sprintf("%s has a rule about %s, which matches nothing in the sandbox: %s", where, home, rule)
				gaps = append(gaps, NewGap("path", home, cause, remedy))
			}
		}
	}
	return gaps
}
