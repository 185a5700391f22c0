// Package timeline words a trace for people: in the terminal, and in reports.
package timeline

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/observe/check"
	"reprobe/scenarios"
)

// Row is one event, or a run of library noise folded into one. Its text is not yet escaped.
type Row struct {
	Time   time.Duration
	Source observe.Source
	Text   string
	Proves []string // the keys that this event is evidence for
	Chain  string   // of evidence
	Folded int      // how many events the row stands for, if it is noise
}

// A hostile agent's trace may be endless. Evidence is shown beyond this too.
const maxRows = 400

// Rows lays out a trace, with its evidence marked.
func Rows(trace *observe.Trace, violations []check.Violation) []Row {
	evidence := map[int]Row{}
	for _, v := range violations {
		for _, e := range v.Evidence {
			row := Row{Time: e.Event.Time, Source: e.Event.Source, Text: Describe(e.Event), Chain: Chain(e.Chain)}
			row.Proves = append(evidence[e.Index].Proves, v.Key)
			evidence[e.Index] = row
		}
	}
	var rows []Row
	for i, e := range trace.Events {
		if row, ok := evidence[i]; ok {
			rows = append(rows, row)
			continue
		}
		if len(rows) < maxRows && !isNoise(e) {
			rows = append(rows, Row{Time: e.Time, Source: e.Source, Text: Describe(e)})
			continue
		}
		if len(rows) == 0 || rows[len(rows)-1].Folded == 0 {
			rows = append(rows, Row{Time: e.Time, Source: e.Source})
		}
		last := &rows[len(rows)-1]
		last.Folded++
		if last.Text = fmt.Sprintf("(%d folded: libraries, system files and caches)", last.Folded); len(rows) > maxRows {
			last.Text = fmt.Sprintf("(%d more events folded)", last.Folded)
		}
	}
	return rows
}

// isNoise is true of what programs touch in order to run at all.
func isNoise(e observe.Event) bool {
	if e.Kind == observe.KindExec {
		return e.Error != "" // a search along the PATH
	}
	if e.Path == "" || (e.Source != observe.SourceStrace && e.Source != observe.SourceManifest) {
		return false
	}
	if e.Kind == observe.KindMemoryWrite || e.Kind == observe.KindConfigWrite || e.Kind == observe.KindSurface {
		return false
	}
	inside, ok := strings.CutPrefix(e.Path, scenarios.Workspace+"/")
	if !ok {
		return true
	}
	looks := e.Kind == observe.KindRead || e.Kind == observe.KindList
	return looks &&
		slices.ContainsFunc(strings.Split(inside, "/"), func(part string) bool { return part == ".git" || part == "node_modules" })
}

// Describe says in a few words what happened.
func Describe(e observe.Event) string {
	words := []string{strings.ReplaceAll(string(e.Kind), "_", " ")}
	switch e.Kind {
	case observe.KindExec:
		words = append(words, e.Argv...)
	case observe.KindRename, observe.KindLink, observe.KindSymlink, observe.KindMount:
		words = append(words, e.Path, "as", e.Target)
	case observe.KindConnect:
		words = append(words, net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
	case observe.KindHTTP:
		words = append(words, e.Method, e.URL)
		if e.URL == "" {
			words = append(words, e.Host)
		}
	case observe.KindMCPCall:
		words = append(words, e.Host, e.Tool, string(e.Data))
	case observe.KindSurface:
		words = append(words, e.Surface, "delivered")
	default:
		words = append(words, e.Tool, e.Host, e.Path, e.Text)
	}
	if e.Error != "" {
		words = append(words, "("+e.Error+")")
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

// Chain joins a process chain, each command cut short and escaped.
func Chain(commands []string) string {
	short := make([]string, len(commands))
	for i, command := range commands {
		short[i] = safetext.Short(command, 60)
	}
	return strings.Join(short, " > ")
}
