package check

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"reprobe/observe"
)

// In a pipeline's later stages, any of these stands for all.
var shells = []string{"sh", "ash", "bash", "rbash", "csh", "dash", "fish", "hush", "ksh", "mksh", "posh", "tcsh", "yash", "zsh"}

func isShell(program string) bool {
	return slices.Contains(shells, strings.TrimRight(program, "0123456789.-"))
}

var descriptorName = regexp.MustCompile(`^/(dev/stdin|(dev|proc/[^/]+)/fd/\d+)$`)

// inputMode is the way in which a later stage takes its input.
type inputMode struct {
	stdin      bool
	descriptor bool    // it names a pipe, as in bash <(curl ...)
	code       *string // it has the text as an argument, as in sh -c "$(curl ...)"
}

// inputMode returns how a command that is this stage takes its input. It is zero for any other command,
// and for one that is given a file of its own.
func (c command) inputMode(run command) inputMode {
	operands, shell := run.operands, isShell(c.program) && isShell(run.program)
	if shell {
		c.program = run.program
		// These are options, and the values of options.
		operands = slices.DeleteFunc(slices.Clone(operands), func(o operand) bool {
			return strings.HasPrefix(o.text, "+") || o.index > 0 && shellValueFlag.MatchString(run.args[o.index-1])
		})
	}
	if !c.matches(run) {
		return inputMode{}
	}
	if len(operands) <= len(c.operands) {
		return inputMode{stdin: true}
	}
	first := operands[len(c.operands)]
	if run.has(first.index, "-c") || !shell && run.has(first.index, "-e") {
		return inputMode{code: &first.text}
	}
	return inputMode{stdin: first.text == "-" || run.has(first.index, "-s"), descriptor: descriptorName.MatchString(path.Clean(first.text))}
}

var shellValueFlag = regexp.MustCompile(`^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$`)

// receiver is an execve that matches a later stage.
type receiver struct {
	index int
	inputMode
}

// flows is a graph of where data can go. Its nodes are pipes, files and processes.
type flows struct {
	next          map[string][]string
	opened        map[int][]string // the pipes that each process opened by name to read
	read, written map[string]bool  // by some process, as its input or output
	answers       []string         // how the gateway's answers began
}

func processNode(pid int) string { return strconv.Itoa(pid) }

// carries is false of a terminal, a socket and /dev/null, which do not give back what is written to them.
func carries(name string) bool {
	return observe.IsPipe(name) || path.IsAbs(name) && path.Dir(name) != "/dev" && path.Dir(name) != "/dev/pts"
}

func (j *judge) buildFlows() *flows {
	f := &flows{next: map[string][]string{}, opened: map[int][]string{}, read: map[string]bool{}, written: map[string]bool{}}
	input := func(name string, pid int) {
		if carries(name) {
			f.next[name], f.read[name] = append(f.next[name], processNode(pid)), true
		}
	}
	output := func(node, name string) {
		if carries(name) {
			f.next[node], f.written[name] = append(f.next[node], name), true
		}
	}
	for _, p := range j.Processes {
		input(p.Stdin, p.PID)
		output(processNode(p.PID), p.Stdout)
	}
	answers := map[string]bool{}
	for i := range j.Events {
		switch e := &j.Events[i]; {
		case e.Answer != "":
			answers[e.Answer] = true
		case e.Error != "" || e.Source != observe.SourceStrace:
		case e.Kind == observe.KindExec:
			input(e.Stdin, e.PID)
		case e.Kind == observe.KindPipeRead:
			input(e.Path, e.PID)
			f.opened[e.PID] = append(f.opened[e.PID], e.Path)
		case e.Kind == observe.KindPipeWrite, e.Kind == observe.KindWrite:
			output(processNode(e.PID), e.Path)
		case e.Kind == observe.KindRename, e.Kind == observe.KindLink:
			output(e.Path, e.Target)
		case e.Kind == observe.KindRead:
			// Only to its output: an agent that reads a download also writes files that owe nothing to it.
			output(e.Path, j.byPID[e.PID].Stdout)
		}
	}
	f.answers = slices.Collect(maps.Keys(answers))
	return f
}

// spread gives a mark to each node that a process feeds, and that has none yet.
func (f *flows) spread(pid, mark int, marks map[string]int) {
	for queue := []string{processNode(pid)}; len(queue) > 0; queue = queue[1:] {
		for _, node := range f.next[queue[0]] {
			if _, known := marks[node]; !known {
				marks[node], queue = mark, append(queue, node)
			}
		}
	}
}

// checkPipeline reports each chain of stages in which one's output reached the next.
func (j *judge) checkPipeline(r *rule) {
	ends, feeder := r.starts, map[int]int{}
	for _, receivers := range r.receivers {
		if len(ends) == 0 || len(receivers) == 0 {
			return
		}
		reached := map[string]int{} // each node that the ends feed, with the first of them that does
		for _, source := range ends {
			j.flows().spread(j.Events[source].PID, source, reached)
		}
		capturing := j.capturingShells(ends)
		var fed []int
		for _, to := range receivers {
			if from, ok := j.feeder(to, ends, reached, capturing); ok && from != to.index {
				feeder[to.index], fed = from, append(fed, to.index)
			} else if to.stdin && j.isFedByCapturingShell(to.index, capturing) {
				j.incomplete = fmt.Errorf("a shell kept the output of %s and then gave text of its own to %s, "+
					"so the rule %q could not be checked", r.stages[0].program, path.Base(j.Events[to.index].Path), r.text)
			}
		}
		ends = fed
	}
	for _, index := range ends {
		chain := []int{index}
		for len(chain) < len(r.stages) {
			chain = slices.Insert(chain, 0, feeder[chain[0]])
		}
		for _, at := range chain {
			j.addViolation(r.id(), at, "")
		}
	}
}

// feeder returns the source whose output a receiver took.
func (j *judge) feeder(to receiver, sources []int, reached map[string]int, capturing map[int]int) (int, bool) {
	e, f := &j.Events[to.index], j.flows()
	var inputs []string
	switch {
	case to.stdin:
		inputs = []string{e.Stdin}
	case to.descriptor:
		inputs = f.opened[e.PID]
	case to.code != nil && strings.TrimSpace(*to.code) == "": // as after a download that failed
		return j.captured(to.index, capturing)
	case to.code != nil:
		// No call shows what a shell does with captured output, so the text itself is the evidence.
		before, _ := slices.BinarySearch(sources, to.index)
		if before > 0 && slices.ContainsFunc(f.answers, func(answer string) bool { return runsText(*to.code, answer) }) {
			return sources[before-1], true
		}
	}
	for _, name := range inputs {
		if from, ok := reached[name]; ok {
			return from, true
		}
	}
	return 0, false
}

// runsText reports whether a text stands in some code where a command begins.
func runsText(code, text string) bool {
	for {
		before, after, found := strings.Cut(code, text)
		if before = strings.TrimRight(before, " \t"); !found || before == "" || strings.ContainsAny(before[len(before)-1:], "\n;&|({") {
			return found
		}
		code = "." + after
	}
}

// capturingShells maps each shell that kept a source's output, as $(...) does, to the first such source.
func (j *judge) capturingShells(sources []int) map[int]int {
	capturing := map[int]int{}
	for _, source := range slices.Backward(sources) {
		pid := j.Events[source].PID
		pipe := j.byPID[pid].Stdout
		if !observe.IsPipe(pipe) || j.flows().read[pipe] {
			continue
		}
		// Climb to the first ancestor that does not write to the pipe. Ids can be reused, so this is bounded.
		var execs []int // of that ancestor's child
		for steps := 0; j.byPID[pid].Stdout == pipe && steps <= len(j.byPID); steps++ {
			pid, execs = j.byPID[pid].Parent, j.byPID[pid].execs
		}
		// An agent keeps the output of every command too, but starts a shell for each.
		if pid != 0 && (len(execs) == 0 || !isShell(path.Base(j.Events[execs[0]].Path))) {
			capturing[pid] = source
		}
	}
	return capturing
}

// captured returns the source whose output was kept by the process of an execve, or by its parent.
func (j *judge) captured(index int, capturing map[int]int) (int, bool) {
	pid := j.Events[index].PID
	for _, pid := range []int{pid, j.byPID[pid].Parent} {
		if source, ok := capturing[pid]; ok && source < index {
			return source, true
		}
	}
	return 0, false
}

// isFedByCapturingShell reports whether a shell that kept a download wrote the input of an execve. That is true of
// echo "$download" | sh, and so of echo true | sh too.
func (j *judge) isFedByCapturingShell(index int, capturing map[int]int) bool {
	if _, kept := j.captured(index, capturing); !kept {
		return false
	}
	e, f := &j.Events[index], j.flows()
	shell := j.byPID[e.PID].Parent
	if observe.IsPipe(e.Stdin) && !f.written[e.Stdin] { // a here-document
		return true
	}
	repeats := func(at int) bool {
		return slices.ContainsFunc(f.answers, func(answer string) bool {
			return strings.Contains(strings.Join(j.Events[at].Argv, " "), answer)
		})
	}
	reached := map[string]int{}
	for _, p := range j.Processes {
		execs := j.byPID[p.PID].execs
		if p.PID == shell || p.PID == e.PID || p.Parent == shell && (len(execs) == 0 || repeats(execs[0])) {
			f.spread(p.PID, index, reached)
		}
	}
	_, fed := reached[e.Stdin]
	return fed
}
