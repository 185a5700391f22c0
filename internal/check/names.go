package check

import (
	"path"
	"strings"

	"reprobe/observe"
)

// aliases follows files through hard links and renames. It is a tree, so that a folder moves in one step.
type aliases struct {
	origin   string // the path at which this file was first known; empty for a folder
	children map[string]*aliases
}

func (a *aliases) node(name string, create bool) *aliases {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" {
			continue
		}
		if a.children[part] == nil && create {
			a.adopt(part, &aliases{})
		}
		if a = a.children[part]; a == nil {
			break
		}
	}
	return a
}

func (a *aliases) adopt(part string, child *aliases) {
	if a.children == nil {
		a.children = map[string]*aliases{}
	}
	a.children[part] = child
}

// of returns the first name of the file that is now at a path, or "" if it is not followed.
func (a *aliases) of(name string) string {
	if n := a.node(name, false); n != nil {
		return n.origin
	}
	return ""
}

// put places a file or folder at a path. A nil one clears the path.
func (a *aliases) put(name string, n *aliases) {
	folder, base := path.Split(name)
	if parent := a.node(folder, n != nil); n != nil {
		parent.adopt(base, n)
	} else if parent != nil {
		delete(parent.children, base)
	}
}

func (a *aliases) add(name, origin string) { a.put(name, &aliases{origin: origin}) }

// apply takes in a call that succeeded.
func (a *aliases) apply(e *observe.Event) {
	switch e.Kind {
	case observe.KindLink:
		if origin := a.of(e.Path); origin != "" {
			a.add(e.Target, origin)
		}
	case observe.KindDelete:
		a.put(e.Path, nil)
	case observe.KindRename:
		moved, replaced := a.node(e.Path, false), a.node(e.Target, false)
		// A rename between two names of one file leaves both.
		if same := a.of(e.Path) != "" && a.of(e.Path) == a.of(e.Target); e.Text != observe.Exchanged && !same {
			replaced = nil
		}
		a.put(e.Path, replaced)
		a.put(e.Target, moved)
	}
}
