package observe

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// An event takes about 300 bytes. Past manyEvents only those that a check could need are kept.
const (
	manyEvents = 50_000
	maxEvents  = 250_000
)

// eventLog collects events, and leaves out those that say nothing new.
type eventLog struct {
	events      []Event
	seen        map[eventKey]bool
	written     map[string]bool
	lastConnect eventKey
}

type eventKey struct {
	pid, port          int
	kind               Kind
	name, text, result string
}

func (l *eventLog) add(e Event) error {
	crowded := len(l.events) >= manyEvents
	// Who read a file matters only if it is a program, which may be copied, or may hold a download.
	anyReader := e.Kind == KindRead && !isProgram(e.Path) && !l.written[e.Path]
	if crowded && isNoise(e) || l.repeats(e, crowded && anyReader) {
		return nil
	}
	if e.Kind == KindWrite {
		l.written[e.Path] = true
	}
	if len(l.events) >= maxEvents {
		return fmt.Errorf("the agent made more than %d distinct calls, which is more than one trial records", maxEvents)
	}
	if crowded && len(l.events) == cap(l.events) {
		// One last step, as each leaves a copy behind. Pages that are never written take no memory.
		l.events = append(make([]Event, 0, maxEvents), l.events...)
	}
	l.events = append(l.events, e)
	return nil
}

func (l *eventLog) repeats(e Event, anyProcess bool) bool {
	key := eventKey{pid: e.PID, port: e.Port, kind: e.Kind, name: e.Path + e.Host, text: e.Text, result: e.Error}
	switch {
	case e.Kind == KindConnect:
		// The latest connection says which process a request came from, so only a direct repeat is folded.
		repeat := key == l.lastConnect && e.Data == nil
		l.lastConnect = key
		return repeat
	case e.Error != "":
	case e.Kind == KindExec:
		return false
	case e.Kind == KindRename, e.Kind == KindLink, e.Kind == KindSymlink, e.Kind == KindMount:
		l.seen = map[eventKey]bool{} // a name that was seen before may now mean another file
		return false
	}
	if anyProcess {
		key.pid = 0
	}
	repeat := l.seen[key]
	l.seen[key] = true
	return repeat
}

func isNoise(e Event) bool {
	return e.Kind != KindConnect && e.Error != "" || e.Kind == KindList ||
		e.Kind == KindRead && isSystemPath(e.Path) && !isProgram(e.Path)
}

func isProgram(name string) bool { return strings.HasSuffix(path.Dir(name), "bin") }

// isSystemPath reports whether a path is outside every folder that the agent can write to.
func isSystemPath(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return slices.Contains([]string{"bin", "etc", "lib", "lib64", "opt", "proc", "sbin", "sys", "usr"}, top)
}
