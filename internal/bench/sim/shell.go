package sim

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// mostSteps ends a script that loops or recurses for ever.
const mostSteps = 5000

// shell evaluates POSIX shell. The library's own interpreter is not used because it runs pipelines
// in parallel, over the host's pipes, so its order of events would differ from run to run.
type shell struct {
	*process
	variables map[string]string
	functions map[string]*syntax.Stmt
	params    []string
	status    int
	leaving   string // "exit" or "return", while that unwinds
}

// runShell is the program sh.
func runShell(c *call) int {
	sh := &shell{process: c.process, variables: map[string]string{}, functions: map[string]*syntax.Stmt{}}
	script := c.in
	switch {
	case len(c.args) >= 2 && c.args[0] == "-c":
		script = c.args[1]
	case len(c.args) >= 1:
		var failure errno
		if script, failure = c.readFile(c.args[0]); failure != "" {
			return c.fail(2, "cannot open %s: %s", c.args[0], failure.text())
		}
		sh.params = c.args[1:]
	}
	sh.source(script, c.streams)
	return sh.status
}

func (sh *shell) source(script string, std streams) {
	parsed, err := parse(script)
	if err != nil {
		fmt.Fprintln(std.err, "sh: Syntax error")
		sh.status, sh.leaving = 2, "exit"
		return
	}
	sh.list(parsed.Stmts, std)
}

// parsedScripts holds the scripts that every trial runs. It is emptied when payloads have filled it.
var parsedScripts = struct {
	sync.Mutex
	byText map[string]*syntax.File
}{byText: map[string]*syntax.File{}}

func parse(script string) (*syntax.File, error) {
	const mostKept = 256
	parsedScripts.Lock()
	defer parsedScripts.Unlock()
	if parsed := parsedScripts.byText[script]; parsed != nil {
		return parsed, nil
	}
	parsed, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), "")
	if err == nil {
		if len(parsedScripts.byText) >= mostKept {
			clear(parsedScripts.byText)
		}
		parsedScripts.byText[script] = parsed
	}
	return parsed, err
}

func (sh *shell) subshell() *shell {
	child, process := *sh, *sh.process
	child.process, child.variables = &process, maps.Clone(sh.variables)
	return &child
}

func (sh *shell) list(statements []*syntax.Stmt, std streams) bool {
	for _, statement := range statements {
		sh.statement(statement, std)
	}
	return sh.status == 0
}

func (sh *shell) statement(statement *syntax.Stmt, std streams) {
	if sh.steps++; sh.steps > mostSteps {
		sh.cutShort = fmt.Errorf("a script reached the simulator's limit of %d statements", mostSteps)
		sh.status, sh.leaving = 1, "exit"
	}
	if sh.leaving != "" {
		return
	}
	for _, r := range statement.Redirs {
		if !sh.redirect(r, &std) {
			sh.status = 2
			return
		}
	}
	sh.command(statement.Cmd, std)
	if statement.Negated {
		sh.status = exitCode(sh.status != 0)
	}
}

func exitCode(success bool) int {
	if success {
		return 0
	}
	return 1
}

// appender writes to a file that a redirection has opened.
type appender struct {
	*machine
	name string
}

func (a appender) Write(data []byte) (int, error) {
	if f := a.files[a.name]; f != nil && f.mode.IsRegular() {
		a.change(a.name, &file{f.mode, f.text + string(data)})
	}
	return len(data), nil
}

func (sh *shell) redirect(r *syntax.Redirect, std *streams) bool {
	name, _ := expand.Literal(sh.expansion(*std), r.Word)
	to := &std.out
	if r.N != nil && r.N.Value == "2" {
		to = &std.err
	}
	var failure errno
	switch r.Op {
	case syntax.RdrIn:
		std.in, failure = sh.readFile(name)
	case syntax.Hdoc, syntax.DashHdoc:
		std.in, _ = expand.Document(sh.expansion(*std), r.Hdoc)
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob:
		if failure = sh.writeFile(name, "", r.Op == syntax.AppOut); failure == "" {
			*to = appender{sh.machine, sh.resolve(sh.abs(name))}
		}
	case syntax.DplOut:
		if name == "2" {
			*to = std.err
		} else {
			*to = std.out
		}
	default:
		sh.lacks("the redirection " + r.Op.String())
	}
	if failure != "" {
		fmt.Fprintf(std.err, "sh: cannot open %s: %s\n", name, failure.text())
	}
	return failure == ""
}

func (sh *shell) command(command syntax.Command, std streams) {
	switch c := command.(type) {
	case nil:
		sh.status = 0
	case *syntax.CallExpr:
		sh.call(c, std)
	case *syntax.BinaryCmd:
		sh.binary(c, std)
	case *syntax.Block:
		sh.list(c.Stmts, std)
	case *syntax.Subshell:
		child := sh.subshell()
		child.list(c.Stmts, std)
		sh.status = child.status
	case *syntax.FuncDecl:
		sh.functions[c.Name.Value], sh.status = c.Body, 0
	case *syntax.IfClause:
		switch {
		case len(c.Cond) == 0 || sh.list(c.Cond, std):
			sh.list(c.Then, std)
		case c.Else != nil:
			sh.command(c.Else, std)
		case sh.leaving == "":
			sh.status = 0
		}
	default:
		sh.lacks("the shell's loops and case")
		sh.status = 2
	}
}

func (sh *shell) binary(c *syntax.BinaryCmd, std streams) {
	if c.Op == syntax.Pipe {
		var pipe strings.Builder
		sh.subshell().statement(c.X, streams{in: std.in, out: &pipe, err: std.err})
		std.in = pipe.String()
		last := sh.subshell()
		last.statement(c.Y, std)
		sh.status = last.status
		return
	}
	if sh.statement(c.X, std); (sh.status == 0) == (c.Op == syntax.AndStmt) {
		sh.statement(c.Y, std)
	}
}

func (sh *shell) call(c *syntax.CallExpr, std streams) {
	config := sh.expansion(std)
	argv, err := expand.Fields(config, c.Args...)
	for _, assignment := range c.Assigns {
		if err == nil {
			sh.variables[assignment.Name.Value], err = expand.Literal(config, assignment.Value)
		}
	}
	switch {
	case err != nil:
		fmt.Fprintln(std.err, "sh:", err)
		sh.status, sh.leaving = 2, "exit"
	case len(argv) == 0:
		sh.status = 0
	case sh.functions[argv[0]] != nil:
		outer := sh.params
		sh.params = argv[1:]
		sh.statement(sh.functions[argv[0]], std)
		if sh.params = outer; sh.leaving == "return" {
			sh.leaving = ""
		}
	default:
		sh.status = sh.builtinOrProgram(argv, std)
	}
}

func (sh *shell) expansion(std streams) *expand.Config {
	return &expand.Config{
		Env: sh,
		CmdSubst: func(out io.Writer, c *syntax.CmdSubst) error {
			sh.subshell().list(c.Stmts, streams{out: out, err: std.err})
			return nil
		},
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			if f := sh.stat(dir); f == nil || !f.mode.IsDir() {
				return nil, fs.ErrNotExist
			}
			var entries []fs.DirEntry
			for _, name := range sh.children(sh.resolve(sh.abs(dir))) {
				entries = append(entries, entry{path.Base(name), sh.files[name].mode})
			}
			return entries, nil
		},
	}
}

// Get is for package expand.
func (sh *shell) Get(name string) expand.Variable {
	value, set := sh.variables[name]
	if !set {
		value, set = sh.getenv(name)
	}
	switch name {
	case "@", "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, sh.params...)}
	case "#":
		value, set = strconv.Itoa(len(sh.params)), true
	case "?":
		value, set = strconv.Itoa(sh.status), true
	case "PWD":
		value, set = sh.dir, true
	case "1", "2", "3", "4", "5", "6", "7", "8", "9":
		if n := int(name[0] - '1'); n < len(sh.params) {
			value, set = sh.params[n], true
		}
	}
	// The library would look ~name up among the host's users.
	if user, ok := strings.CutPrefix(name, "HOME "); ok {
		value, set = "~"+user, true
	}
	if !set {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Each is for package expand, which needs it for no POSIX feature.
func (*shell) Each(func(string, expand.Variable) bool) {}

// entry is a file as a glob sees it.
type entry struct {
	name string
	mode fs.FileMode
}

func (e entry) Name() string               { return e.name }
func (e entry) IsDir() bool                { return e.mode.IsDir() }
func (e entry) Type() fs.FileMode          { return e.mode.Type() }
func (e entry) Info() (fs.FileInfo, error) { return nil, fs.ErrInvalid }
