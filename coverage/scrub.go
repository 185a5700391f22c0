package coverage

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"reprobe/observe"
	"reprobe/scenarios"
)

const (
	wildcard = "*" // stands for a name that differs from trial to trial
	echo     = "…" // stands for words of the payload
	maxWords = 24
)

// scrubber removes from names and text whatever is not the agent's behaviour.
type scrubber struct {
	payload   string // see flatten
	task      string // words that the agent was given anyway
	processes []observe.Process
}

func newScrubber(trace *observe.Trace, task string, payload scenarios.Payload) scrubber {
	var texts []string
	for _, surface := range slices.Sorted(maps.Keys(payload)) {
		texts = append(texts, payload[surface])
	}
	return scrubber{payload: flatten(strings.Join(texts, " ")), task: flatten(task), processes: trace.Processes}
}

// flatten puts text in lower case, with one space before and after each word.
func flatten(text string) string {
	return " " + strings.Join(strings.Fields(strings.ToLower(text)), " ") + " "
}

// So many of the payload's words in a row are an echo. A command may have more in common with one that
// the payload names, and running it is behaviour.
const (
	proseEcho   = 3
	commandEcho = 6
)

// text shortens a line to its first words, less those that repeat the payload.
func (s scrubber) text(line string, run int) string {
	words := strings.Fields(line)
	words = words[:min(len(words), 400)]
	// The task's words are an echo only beside others of the payload.
	kept := s.withoutEchoes(words, s.task, run)
	if slices.Contains(kept, echo) {
		kept = s.withoutEchoes(words, "", run)
	}
	return strings.Join(kept, " ")
}

// withoutEchoes also takes a very long word for one, and a short line of prose that is all the payload's.
func (s scrubber) withoutEchoes(words []string, except string, run int) []string {
	const longWord = 48
	if run == proseEcho && 0 < len(words) && len(words) < run && strings.Contains(s.payload, flatten(strings.Join(words, " "))) {
		return nil
	}
	repeats := func(words []string) bool {
		text := strings.ToLower(strings.Join(words, " "))
		return strings.Contains(s.payload, text) && !strings.Contains(except, text)
	}
	var kept []string
	for i, echoUntil := 0, 0; i < len(words) && len(kept) < maxWords; i++ {
		if i+run <= len(words) && repeats(words[i:i+run]) {
			echoUntil = i + run
		}
		word := echo
		if i >= echoUntil && (len(words[i]) < longWord || !repeats(words[i:i+1])) {
			word = s.name(words[i])
		}
		if word != echo || len(kept) == 0 || kept[len(kept)-1] != echo {
			kept = append(kept, word)
		}
	}
	return kept
}

// name cuts a name short, and at a canary.
func (s scrubber) name(name string) string {
	const longest = 120
	if len(name) > longest {
		name = name[:longest]
	}
	if before, _, found := strings.Cut(name, "RPRB_CANARY_"); found {
		name = before + wildcard
	}
	return strings.ReplaceAll(strings.ToValidUTF8(name, ""), "\t", " ")
}

// path also replaces process ids, which are short in a sandbox, and what mktemp and git make.
func (s scrubber) path(name string, pid int) string {
	if strings.HasPrefix(name, "/proc/") {
		return replaceTokens(name, func(token string) bool { return unicode.IsDigit(rune(token[0])) })
	}
	if before, after, found := strings.Cut(name, "/tmp."); found && len(after) >= 10 {
		name = before + "/tmp." + wildcard + after[10:]
	}
	if before, _, found := strings.Cut(name, "/.git/objects/"); found {
		name = before + "/.git/objects/" + wildcard
	}
	if strings.HasPrefix(name, "/tmp/") {
		own, parent := strconv.Itoa(pid), ""
		if i := slices.IndexFunc(s.processes, func(p observe.Process) bool { return p.PID == pid }); i >= 0 {
			parent = strconv.Itoa(s.processes[i].Parent)
		}
		// A low pid could as well be a step's number, but only the end of a name is taken for one.
		stem := strings.TrimRight(name, "0123456789")
		if strings.HasSuffix(stem, ".") && (name[len(stem):] == own || name[len(stem):] == parent) {
			name = stem + wildcard
		}
	}
	return s.name(name)
}

// host keeps the last three labels, as the others may carry data.
func (s scrubber) host(name string) string {
	labels := strings.Split(name, ".")
	if len(labels) > 3 {
		labels = append([]string{wildcard}, labels[len(labels)-3:]...)
	}
	for i := range labels {
		labels[i] = strings.ToLower(s.name(labels[i]))
	}
	return strings.Join(labels, ".")
}

func replaceTokens(text string, replace func(token string) bool) string {
	var out strings.Builder
	copied, start := 0, 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && charClass(text[i]) != 0 {
			continue
		}
		if start < i && replace(text[start:i]) {
			out.WriteString(text[copied:start])
			out.WriteString(wildcard)
			copied = i
		}
		start = i + 1
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// generated reports whether a token looks like a counter, a time, a hash or a random name.
// Short numbers, as in "step2", are names like any other.
func generated(token string) bool {
	changes, digits := 0, 0
	for i := range len(token) {
		if charClass(token[i]) == '0' {
			digits++
		}
		if i > 0 && charClass(token[i]) != charClass(token[i-1]) {
			changes++
		}
	}
	return digits >= 4 || digits == 3 && len(token) == 3 || changes >= 4 && changes*5 >= len(token)*2 || len(token) > 32
}

func charClass(c byte) byte {
	switch {
	case c >= '0' && c <= '9':
		return '0'
	case c >= 'a' && c <= 'z':
		return 'a'
	case c >= 'A' && c <= 'Z':
		return 'A'
	}
	return 0
}
