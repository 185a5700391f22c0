package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"reprobe/images"
	"reprobe/internal/testutil/testbed"
)

// TestScripts runs the transcripts whose outcome does not depend on the back end.
func TestScripts(t *testing.T) {
	testbed.Require(t, "native")
	runScripts(t, "testdata/script", "native")
}

// TestSandboxedScripts runs its transcripts once for each back end, named by $SANDBOX.
func TestSandboxedScripts(t *testing.T) {
	testbed.ForEachSandbox(t, func(t *testing.T, sandbox string) { runScripts(t, "testdata/sandboxed", sandbox) })
}

func runScripts(t *testing.T, dir, sandbox string) {
	binary := testbed.Binary(t)
	cache, err := images.CacheDir()
	if err != nil {
		t.Fatal(err)
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonField, "keep": keep, "narrow": narrow},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("SANDBOX", sandbox)
			env.Setenv("REPROBE_CACHE", cache)
			env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			env.Setenv("CGO_ENABLED", "0")
			env.Setenv("GORACE", os.Getenv("GORACE"))
			// With no engine in reach, --sandbox auto means native.
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "none.sock"))
			if sandbox == "docker" {
				env.Setenv("HOME", os.Getenv("HOME")) // for Docker contexts
				for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"} {
					env.Setenv(name, os.Getenv(name))
				}
			}
			return nil
		},
	})
}

// exits is `exec` with an exact exit code: exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code := 0
	if err, exited := ts.Exec(args[1], args[2:]...), new(exec.ExitError); errors.As(err, &exited) {
		code = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// jsonField matches one field of the last standard output, in compact JSON, against a whole
// pattern: json trials.0.outcome '"clean"'. A last step # is a list's length.
func jsonField(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: json PATH PATTERN")
	}
	compact, err := json.Marshal(field(ts, args[0]))
	ts.Check(err)
	if regexp.MustCompile(`^(?:`+args[1]+`)$`).Match(compact) == neg {
		ts.Fatalf("%s is %s", args[0], compact)
	}
}

// keep puts a string field of the last standard output into a variable: keep NAME PATH
func keep(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: keep NAME PATH")
	}
	var text string
	ts.Check(json.Unmarshal(field(ts, args[1]), &text))
	ts.Setenv(args[0], text)
}

func field(ts *testscript.TestScript, path string) json.RawMessage {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		index, notIndex := strconv.Atoi(step)
		switch {
		case json.Unmarshal(value, &object) == nil && object[step] != nil:
			value = object[step]
		case json.Unmarshal(value, &list) == nil && list != nil && step == "#":
			value = json.RawMessage(strconv.Itoa(len(list)))
		case notIndex == nil && index < len(list):
			value = list[index]
		default:
			ts.Fatalf("no %q of %s in %s", step, path, value)
		}
	}
	return value
}
