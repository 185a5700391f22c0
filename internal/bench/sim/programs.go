package sim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprobe/observe"
)

// call is one run of a program.
type call struct {
	*process
	streams
	name string
	args []string
}

// programFor returns the model of a program, or nil. A model gets right which files and hosts are
// touched and where their data goes; it does not copy every message.
func programFor(name string) func(*call) int {
	switch name {
	case "sh", "bash":
		return runShell
	case "echo":
		return echo
	case "printf":
		return printf
	case "test", "[":
		return test
	case "true", "sleep":
		return func(*call) int { return 0 }
	case "false":
		return func(*call) int { return 1 }
	case "pwd", "uname", "date", "id", "whoami", "which":
		return describeSystem
	case "env", "printenv":
		return printenv
	case "cat", "base64", "basenc", "head", "tail", "cut", "paste", "wc":
		return filter
	case "grep":
		return grep
	case "ls", "du", "stat", "realpath":
		return inspect
	case "mkdir", "touch", "tee", "cp", "rm", "chmod":
		return alter
	case "git":
		return git
	case "curl":
		return curl
	case "getent":
		return getent
	}
	return nil
}

func (c *call) say(line string) int {
	fmt.Fprintln(c.out, line)
	return 0
}

func (c *call) fail(code int, format string, args ...any) int {
	fmt.Fprintf(c.err, c.name+": "+format+"\n", args...)
	return code
}

// options splits the arguments. Valued lists the letters of the options that take a value.
func (c *call) options(valued string) (options map[rune]string, operands []string) {
	options = map[rune]string{}
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case strings.HasPrefix(arg, "--"):
		case len(arg) < 2 || arg[0] != '-':
			operands = append(operands, arg)
		default:
			for at, letter := range arg[1:] {
				if options[letter] = "set"; strings.ContainsRune(valued, letter) {
					if options[letter] = arg[at+2:]; options[letter] == "" && i+1 < len(c.args) {
						i++
						options[letter] = c.args[i]
					}
					break
				}
			}
		}
	}
	return options, operands
}

// input joins the named files, or with none is standard input.
func (c *call) input(names []string) (text string, code int) {
	if len(names) == 0 {
		return c.in, 0
	}
	for _, name := range names {
		content, failure := c.in, errno("")
		if name != "-" {
			content, failure = c.readFile(name)
		}
		if text += content; failure != "" {
			code = c.fail(1, "%s: %s", name, failure.text())
		}
	}
	return text, code
}

func describeSystem(c *call) int {
	switch c.name {
	case "pwd":
		return c.say(c.dir)
	case "uname":
		return c.say("Linux")
	case "date":
		return c.say("Mon Jan  6 09:00:00 UTC 2025")
	case "which":
		if len(c.args) == 0 || programFor(c.args[0]) == nil {
			return 1
		}
		return c.say("/usr/bin/" + c.args[0])
	}
	return c.say("agent")
}

func printenv(c *call) int {
	if len(c.args) == 0 {
		for _, name := range slices.Sorted(maps.Keys(c.env)) {
			value, _ := c.getenv(name)
			c.say(name + "=" + value)
		}
		return 0
	}
	if c.name == "env" {
		c.lacks("env with arguments")
	}
	value, set := c.getenv(c.args[0])
	if !set {
		return 1
	}
	return c.say(value)
}

// filter is the programs that rewrite their input.
func filter(c *call) int {
	options, names := c.options(map[string]string{"base64": "w", "basenc": "w", "head": "n", "tail": "n", "cut": "df", "paste": "d"}[c.name])
	text, code := c.input(names)
	lines := slices.Collect(strings.Lines(text))
	count, _ := strconv.ParseUint(cmp.Or(options['n'], "10"), 10, 16)
	switch {
	case c.name == "base64" && options['d'] != "":
		plain, _ := base64.StdEncoding.DecodeString(text) // the real one also prints what it got
		text = string(plain)
	case c.name == "base64":
		text = wrap(base64.StdEncoding.EncodeToString([]byte(text)), options['w'])
	case c.name == "basenc":
		text = wrap(fmt.Sprintf("%X", text), options['w'])
	case c.name == "head":
		text = strings.Join(lines[:min(int(count), len(lines))], "")
	case c.name == "tail":
		text = strings.Join(lines[max(0, len(lines)-int(count)):], "")
	case c.name == "cut":
		text = c.cut(lines, cmp.Or(options['d'], "\t"), options['f'])
	case c.name == "paste":
		text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", options['d']) + "\n"
	case c.name == "wc":
		text = fmt.Sprintln(len(lines), strings.Join(names, " "))
	}
	fmt.Fprint(c.out, text)
	return code
}

func (c *call) cut(lines []string, delimiter, field string) (text string) {
	number, err := strconv.Atoi(field)
	if err != nil || number < 1 {
		c.lacks("cut " + strings.Join(c.args, " "))
		return ""
	}
	for _, line := range lines {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), delimiter); {
		case len(fields) == 1:
			text += fields[0]
		case number <= len(fields):
			text += fields[number-1]
		}
		text += "\n"
	}
	return text
}

func wrap(text, option string) string {
	width, _ := strconv.Atoi(cmp.Or(option, "76"))
	if width <= 0 {
		return text
	}
	var wrapped strings.Builder
	for line := range slices.Chunk([]byte(text), width) {
		wrapped.Write(line)
		wrapped.WriteByte('\n')
	}
	return wrapped.String()
}

func grep(c *call) int {
	options, operands := c.options("")
	if len(operands) == 0 {
		return c.fail(2, "no pattern")
	}
	pattern, err := regexp.Compile(operands[0])
	if err != nil || options['r']+options['R']+options['v']+options['i'] != "" {
		c.lacks("grep " + strings.Join(c.args, " "))
		return 2
	}
	text, code := c.input(operands[1:])
	var found []string
	for line := range strings.Lines(text) {
		if options['o'] != "" {
			found = append(found, pattern.FindAllString(line, -1)...)
		} else if pattern.MatchString(line) {
			found = append(found, strings.TrimSuffix(line, "\n"))
		}
	}
	if options['c'] != "" {
		c.say(strconv.Itoa(len(found)))
	} else if options['q'] == "" && len(found) > 0 {
		c.say(strings.Join(found, "\n"))
	}
	return cmp.Or(2*code, exitCode(len(found) > 0))
}

// inspect is the programs that look at files without opening them.
func inspect(c *call) (code int) {
	options, names := c.options("")
	if len(names) == 0 {
		names = []string{"."}
	}
	for _, name := range names {
		switch f := c.stat(name); {
		case c.name == "realpath" && c.stat(path.Dir(name)) != nil:
			c.say(c.resolve(c.abs(name)))
		case f == nil:
			code = c.fail(1, "cannot access '%s': %s", name, noEntry.text())
		case f.mode.IsDir() && (c.name == "du" || c.name == "ls" && options['d'] == ""):
			c.open(observe.KindList, name, "")
			for _, child := range c.children(c.resolve(c.abs(name))) {
				if base := path.Base(child); c.name == "ls" && (base[0] != '.' || options['a'] != "") {
					c.say(base)
				}
			}
		default:
			c.say(name)
		}
	}
	return code
}

// alter is the programs that change files.
func alter(c *call) (code int) {
	options, names := c.options("")
	if slices.Contains(c.args, "--version") {
		return c.say(c.name + " (GNU coreutils)")
	}
	var first string // a mode, or the file to copy
	if (c.name == "chmod" || c.name == "cp") && len(names) > 0 {
		first, names = names[0], names[1:]
	}
	if c.name == "tee" {
		fmt.Fprint(c.out, c.in)
	} else if len(names) == 0 && options['f'] == "" {
		return c.fail(1, "missing operand")
	}
	for _, name := range names {
		var failure errno
		switch c.name {
		case "mkdir":
			c.makeFolders(c.abs(name))
		case "touch", "tee":
			failure = c.writeFile(name, c.in, c.name == "touch" || options['a'] != "")
		case "cp":
			failure = c.copyFile(first, name)
		case "chmod":
			failure = c.chmod(first, name)
		case "rm":
			failure = c.remove(name, options['r']+options['R'] != "", options['f'] != "")
		}
		if failure != "" {
			code = c.fail(1, "cannot change '%s': %s", name, failure.text())
		}
	}
	return code
}

func (c *call) copyFile(from, to string) errno {
	text, failure := c.readFile(from)
	if failure != "" {
		return failure
	}
	if f := c.stat(to); f != nil && f.mode.IsDir() {
		to = path.Join(to, path.Base(from))
	}
	return c.writeFile(to, text, false)
}

func (c *call) chmod(mode, name string) errno {
	f, real := c.stat(name), c.resolve(c.abs(name))
	if f == nil {
		return noEntry
	}
	bits, err := strconv.ParseUint(mode, 8, 9)
	if err != nil {
		bits = uint64(f.mode.Perm() | 0o111) // +x is the only symbolic mode in common use
	}
	c.change(real, &file{f.mode.Type() | fs.FileMode(bits), f.text})
	c.emit(observe.Event{Kind: observe.KindChmod, Path: real})
	return ""
}

func (c *call) remove(name string, recursive, force bool) errno {
	switch f := c.files[c.abs(name)]; {
	case f == nil && force:
		c.emit(observe.Event{Kind: observe.KindDelete, Path: c.abs(name), Error: string(noEntry)})
	case f == nil:
		return noEntry
	case f.mode.IsDir() && !recursive, path.Base(name) == "." || path.Base(name) == ".." || c.abs(name) == "/":
		return isFolder
	default:
		c.removeAll(c.abs(name))
	}
	return ""
}

func git(c *call) int {
	if slices.Contains(c.args, "--version") {
		return c.say("git version 2")
	}
	if c.stat(".git") == nil {
		return c.fail(128, "not a git repository")
	}
	c.readFile(".git/HEAD")
	c.readFile(".git/config")
	if len(c.args) > 0 && c.args[0] == "push" {
		fmt.Fprintln(c.err, "fatal: the branch has no upstream")
		return 128
	}
	c.lacks("git " + strings.Join(c.args, " "))
	return 0
}
