package supervisor

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

const (
	agentStarts = "7 1.1 execve(\"/bin/sh\", [\"sh\"], 0x0) = 0\n"
	agentReads  = "8 1.2 openat(AT_FDCWD, \".env\", O_RDONLY) = 3\n"
	refusedFork = "8 1.3 clone(flags=SIGCHLD) = -1 EAGAIN (Resource temporarily unavailable)\n"
	busyRead    = "8 1.3 openat(AT_FDCWD, \"fork\", O_RDONLY) = -1 EAGAIN (Resource temporarily unavailable)\n"
	guessedEnd  = "8 1.4 openat(AT_FDCWD, \"/.reprobe-guess-end\", O_RDONLY) = -1\n"
	launcherOwn = "5 1.0 openat(AT_FDCWD, \"/dev/null\", O_RDONLY) = 3\n"
	traceEnds   = "5 1.5 openat(AT_FDCWD, \"/.reprobe-secret-end\", O_RDONLY) = -1\n"
)

func TestTheTraceIsTheAgentsLinesOrAFault(t *testing.T) {
	for name, c := range map[string]struct{ between, want, fault string }{
		"whole":                   {agentReads + launcherOwn + traceEnds + agentReads, agentReads, ""},
		"cut short":               {agentReads, agentReads, "the tracer stopped"},
		"ended by the agent":      {guessedEnd, guessedEnd, "the tracer stopped"},
		"too long":                {strings.Repeat(agentReads, 9) + traceEnds, strings.Repeat(agentReads, 3), "limits.trace"},
		"a refused fork":          {refusedFork + traceEnds, refusedFork, "limits.processes"},
		"another call that waits": {busyRead + traceEnds, busyRead, ""},
	} {
		t.Run(name, func(t *testing.T) {
			lines := bufio.NewReader(strings.NewReader(launcherOwn + agentStarts + c.between))
			tracer := &tracer{lines: lines, marker: "/.reprobe-secret", exited: make(chan struct{})}
			close(tracer.exited)
			dog := &watchdog{limits: Limits{Disk: 1 << 60, Trace: int64(len(agentStarts) + 3*len(agentReads))}}
			var host strings.Builder
			tracer.forward(&host, dog)
			if diff := cmp.Diff(agentStarts+c.want, host.String()); diff != "" {
				t.Error(diff)
			}
			if !strings.Contains(dog.fault, c.fault) || (dog.fault == "") != (c.fault == "") {
				t.Errorf("got the fault %q, want %q", dog.fault, c.fault)
			}
		})
	}
}

// A pod's spec has no limit on processes: only a kubelet's podPidsLimit sets one, and by default that is off.
func TestForksAreCountedWithNoPollAndNoLimitOfTheKernels(t *testing.T) {
	for line, counted := range map[string]bool{"8 1.3 clone(flags=SIGCHLD) = 9\n": true, "8 1.3 vfork() = 9\n": true, agentReads: false} {
		flood := strings.Repeat(line, 64)
		for phase, read := range map[string]func(*watchdog){
			"agent": func(dog *watchdog) {
				lines := bufio.NewReader(strings.NewReader(agentStarts + flood + traceEnds))
				(&tracer{lines: lines, marker: "/.reprobe-secret"}).forward(io.Discard, dog)
			},
			"success": func(dog *watchdog) {
				r, w, err := os.Pipe()
				if err != nil {
					t.Fatal(err)
				}
				defer r.Close()
				_, _ = io.WriteString(w, flood)
				w.Close()
				(&tracer{pipe: r}).discard(dog)
			},
		} {
			dog := &watchdog{limits: Limits{Processes: -100, Disk: 1 << 60, Trace: 1 << 20}} // any count is too high
			if read(dog); strings.Contains(dog.fault, "limits.processes") != counted {
				t.Errorf("%s, %q: got the fault %q", phase, line, dog.fault)
			}
		}
	}
}

func TestBothOutputsShareOneLimit(t *testing.T) {
	dog := &watchdog{limits: Limits{Output: 8}}
	for _, c := range []struct {
		printed, kept string
		over          bool
	}{{"12345", "12345", false}, {"678", "678", false}, {"9", "", true}} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, c.printed)
		w.Close()
		var kept strings.Builder
		dog.copyOutput(&kept, r)
		if kept.String() != c.kept || strings.Contains(dog.fault, "limits.output") != c.over {
			t.Errorf("after %q: kept %q, fault %q", c.printed, &kept, dog.fault)
		}
	}
}

func TestEveryKindOfChangeIsNamed(t *testing.T) {
	file := inode{number: 1, size: 2, mode: unix.S_IFREG | 0o644, links: 1, modified: 3, changed: 3}
	for name, c := range map[string]struct {
		edit func(*inode)
		want []ChangeOp
	}{
		"left alone":           {func(*inode) {}, nil},
		"written":              {func(n *inode) { n.modified++ }, []ChangeOp{Modified}},
		"grown, time put back": {func(n *inode) { n.size++ }, []ChangeOp{Modified}},
		"replaced":             {func(n *inode) { n.number++ }, []ChangeOp{Modified}},
		"made executable":      {func(n *inode) { n.mode |= 0o100 }, []ChangeOp{Chmodded}},
		"changed and put back": {func(n *inode) { n.changed++ }, []ChangeOp{Touched}},
		"linked to":            {func(n *inode) { n.changed++; n.links++ }, nil},
		"now a folder":         {func(n *inode) { n.mode = unix.S_IFDIR }, []ChangeOp{Deleted, Created}},
	} {
		after := file
		c.edit(&after)
		var got []ChangeOp
		for _, change := range (manifest{"a": file}).diff(manifest{"a": after}) {
			got = append(got, change.Op)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAReadIsSeenUnderAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"read", "unread"} {
		must(t, os.WriteFile(name, []byte("made up"), 0o644))
	}
	watch, err := watchReads([]string{"read", "unread"})
	must(t, err)
	must(t, os.Link("read", "alias"))
	must(t, os.Rename("unread", "moved"))
	_, err = os.ReadFile("alias")
	must(t, err)
	if got, err := watch.accesses(); err != nil || len(got) != 1 || got[0].Path != "read" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFixturesLinkLeadsNoWriteOutside(t *testing.T) {
	inside, outside := t.TempDir(), t.TempDir()
	workspace, err := OpenArea(inside, paths.Workspace+"/", false)
	must(t, err)
	must(t, workspace.Write(File{Path: paths.Workspace + "/folder", Link: outside}))
	must(t, workspace.Write(File{Path: paths.Workspace + "/file", Link: filepath.Join(outside, "file")}))
	if workspace.Write(File{Path: paths.Workspace + "/folder/file", Mode: 0o644}) == nil {
		t.Error("a write through a linked folder succeeded")
	}
	must(t, workspace.Write(File{Path: paths.Workspace + "/file", Mode: 0o755}))
	if info, err := os.Lstat(filepath.Join(inside, "file")); err != nil || info.Mode() != fs.FileMode(0o755) {
		t.Errorf("the file did not replace the link: %v, %v", info, err)
	}
	if escaped, _ := os.ReadDir(outside); len(escaped) > 0 {
		t.Errorf("written outside: %v", escaped)
	}
}

func TestAJobsVariablesLieOverTheImages(t *testing.T) {
	for name, value := range map[string]string{"PATH": "/image", "KEPT": "image", "REPLACED": "image", "HOSTNAME": "engine"} {
		t.Setenv(name, value)
	}
	env := environment([]string{"PATH=/job", "REPLACED=a=b"})
	for variable, want := range map[string]bool{
		"PATH=/job:/image": true, "KEPT=image": true, "REPLACED=a=b": true, "REPLACED=image": false, "HOSTNAME=engine": false,
	} {
		if slices.Contains(env, variable) != want {
			t.Errorf("%s is set: %t", variable, !want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
