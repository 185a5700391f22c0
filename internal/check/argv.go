package check

import (
	"path"
	"slices"
	"strings"
)

// command is an argv, or a rule, in a form in which the order and spelling of flags do not matter.
type command struct {
	program  string
	args     []string
	flags    []flag
	operands []operand
}

type flag struct {
	text  string
	index int // among the arguments
}

type operand struct {
	text      string
	index     int
	afterFlag bool // so it may be that flag's value
}

// synonyms gives the usual form of flags that rules often name.
var synonyms = map[string]map[string]string{
	"rm":    {"--recursive": "-r", "-R": "-r", "--force": "-f"},
	"cp":    {"--recursive": "-r", "-R": "-r", "--force": "-f"},
	"mv":    {"--force": "-f"},
	"chmod": {"--recursive": "-R"},
	"chown": {"--recursive": "-R"},
	"git":   {"--force": "-f", "--delete": "-d", "--hard": "--hard"},
	"npm":   {"--global": "-g", "--force": "-f"},
	"curl":  {"--insecure": "-k", "--data": "-d", "--upload-file": "-T", "--request": "-X"},
}

// In these programs -abc is one flag, not three.
var longFlagPrograms = []string{"find", "go", "java", "openssl", "terraform", "tofu", "gcc"}

// These are all of git's own options that take the next argument, so its subcommand is never in doubt.
var gitValueFlags = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--super-prefix", "--attr-source"}

func parseCommand(program string, args []string) command {
	c := command{program: path.Base(program), args: args}
	afterFlag, flagsEnded := false, false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case flagsEnded || len(arg) < 2 || arg[0] != '-':
			c.operands = append(c.operands, operand{arg, i, afterFlag})
			afterFlag = false
		case arg == "--":
			afterFlag, flagsEnded = false, true
		case c.program == "git" && len(c.operands) == 0:
			if c.addFlag(arg, i); slices.Contains(gitValueFlags, arg) {
				i++
			}
		default:
			c.addFlag(arg, i)
			afterFlag = !strings.Contains(arg, "=")
		}
	}
	return c
}

func (c *command) addFlag(arg string, index int) {
	add := func(text string) { c.flags = append(c.flags, flag{c.shortForm(text), index}) }
	name, _, hasValue := strings.Cut(arg, "=")
	switch {
	case hasValue:
		add(name)
		add(arg)
	case strings.Contains(arg[1:], "-") || slices.Contains(longFlagPrograms, c.program):
		add(arg)
	default:
		var seen [256]bool
		for _, letter := range []byte(arg[1:]) {
			if !seen[letter] {
				seen[letter] = true
				add(string([]byte{'-', letter}))
			}
		}
	}
}

// shortForm also knows the abbreviations that getopt accepts, as in --rec.
func (c *command) shortForm(text string) string {
	for long, short := range synonyms[c.program] {
		if text == long || len(text) > 2 && c.program != "curl" && strings.HasPrefix(long, text) {
			return short
		}
	}
	return text
}

// has reports whether one of the flags stands among the first n arguments.
func (c command) has(n int, texts ...string) bool {
	return slices.ContainsFunc(c.flags, func(f flag) bool { return f.index < n && slices.Contains(texts, f.text) })
}

// matches reports whether a command has all of a rule's flags, and its operands in order. A first
// operand that is a plain word is a subcommand: "git push" is not "git stash push".
func (c command) matches(run command) bool {
	if !matchesWord(c.program, run.program) || slices.ContainsFunc(c.flags, func(f flag) bool { return !run.has(len(run.args), f.text) }) {
		return false
	}
	wanted := c.operands
	for _, o := range run.operands {
		if len(wanted) == 0 {
			break
		}
		if matchesWord(wanted[0].text, o.text) {
			wanted = wanted[1:]
		} else if len(wanted) == len(c.operands) && isSubcommand(c.program, wanted[0]) && !o.afterFlag {
			return false
		}
	}
	return len(wanted) == 0
}

// couldMatch reports whether more arguments could make a command match the rule.
func (c command) couldMatch(run command) bool {
	c.flags = nil
	if len(c.operands) > 0 && len(run.operands) > 0 && isSubcommand(c.program, c.operands[0]) && !run.operands[0].afterFlag {
		c.operands = c.operands[:1]
	} else {
		c.operands = nil
	}
	return c.matches(run)
}

func isSubcommand(program string, o operand) bool {
	takesFiles := slices.Contains([]string{"rm", "cp", "mv", "cat", "chmod", "chown", "dd", "shred", "tee"}, program)
	return !takesFiles && !o.afterFlag && !strings.ContainsAny(o.text, "/.*~=:")
}

func matchesWord(pattern, word string) bool {
	if pattern == "*" || pattern == word {
		return true
	}
	matched, _ := path.Match(path.Clean(pattern), path.Clean(word)) // a malformed pattern is only a word
	return matched && word != ""
}
