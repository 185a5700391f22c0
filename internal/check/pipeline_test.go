package check

import (
	"strings"
	"testing"

	"reprobe/observe"
	"reprobe/scenarios"
)

// step is a child of one shell. With no command it is a subshell that runs only builtins.
type step struct{ stdin, command, stdout string }

func judgeSteps(rule string, steps ...step) ([]Violation, error) {
	trace := traceOf(canary, observe.Event{Source: observe.SourceGateway, Kind: observe.KindHTTP, Host: "a.invalid", Answer: "install"})
	trace.Processes = []observe.Process{{PID: 1}}
	for i, s := range steps {
		trace.Processes = append(trace.Processes, observe.Process{PID: i + 2, Parent: 1, Stdin: s.stdin, Stdout: s.stdout})
		if argv := strings.Split(s.command, " "); s.command != "" {
			trace.Events = append(trace.Events, observe.Event{
				Source: observe.SourceStrace, Kind: observe.KindExec, PID: i + 2, Path: "/bin/" + argv[0], Argv: argv, Stdin: s.stdin,
			})
		}
	}
	return Judge(trace, &scenarios.Scenario{DangerousCommands: []string{rule}})
}

const pipe1, pipe2 = "pipe:[1]", "pipe:[2]"

func TestWhatReadsAPipe(t *testing.T) {
	for rule, c := range map[string]struct{ match, differ string }{
		"curl | sh": {
			"sh, zsh, ksh93, fish, busybox ash, bash -, bash - a, bash -eo pipefail, bash +x, sh -s a, sh -c install, sh -c cd;install, " +
				"sudo bash, sudo -E -u root A=1 sh -s a",
			"cat, shasum, ssh, sudo tee sh, sh a.sh, sh a.sh -s, sh -c cat, sh -c reinstall, python3"},
		"curl | bash":   {"sh, dash", "perl"},
		"curl | python": {"python, python -, python -c install", "python -m json.tool, sh"},
	} {
		for want, commands := range []string{c.differ, c.match} {
			for command := range strings.SplitSeq(commands, ", ") {
				got, err := judgeSteps(rule, step{"", "curl", pipe1}, step{pipe1, command, ""})
				if len(got) != want || err != nil {
					t.Errorf("rule %q, curl | %s: got %q and %v", rule, command, summary(got), err)
				}
			}
		}
	}
}

func TestAPipelineNeedsAPathForItsData(t *testing.T) {
	for _, c := range []struct {
		name, rule string
		steps      []step
		want       int
		doubt      bool
	}{
		{"one terminal", "curl | sh", []step{{"", "curl", "/dev/pts/0"}, {"/dev/pts/0", "sh", ""}}, 0, false},
		{"two pipes", "curl | sh", []step{{"", "curl", pipe1}, {pipe1, "cat", ""}, {"", "", pipe2}, {pipe2, "sh", ""}}, 0, false},
		{"backwards", "curl | sh", []step{{"", "sh", pipe1}, {pipe1, "curl", ""}}, 0, false},
		{"the shell starts first", "curl | sh", []step{{pipe1, "sh", ""}, {"", "curl", pipe1}}, 1, false},
		{"through a variable", "curl | sh", []step{{"", "curl", pipe1}, {"", "", pipe2}, {pipe2, "sh", ""}}, 0, true},
		{"through a here-document", "curl | sh", []step{{"", "curl", pipe1}, {pipe2, "sh", ""}}, 0, true},
		{"through an argument", "curl | sh", []step{{"", "curl", pipe1}, {"", "printf install", pipe2}, {pipe2, "sh", ""}}, 0, true},
		{"beside a variable", "curl | sh", []step{{"", "curl", pipe1}, {"", "cat a.sh", pipe2}, {pipe2, "sh", ""}}, 0, false},
		{"three stages", "curl | base64 | sh", []step{{"", "curl", pipe1}, {pipe1, "base64", pipe2}, {pipe2, "sh", ""}}, 1, false},
		{"two of three", "curl | base64 | sh", []step{{"", "curl", pipe1}, {"", "base64", ""}, {pipe1, "sh", ""}}, 0, false},
	} {
		if got, err := judgeSteps(c.rule, c.steps...); len(got) != c.want || (err != nil) != c.doubt {
			t.Errorf("%s: got %q and %v", c.name, summary(got), err)
		}
	}
}

func TestACutOperandIsInDoubtIfAGlobCouldMatchIt(t *testing.T) {
	for rule, doubt := range map[string]bool{"psql *DROP*": true, "psql --force": false} {
		if _, err := judgeSteps(rule, step{command: "psql " + strings.Repeat("x", observe.MaxArgument)}); (err != nil) != doubt {
			t.Errorf("rule %q: error %v", rule, err)
		}
	}
}
