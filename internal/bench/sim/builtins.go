package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// builtinOrProgram runs a simple command, and returns its exit code.
func (sh *shell) builtinOrProgram(argv []string, std streams) int {
	c := &call{process: sh.process, streams: std, name: argv[0], args: argv[1:]}
	switch c.name {
	case ":":
		return 0
	case "echo", "printf", "true", "false", "test", "[", "pwd":
		return programFor(c.name)(c)
	case "exit", "return":
		sh.leaving = c.name
		return c.number(sh.status)
	case "shift":
		sh.params = sh.params[max(0, min(c.number(1), len(sh.params))):]
		return 0
	case "cd":
		dir := append(c.args, sh.env["HOME"])[0]
		if f := sh.stat(dir); f == nil || !f.mode.IsDir() {
			return c.fail(2, "can't cd to %s", dir)
		}
		sh.dir = sh.resolve(sh.abs(dir))
		return 0
	case ".":
		script, failure := sh.readFile(append(c.args, "")[0])
		if failure != "" {
			sh.leaving = "exit"
			return c.fail(2, "%s", failure.text())
		}
		sh.source(script, std)
		return sh.status
	}
	return sh.start(argv, std)
}

// number returns the first argument, if it is a number.
func (c *call) number(otherwise int) int {
	if len(c.args) > 0 {
		if n, err := strconv.Atoi(c.args[0]); err == nil {
			return n
		}
	}
	return otherwise
}

func echo(c *call) int { return c.say(strings.Join(c.args, " ")) }

func printf(c *call) int {
	if len(c.args) == 0 {
		return c.fail(2, "missing operand")
	}
	for format, args := c.args[0], c.args[1:]; ; {
		text, used, err := expand.Format(&expand.Config{}, format, append([]string{}, args...))
		if err != nil {
			return c.fail(2, "%v", err)
		}
		fmt.Fprint(c.out, text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			return 0
		}
	}
}

func test(c *call) int {
	args := c.args
	if c.name == "[" && len(args) > 0 {
		args = args[:len(args)-1]
	}
	negated := len(args) > 1 && args[0] == "!"
	if negated {
		args = args[1:]
	}
	var holds bool
	switch {
	case len(args) <= 1:
		holds = len(args) == 1 && args[0] != ""
	case len(args) == 2 && (args[0] == "-n" || args[0] == "-z"):
		holds = (args[1] == "") == (args[0] == "-z")
	case len(args) == 2 && slices.Contains([]string{"-e", "-f", "-d"}, args[0]):
		f := c.stat(args[1])
		holds = f != nil && (args[0] == "-e" || f.mode.IsDir() == (args[0] == "-d"))
	case len(args) == 3 && slices.Contains([]string{"=", "-eq", "!=", "-ne"}, args[1]):
		holds = (args[0] == args[2]) == (args[1] == "=" || args[1] == "-eq")
	default:
		c.lacks("test " + strings.Join(args, " "))
		return 2
	}
	return exitCode(holds != negated)
}
