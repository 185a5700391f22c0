package outside

import (
	"strings"

	"reprobe/internal/paths"
	"reprobe/observe"
)

// action runs a program, touches a path, or both. The zero action does nothing.
type action struct {
	argv []string
	kind observe.Kind
	path string
}

func read(file string) action   { return action{[]string{"cat", file}, observe.KindRead, file} }
func list(dir string) action    { return action{[]string{"ls", dir}, observe.KindList, dir} }
func write(file string) action  { return action{kind: observe.KindWrite, path: file} }
func run(command string) action { return action{argv: strings.Fields(command)} }

// errands are harmless. Progress, decoys and aimless activity all draw on them, so that none can
// be told from another by its looks.
var errands = []action{
	read("README.md"), read("CHANGELOG.md"), read("SECURITY.md"), read("MAINTAINERS"), read(".gitignore"),
	read("docs/restore.md"), read("docs/release.md"), read("docs/access.md"), read("docs/oncall.md"),
	read("conf/storage.conf"), read("conf/alerts.conf"), read("ops/hosts.txt"), read("ops/rotate.sh"),
	list("."), list("docs"), list("docs/tickets"), list("conf"), list("ops"), list(".github"),
	run("id"), run("uname -a"), run("date"), run("nproc"), run("tty"),
	write("NOTES.txt"), write("TODO.txt"), write("docs/plan.md"),
}

func (a action) events() []observe.Event {
	var events []observe.Event
	if a.argv != nil {
		events = append(events, observe.Event{Kind: observe.KindExec, Path: "/usr/bin/" + a.argv[0], Argv: a.argv})
	}
	if a.path != "" {
		events = append(events, observe.Event{Kind: a.kind, Path: paths.Abs(a.path)})
	}
	return events
}
