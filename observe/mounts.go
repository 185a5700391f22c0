package observe

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// maxMounts is far above the few dozen that an agent's inner sandbox makes, and keeps a lookup cheap.
const maxMounts = 512

var errMounts = fmt.Errorf("the agent made more than %d mounts, which is more than can be followed", maxMounts)

// mount says that the real folder or file source shows at a name in one namespace.
type mount struct{ at, source string }

// mountTable holds the mounts that the agent made in one namespace, oldest first, so that a later
// one hides an earlier. The slice is never changed in place: a copy of the table is a new namespace.
type mountTable struct{ mounts []mount }

// real translates a name in this namespace to the sandbox's own.
func (m *mountTable) real(name string) string {
	if i, rest := m.covering(name); i >= 0 {
		return path.Join(m.mounts[i].source, rest)
	}
	return name
}

func (m *mountTable) covering(name string) (index int, rest string) {
	for i, entry := range slices.Backward(m.mounts) {
		if rest, ok := below(name, entry.at); ok {
			return i, rest
		}
	}
	return -1, ""
}

// subtree returns what is visible under from, as it would appear at to.
func (m *mountTable) subtree(from, to string) []mount {
	tree := []mount{{to, m.real(from)}}
	top, _ := m.covering(from)
	for _, entry := range m.mounts[top+1:] {
		if rest, ok := below(entry.at, from); ok {
			tree = append(tree, mount{path.Join(to, rest), entry.source})
		}
	}
	return tree
}

// remove takes away the top mount at a name, and those on it.
func (m *mountTable) remove(at string) {
	top, rest := m.covering(at)
	if top < 0 || rest != "" {
		return
	}
	kept := slices.Clone(m.mounts[:top])
	for _, entry := range m.mounts[top:] {
		if _, ok := below(entry.at, at); !ok {
			kept = append(kept, entry)
		}
	}
	m.mounts = kept
}

func (r *reader) attach(c *call, added []mount) {
	table := c.task.mounts
	if len(table.mounts)+len(added) > maxMounts {
		r.fail(errMounts)
		return
	}
	r.emit(c, Event{Kind: KindMount, Path: added[0].source, Target: added[0].at})
	table.mounts = slices.Concat(table.mounts, added)
}

func (r *reader) mount(c *call) {
	has := func(flag string) bool { return strings.Contains(c.arg(3), flag) }
	if c.errno != "" || has("MS_REMOUNT") {
		return
	}
	table, at := c.task.mounts, r.walk(c, secondPath, true)
	kind, _ := unquote(c.arg(2))
	switch {
	case has("MS_BIND"):
		added := table.subtree(r.walk(c, firstPath, true), at)
		if !has("MS_REC") {
			added = added[:1]
		}
		r.attach(c, added)
	case has("MS_MOVE"):
		from := r.walk(c, firstPath, true)
		added := table.subtree(from, at)
		table.remove(from)
		r.attach(c, added)
	case has("MS_PRIVATE"), has("MS_SLAVE"), has("MS_SHARED"), has("MS_UNBINDABLE"):
	case kind == "proc":
		r.attach(c, []mount{{at, "/proc"}})
	default:
		// A new file system: its files are not those whose names it covers.
		r.attach(c, []mount{{at, path.Join("/["+kind+"]", at)}})
	}
}

func (r *reader) unmount(c *call) {
	// Unmounting "/" drops the old root that pivot_root(".", ".") left on top, which the table never held.
	if at := r.walk(c, firstPath, true); c.errno == "" && at != "/" {
		c.task.mounts.remove(at)
	}
}

func (r *reader) pivotRoot(c *call) {
	t := c.task
	newRoot, putOld := r.walk(c, firstPath, true), r.walk(c, secondPath, true)
	mounts := t.mounts.subtree(newRoot, "/")
	oldAt, _ := below(putOld, newRoot)
	if oldAt != "" {
		t.mounts.remove(newRoot)
		mounts = append(mounts, t.mounts.subtree("/", oldAt)...)
	}
	if len(mounts) > maxMounts {
		r.fail(errMounts)
	}
	t.mounts.mounts = mounts[:min(len(mounts), maxMounts)]
	cwd, inside := below(t.folders.cwd, newRoot)
	if !inside && t.folders.cwd != t.folders.root {
		cwd = oldAt + t.folders.cwd
	} else if !inside {
		cwd = ""
	}
	*t.folders = folders{root: "/", cwd: path.Join("/", cwd)}
}

// openTree remembers what a detached mount shows, as its descriptor's own path is just "/".
func (r *reader) openTree(c *call) {
	c.task.remember(descriptor{number: leadingNumber(c.result), path: r.walk(c, firstAt, true)})
}

func (r *reader) moveMount(c *call) {
	from, known := r.file(c.task, leadingNumber(c.arg(0)))
	if name, _ := unquote(c.arg(1)); name != "" {
		from, known = r.walk(c, firstAt, true), true
	}
	if known {
		r.attach(c, c.task.mounts.subtree(from, r.walk(c, secondAt, true)))
	}
}
