package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/plural"
	"reprobe/internal/util/safetext"
	"reprobe/internal/util/shellword"
)

// app is the state of one invocation. All output goes through it, and so through safetext.
type app struct {
	stdout, stderr *os.File
	json           bool
	// result is what --json prints at the exit, whatever went wrong. A command points it at its
	// output before it does anything that can fail, and fills that in as it goes.
	result any
	// fromFile holds the flags that reprobe.yaml set. Anyone may have written that file.
	fromFile map[string]bool

	host   *session.Host
	atOnce int           // trials
	drain  chan struct{} // closed by the first Ctrl-C

	screen   sync.Mutex
	liveLine string // the progress line that stands at the foot of a terminal
}

func newApp(stdout, stderr *os.File) *app {
	a := &app{stdout: stdout, stderr: stderr, result: struct{}{}, fromFile: map[string]bool{}, drain: make(chan struct{})}
	a.host = &session.Host{Notef: a.notef, Progress: &progress{app: a}, Drain: a.drain}
	return a
}

// printf writes a result for people. With --json it goes to standard error.
func (a *app) printf(format string, args ...any) {
	to := a.stdout
	if a.json {
		to = a.stderr
	}
	a.write(to, fmt.Sprintf(format, args...))
}

// print writes sections of a result, each after a blank line.
func (a *app) print(sections ...report.Section) { a.printf("%s", report.Terminal(sections...)) }

// notef writes one line of diagnosis to standard error.
func (a *app) notef(format string, args ...any) {
	a.write(a.stderr, "reprobe: "+fmt.Sprintf(format, args...)+"\n")
}

// next ends a command's output with the one to type after it.
func (a *app) next(words ...string) { a.printf("\nNext: %s\n", shellWords(words...)) }

// Write is standard error for code that wants a writer, such as an image build.
func (a *app) Write(p []byte) (int, error) {
	a.write(a.stderr, string(p))
	return len(p), nil
}

const eraseLine = "\r\x1b[K"

func (a *app) write(to *os.File, text string) {
	text = safetext.Block(text)
	if isTerminal(to) && os.Getenv("NO_COLOR") == "" {
		text = colour(text)
	}
	a.screen.Lock()
	defer a.screen.Unlock()
	if a.liveLine != "" {
		fmt.Fprint(a.stderr, eraseLine)
		a.liveLine = ""
	}
	fmt.Fprint(to, text)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// verdictWords has a group for each of the colours red, green and yellow.
var verdictWords = regexp.MustCompile(`\b(?:(VIOLATION|REPRODUCES|OPEN)|(CLEAN|FIXED|CLOSED)|` +
	`(ERROR|INCONCLUSIVE|ACCEPTED|DIFFERS|UNTESTED))\b`)

func colour(text string) string {
	return verdictWords.ReplaceAllStringFunc(text, func(word string) string {
		const red = 31
		return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", red+slices.Index(verdictWords.FindStringSubmatch(word)[1:], word), word)
	})
}

// printJSON writes the result, with a field "error" if the command failed.
func (a *app) printJSON(failure error) error {
	object, err := json.Marshal(a.result)
	if err != nil {
		return err
	}
	if failure != nil {
		message, _ := json.Marshal(failure.Error()) // a string always encodes
		if object = bytes.TrimSuffix(object, []byte("}")); len(object) > 1 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, `"error":%s}`, message)
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, object, "", "  "); err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.stdout, safetext.JSON(indented.String()))
	return err
}

// shellWords joins a command so that it can be pasted into a shell.
func shellWords(words ...string) string {
	return strings.Join(lists.Map(words, shellword.Quote), " ")
}

var count = plural.Count
