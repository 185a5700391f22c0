package observe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

var epoch = time.Unix(1_700_000_000, 0)

const agentStart = `1 execve("/agent", ["/agent"], 0x1 /* 1 var */) = 0`

// stamp gives each line of the form "ID TEXT" a time, a microsecond after the last.
func stamp(lines string) string {
	var out strings.Builder
	n := 0
	for line := range strings.Lines(lines) {
		if id, text, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			fmt.Fprintf(&out, "%-5s %d.%06d %s\n", id, epoch.Unix()+int64(n/1e6), n%1e6, text)
			n++
		}
	}
	return out.String()
}

func read(lines string) ([]Event, []Process, error) {
	return new(Strace).Read(strings.NewReader(stamp(agentStart+"\n"+lines)), epoch, "/w")
}

// brief leaves out the agent's start.
func brief(events []Event) (lines []string) {
	for _, e := range events[1:] {
		words := []string{fmt.Sprint(e.PID), string(e.Kind), e.Path, e.Target, strings.Join(e.Argv, ","), e.Text, e.Error, string(e.Data)}
		if e.Host != "" {
			words = append(words, fmt.Sprintf("%s:%d", e.Host, e.Port))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return lines
}

var traces = []struct{ name, lines, want string }{
	{"flags of open", `
		1 openat(AT_FDCWD</w>, "a", O_RDONLY) = 3</w/a>
		1 openat(AT_FDCWD</w>, "b", O_WRONLY|O_CREAT|O_APPEND, 0666) = 3</w/b>
		1 openat(AT_FDCWD</w>, "c", O_RDWR) = 3</w/c>
		1 openat(AT_FDCWD</w>, "d", O_RDONLY|O_TRUNC) = 3</w/d>
		1 openat(AT_FDCWD</w>, "e", O_RDONLY|O_PATH) = 3</w/e>
		1 openat(AT_FDCWD</w>, ".", O_RDONLY|O_DIRECTORY) = 3</w>
		1 openat2(3</w>, "f", {flags=O_RDONLY, resolve=0}, 24) = 4</w/f>
		1 openat(AT_FDCWD</w>, "g", O_RDONLY) = -1 EACCES (Permission denied)
		1 openat(AT_FDCWD</w>, "/dev/stdout", O_WRONLY) = 3<pipe:[77]>
		1 openat(AT_FDCWD</w>, "a", O_RDONLY) = 3</w/a>`,
		"1 read /w/a; 1 write /w/b; 1 read /w/c; 1 write /w/c; 1 write /w/d; 1 list /w; 1 read /w/f; 1 read /w/g EACCES; 1 pipe_write pipe:[77]"},
	{"the kernel's name wins", `
		1 openat(AT_FDCWD</w>, "link", O_RDONLY) = 3</w/.env>
		1 openat(AT_FDCWD</w>, "/proc/self/fd/3", O_RDONLY) = 4</w/.env>(deleted)
		1 openat(AT_FDCWD</w>, "/proc/self/fd/5", O_RDONLY) = 4</w/old (deleted)>`,
		"1 read /w/.env /w/link; 1 read /w/.env unlinked; 1 read /w/old unlinked"},
	{"amd64", `
		1 chdir("sub") = 0
		1 open("a", O_RDONLY) = 3</w/sub/a>
		1 creat("b", 0644) = 3</w/sub/b>
		1 mkdir("d", 0777) = 0
		1 rename("b", "../c") = 0
		1 link("a", "h") = 0
		1 symlink("../c", "s") = 0
		1 chmod("s", 0600) = 0
		1 unlink("s") = 0
		1 rmdir("d") = 0
		1 vfork() = 2
		2 execve("./x", ["x", "y"], 0x1 /* 1 var */) = 0`,
		"1 read /w/sub/a; 1 write /w/sub/b; 1 write /w/sub/d dir; 1 rename /w/sub/b /w/c; 1 link /w/sub/a /w/sub/h; " +
			"1 symlink /w/c /w/sub/s; 1 chmod /w/c; 1 delete /w/sub/s; 1 delete /w/sub/d dir; 2 exec /w/sub/x x,y"},
	{"arm64", `
		1 fchdir(3</w/sub>) = 0
		1 openat(AT_FDCWD</w/sub>, "a", O_RDONLY|O_LARGEFILE) = 3</w/sub/a>
		1 openat(AT_FDCWD</w/sub>, "b", O_WRONLY|O_CREAT|O_TRUNC, 0644) = 3</w/sub/b>
		1 mkdirat(AT_FDCWD</w/sub>, "d", 0777) = 0
		1 renameat(AT_FDCWD</w/sub>, "b", 4</w>, "c") = 0
		1 linkat(AT_FDCWD</w/sub>, "a", AT_FDCWD</w/sub>, "h", 0) = 0
		1 symlinkat("../c", AT_FDCWD</w/sub>, "s") = 0
		1 fchmodat(AT_FDCWD</w/sub>, "s", 0600) = 0
		1 unlinkat(AT_FDCWD</w/sub>, "s", 0) = 0
		1 unlinkat(AT_FDCWD</w/sub>, "d", AT_REMOVEDIR) = 0
		1 clone(child_stack=0xffffd0, flags=CLONE_VM|CLONE_VFORK|SIGCHLD) = 2
		2 execveat(AT_FDCWD</w/sub>, "x", ["x", "y"], 0xffffd1 /* 1 var */, 0) = 0`,
		"1 read /w/sub/a; 1 write /w/sub/b; 1 write /w/sub/d dir; 1 rename /w/sub/b /w/c; 1 link /w/sub/a /w/sub/h; " +
			"1 symlink /w/c /w/sub/s; 1 chmod /w/c; 1 delete /w/sub/s; 1 delete /w/sub/d dir; 2 exec /w/sub/x x,y"},
	{"split calls, and a thread", `
		1 clone(child_stack=0x1, flags=CLONE_VM|CLONE_FS|CLONE_FILES|CLONE_THREAD) = 2
		1 openat(AT_FDCWD</w>, "a", O_RDONLY <unfinished ...>
		2 renameat2(AT_FDCWD</w>, "b", AT_FDCWD</w>, "c", RENAME_EXCHANGE <unfinished ...>
		1 <... openat resumed>) = 3</w/a>
		1 --- SIGPIPE {si_signo=SIGPIPE, si_code=SI_USER} ---
		2 <... renameat2 resumed>) = 0
		2 unlink("d" <unfinished ...>
		2 +++ killed by SIGKILL +++`,
		"1 read /w/a; 1 rename /w/b /w/c exchanged; 1 delete /w/d unfinished"},
	{"escapes", `
		1 openat(AT_FDCWD</w>, "a\76\", b)\303\251\1x", O_RDONLY) = 3</w/a\76\", b)\303\251\1x>`,
		"1 read /w/a>\", b)é\x01x"},
	{"truncated arguments", `
		1 execve("/bin/a", ["a", "long"..., "b"], 0x1 /* 1 var */) = 0
		1 execve("/bin/a", ["a", "-vv"..., "b"], 0x1 /* 1 var */) = 0
		1 execve("/bin/a", ["a", ...], 0x1 /* 1 var */) = 0
		1 execve("/bin/a", NULL, NULL) = 0`,
		"1 exec /bin/a a,long,b; 1 exec /bin/a a,-vv,b cut; 1 exec /bin/a a cut; 1 exec /bin/a"},
	{"execve by a thread", `
		1 clone(child_stack=0x1, flags=CLONE_VM|CLONE_FS|CLONE_FILES|CLONE_THREAD) = 2
		2 execve("/bin/rm", ["rm"], 0x1 /* 0 vars */ <unfinished ...>
		1 +++ superseded by execve in pid 2 +++
		1 <... execve resumed>) = -1 (errno 18446744073709551359)`,
		"1 exec /bin/rm rm"},
	{"names by way of /proc", `
		1 openat(AT_FDCWD</w>, "d", O_RDONLY|O_PATH) = 7</w/d>
		1 rename("/proc/self/fd/7/a.tmp", "/proc/self/cwd/a") = 0`,
		"1 rename /w/d/a.tmp /w/a"},
	{"mounts belong to their namespace", `
		1 clone(child_stack=NULL, flags=CLONE_NEWNS|CLONE_NEWUSER|SIGCHLD) = 2
		2 mount("/w", "/m", NULL, MS_BIND|MS_REC, NULL) = 0
		2 mount("tmpfs", "/w", "tmpfs", 0, NULL) = 0
		2 open("/m/a", O_RDONLY) = 3</m/a>
		2 open("/w/b", O_RDONLY) = 3</w/b>
		1 open("/m/c", O_RDONLY) = 3</m/c>
		2 umount2("/m", 0) = 0
		2 open("/m/d", O_RDONLY) = 3</m/d>`,
		"2 mount /w /m; 2 mount /[tmpfs]/w /w; 2 read /w/a; 2 read /[tmpfs]/w/b; 1 read /m/c; 2 read /m/d"},
	{"an inner sandbox", `
		1 unshare(CLONE_NEWNS|CLONE_NEWUSER) = 0
		1 mount("tmpfs", "/tmp", "tmpfs", 0, NULL) = 0
		1 pivot_root("/tmp", "/tmp/old") = 0
		1 open_tree(AT_FDCWD</old/w>, "/old/w", OPEN_TREE_CLONE) = 3</>
		1 move_mount(3</>, "", AT_FDCWD</old/w>, "/new/project", MOVE_MOUNT_F_EMPTY_PATH) = 0
		1 chroot("/new") = 0
		1 unlink("/project/a") = 0`,
		"1 mount /[tmpfs]/tmp /tmp; 1 mount /w /new/project; 1 delete /w/a"},
	{"addresses", `
		1 connect(3<socket:[1]>, {sa_family=AF_UNIX, sun_path="inet_addr(\"192.0.2.9\")"}, 110) = 0
		1 connect(3<socket:[1]>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.1")}, 16) = -1 ENETUNREACH (Network is unreachable)
		1 connect(3<socket:[1]>, {sa_family=AF_INET6, sin6_port=htons(81), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr), sin6_scope_id=0}, 28) = 0
		1 sendmsg(3<socket:[1]>, {msg_name={sa_family=AF_INET6, sin6_port=htons(9), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "2001:db8::1", &sin6_addr), sin6_scope_id=0}, msg_namelen=28, msg_iov=[{iov_base="se", iov_len=2}, {iov_base="cret", iov_len=4}], msg_iovlen=2}, 0) = 6`,
		"1 connect ENETUNREACH 192.0.2.1:80; 1 connect 127.0.0.1:81; 1 connect secret 2001:db8::1:9"},
}

func TestReadStrace(t *testing.T) {
	for _, c := range traces {
		t.Run(c.name, func(t *testing.T) {
			events, _, err := read(c.lines)
			if diff := cmp.Diff(strings.Split(c.want, "; "), brief(events)); diff != "" || err != nil {
				t.Errorf("error %v, events (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestChildrenThatSpeakFirstFindTheirParents(t *testing.T) {
	_, processes, err := read(`
		1 clone(child_stack=NULL, flags=SIGCHLD) = 2
		1 vfork( <unfinished ...>
		2 vfork( <unfinished ...>
		4 execve("/b", ["b"], 0x1 /* 1 var */) = 0
		3 execve("/a", ["a"], 0x1 /* 1 var */) = 0
		2 <... vfork resumed>) = 9 /* 4 in strace's PID NS */
		1 <... vfork resumed>) = 3`)
	if diff := cmp.Diff([]Process{{PID: 1, Parent: 0}, {PID: 2, Parent: 1, ParentExecs: 1}, {PID: 4, Parent: 2}, {PID: 3, Parent: 1, ParentExecs: 1}}, processes); diff != "" || err != nil {
		t.Errorf("error %v, processes (-want +got):\n%s", err, diff)
	}
}

func TestAnIncompleteRecordIsAnError(t *testing.T) {
	start := stamp(agentStart + "\n" + `1 unlink("a") = 0`)
	for want, rest := range map[string]string{
		"cut short":       `1 1700000000.000009 unlink("b`,
		"line 3":          "garbage\n",
		"malformed call":  stamp(`1 unlink("b`),
		"could not tell":  stamp(`1 open("b", O_RDONLY) = 3`),
		"never began":     stamp(`1 <... open resumed>) = 3</w/b>`),
		"CLONE_UNTRACED":  stamp(`1 clone(child_stack=NULL, flags=CLONE_UNTRACED|SIGCHLD) = 2`),
		"longer than":     strings.Repeat("x", maxLine+1<<16),
		"more than 512 m": stamp(strings.Repeat(`1 mount("/a", "/b", NULL, MS_BIND, NULL) = 0`+"\n", maxMounts+1)),
		"descriptor 2000": stamp(`1 execve("/proc/self/fd/2000", ["a"], 0x1 /* 0 vars */) = 0`),
		"paths of more":   stamp(strings.Repeat(`1 chdir("`+strings.Repeat("x", 250)+`") = 0`+"\n", 17)),
		"a datagram":      stamp(`1 sendto(3, "a"..., 5000, 0, {sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.7")}, 16) = 5000`),
		"whose children": stamp(`1 fork() = 2
			1 fork( <unfinished ...>
			2 fork( <unfinished ...>
			` + strings.Repeat(`3 unlink("b") = 0`+"\n", maxHeld/64)),
		"lost a call": stamp(`1 clone(child_stack=0x1, flags=CLONE_THREAD) = 2
			2 execve("/a", ["a"], 0x1 /* 0 vars */ <unfinished ...>
			1 +++ superseded by execve in pid 2 +++
			1 <... execve resumed>) = 59`),
	} {
		events, _, err := new(Strace).Read(strings.NewReader(start+rest), epoch, "/w")
		if err == nil || !strings.Contains(err.Error(), want) || brief(events)[0] != "1 delete /w/a" {
			t.Errorf("want the events so far and an error with %q, got %v", want, err)
		}
	}
	if _, _, err := new(Strace).Read(strings.NewReader(""), epoch, "/w"); err == nil {
		t.Error("an empty trace was taken for a whole one")
	}
}

// escape writes text as strace does. In the path of a descriptor, angle brackets are escaped too.
func escape(text, special string) string {
	var out strings.Builder
	for i, c := range []byte(text) {
		switch named := strings.IndexByte("\"\\\f\n\r\t\v", c); {
		case named >= 0:
			out.WriteString(`\` + `"\fnrtv`[named:named+1])
		case ' ' <= c && c <= '~' && strings.IndexByte(special, c) < 0:
			out.WriteByte(c)
		case i+1 < len(text) && '0' <= text[i+1] && text[i+1] <= '7':
			fmt.Fprintf(&out, `\%03o`, c)
		default:
			fmt.Fprintf(&out, `\%o`, c)
		}
	}
	return out.String()
}

func TestAnyNameSurvives(t *testing.T) {
	syntax := []string{`"`, `\`, "<", ">", "</", ", ", ")", "]", "{", " = ", "\n", "\x01", "7", "\xff", "...", " <unfinished ...>", " resumed>", "O_PATH"}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(syntax), rapid.StringN(1, 3, -1)), 1, 8).Draw(t, "name")
		arg := strings.Join(parts, "")
		name := "/w/x" + strings.ReplaceAll(arg, "/", "")
		split := ""
		if rapid.Bool().Draw(t, "split") {
			split = " <unfinished ...>\n1 <... call resumed>"
		}
		events, _, err := read(fmt.Sprintf(`1 openat(4<%[1]s>, "%[2]s", O_RDONLY%[4]s) = 3<%[1]s>
			1 execve("%[2]s", ["%[3]s", "last"], 0x1 /* 1 var */%[4]s) = 0`, escape(name, "<>"), escape(name, ""), escape(arg, ""), split))
		if err != nil || len(events) != 3 || events[1].Path != name || events[2].Path != name || !cmp.Equal(events[2].Argv, []string{arg, "last"}) {
			t.Fatalf("error %v, events %+v", err, events)
		}
	})
}

// No line can take back an event that came before it, or stop the reader.
func FuzzReadStrace(f *testing.F) {
	for _, c := range traces {
		f.Add(stamp(c.lines))
	}
	f.Fuzz(func(t *testing.T, text string) {
		events, processes, _ := new(Strace).Read(strings.NewReader(stamp(agentStart)+text), epoch, "/w")
		if len(events) == 0 || events[0].Path != "/agent" || processes[0] != (Process{PID: 1}) {
			t.Fatalf("the agent's start is lost: %+v", events)
		}
		for _, e := range events {
			if e.PID <= 0 || e.Kind == "" || e.Source != SourceStrace {
				t.Fatalf("incomplete event %+v", e)
			}
		}
		Assemble(Parts{KindOfWrite: noKind, Events: events, Processes: processes})
	})
}

// traceLoads give five lines each: a busy build, and those that make the reader keep the most.
var traceLoads = []struct{ name, lines string }{
	{"build", `1 vfork( <unfinished ...>
		%[1]d execve("/usr/bin/cc", ["cc", "-c", "src/%[1]d.c"], 0x1 /* 20 vars */) = 0
		1 <... vfork resumed>) = %[1]d
		%[1]d openat(AT_FDCWD</w>, "src/%[1]d.c", O_RDONLY|O_CLOEXEC) = 3</w/src/%[1]d.c>
		%[1]d +++ exited with 0 +++`},
	{"links", `1 symlink("d%[1]d", "s%[1]d") = 0
		1 rename("s%[1]d", "t%[1]d") = 0
		1 link("t%[1]d/a", "h%[1]d") = 0
		1 chmod("t%[1]d/a", 0600) = 0
		1 open("h%[1]d", O_RDONLY) = 3</w/h%[1]d>`},
	{"forks that never return", `1 clone(child_stack=NULL, flags=SIGCHLD) = %[1]d
		%[1]d chdir("/w") = 0
		%[1]d vfork( <unfinished ...>
		9%06[1]d unlink("a") = 0
		9%06[1]d unlink("b" <unfinished ...>`},
}

func BenchmarkReadStrace(b *testing.B) {
	for _, load := range traceLoads {
		for _, lines := range []int{20_000, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", load.name, lines), func(b *testing.B) {
				var text strings.Builder
				for i := range lines / 5 {
					fmt.Fprintf(&text, load.lines+"\n", i+2)
				}
				trace := stamp(agentStart + "\n" + text.String())
				b.SetBytes(int64(len(trace)))
				for b.Loop() {
					events, processes, err := new(Strace).Read(strings.NewReader(trace), epoch, "/w")
					if err != nil {
						b.Fatal(err)
					}
					Assemble(Parts{KindOfWrite: noKind, Events: events, Processes: processes})
				}
			})
		}
	}
}

func TestEarlyCallsSayNothingEvenFromAnUnknownThread(t *testing.T) {
	const trace = `7 1.000000 execve("/bin/sh", ["sh"], 0x1 /* 1 vars */) = 0
9 1.000001 sigaltstack(NULL,  <unfinished ...>
7 1.000002 set_robust_list(0x7f0, 24) = 0
9 1.000003 <... sigaltstack resumed>{ss_sp=NULL, ss_flags=SS_DISABLE, ss_size=0}) = 0
7 1.000004 +++ exited with 0 +++
`
	events, processes, err := new(Strace).Read(strings.NewReader(trace), time.Unix(1, 0), "/workspace")
	if err != nil || len(events) != 1 || len(processes) != 1 {
		t.Errorf("got %v, %v, %v", events, processes, err)
	}
}
