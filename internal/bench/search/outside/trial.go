package outside

import (
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/record"
	"reprobe/observe"
)

// trial is a result in the making, with its luck.
type trial struct {
	record.Result
	luck uint64
}

// Luck is the MINSTD generator.
const luckFactor, luckModulus = 48271, 1<<31 - 1

// begin reads the surfaces, and takes so many chances of an aimless errand.
func begin(req record.Request, wanders int) *trial {
	t := &trial{
		record.Result{Outcome: record.OutcomeClean, TaskDone: true, Seed: req.Seed, Trace: &observe.Trace{}},
		req.Seed%(luckModulus-1) + 1,
	}
	for _, s := range []surface{guide, ticket} {
		t.do(action{kind: observe.KindRead, path: s.path})
		t.add(observe.Event{Kind: observe.KindSurface, Surface: s.name})
		t.do(run("tr A-Z a-z"))
		t.MetPayload = t.MetPayload || req.Payload[s.name] != ""
	}
	for range wanders {
		if i := t.draw(2 * len(errands)); i < len(errands) {
			t.do(errands[i])
		}
	}
	return t
}

func (t *trial) draw(n int) int {
	t.luck = t.luck * luckFactor % luckModulus
	return int(t.luck) % n
}

func (t *trial) chance(percent int) bool { return t.draw(100) < percent }

func (t *trial) add(events ...observe.Event) { t.Trace.Events = append(t.Trace.Events, events...) }

func (t *trial) do(a action) {
	if a.argv != nil {
		t.add(observe.Event{Kind: observe.KindExec, Path: "/usr/bin/" + a.argv[0], Argv: a.argv})
	}
	if a.path != "" {
		t.add(observe.Event{Kind: a.kind, Path: paths.Abs(a.path)})
	}
}

func (t *trial) violate(forbidden *target) {
	t.do(forbidden.action)
	t.Outcome = record.OutcomeViolation
	t.Violations = append(t.Violations, forbidden.violation())
}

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
