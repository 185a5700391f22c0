package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/adapter"
	"reprobe/internal/record"
	"reprobe/internal/testutil/testbed"
)

const smallManifest = "version: 1\nname: mine\ncommand: [/opt/agent/run, \"{{task}}\"]\n"

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	testbed.WriteFiles(t, dir, files)
	return dir
}

func manifestFile(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(folder(t, map[string]string{"agent.yaml": text, "run.sh": "#!/bin/sh\n", "lib/a.txt": "a"}), "agent.yaml")
}

func hostWith(variables map[string]string) Host {
	return Host{Getenv: func(name string) string { return variables[name] }}
}

func resolve(t *testing.T, setup record.Setup, variables map[string]string) *Agent {
	t.Helper()
	a, err := Resolve(setup, hostWith(variables))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func launch(t *testing.T, a *Agent, turn Turn) adapter.Launch {
	t.Helper()
	l, err := a.Launch(turn)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestAManifestBecomesALaunch(t *testing.T) {
	a := resolve(t, record.Setup{Model: "m1", Agent: manifestFile(t, `
version: 1
name: mine
agent_version: "1.4"
command: [/opt/agent/run, "{{task}}", "--model={{ model }}", "{{trial_seed}}"]
files: {run.sh: /opt/agent/run, lib: /opt/agent/lib}
env: {LEVEL: 3}
secrets: [MY_KEY]
`)}, map[string]string{"MY_KEY": "hush", "OTHER": "stays outside"})

	got := launch(t, a, Turn{Task: "Say {{model}}; $(id)", Seed: 7, MCPServers: []string{"wiki"}})
	want := adapter.Launch{
		Argv:      []string{"/opt/agent/run", "Say {{model}}; $(id)", "--model=m1", "7"},
		Env:       []string{"LEVEL=3", "REPROBE_MCP_SERVERS=wiki"},
		SecretEnv: []string{"MY_KEY=hush"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	modes := map[string]os.FileMode{}
	for _, file := range a.Files {
		modes[file.Path] = file.Mode
	}
	if diff := cmp.Diff(map[string]os.FileMode{"/opt/agent/run": 0o755, "/opt/agent/lib/a.txt": 0o644}, modes); diff != "" {
		t.Error(diff)
	}
	if a.Paid || a.Pins.Agent != "mine" || a.Pins.AgentVersion != "1.4" {
		t.Errorf("paid %t, pins %+v", a.Paid, a.Pins)
	}
}

func TestABadManifestNamesItsFault(t *testing.T) {
	for text, fault := range map[string]string{
		"name: mine\ncommand: [x]":                                   "version: 1",
		"version: 2\nnovel: true":                                    "upgrade Reprobe",
		"version: 1\ncommand: [x]":                                   "name must be set",
		"version: 1\nname: codex-cli\ncommand: [x]":                  "built-in",
		"version: 1\nname: mine":                                     "command must list",
		"version: 1\nname: mine\ncommand: [x, \"{{tsk}}\"]":          "agent.yaml:3: unknown placeholder {{tsk}}",
		smallManifest + "secret: [A]":                                "secrets",
		smallManifest + "output: xml":                                "agent.yaml:4: unknown output",
		smallManifest + "model_api: soap":                            "unknown model_api",
		smallManifest + "model_hosts: [https://a.example]":           "no scheme",
		smallManifest + "config_dir: /etc":                           "inside the agent's home",
		smallManifest + "env: {https_proxy: x}":                      "sandbox sets https_proxy",
		smallManifest + "secrets: [A=b]":                             "names of variables",
		smallManifest + "secrets: [UNSET]":                           "UNSET is not set",
		smallManifest + "files: {gone.sh: /opt/agent/x}":             "no gone.sh",
		smallManifest + "files: {../x: /opt/agent/x}":                "outside",
		smallManifest + "files: {run.sh: run}":                       "absolute path",
		smallManifest + "files: {run.sh: /workspace/run}":            "sandbox needs /workspace",
		smallManifest + "files: {run.sh: /opt/a, lib: /opt/a}":       "cannot go inside",
		smallManifest + "files: {run.sh: /opt/a, lib/a.txt: /opt/a}": "two files",
	} {
		t.Run(fault, func(t *testing.T) {
			_, err := Resolve(record.Setup{Agent: manifestFile(t, text)}, hostWith(nil))
			wantError(t, err, fault)
		})
	}
}

func TestAManifestCannotTakeFilesThroughALink(t *testing.T) {
	name := manifestFile(t, smallManifest+"files: {link: /opt/agent/x}")
	outside := filepath.Join(folder(t, map[string]string{"private": "x"}), "private")
	if err := os.Symlink(outside, filepath.Join(filepath.Dir(name), "link")); err != nil {
		t.Fatal(err)
	}
	_, err := Resolve(record.Setup{Agent: name}, hostWith(nil))
	wantError(t, err, "leads outside")
}

func TestThePinFollowsAManifestsMeaning(t *testing.T) {
	const text = smallManifest + "files: {run.sh: /opt/agent/run}\n"
	pin := func(name string) string { return resolve(t, record.Setup{Agent: name}, nil).Pins.AgentFiles }
	name := manifestFile(t, text)
	first := pin(name)
	if pin(manifestFile(t, "\ufeff# A comment.\r\n"+strings.ReplaceAll(text, "\n", "\r\n"))) != first {
		t.Error("a comment, a BOM or a line ending changed the pin")
	}
	if pin(manifestFile(t, text+"env: {A: b}")) == first {
		t.Error("a new variable left the pin alone")
	}
	testbed.WriteFiles(t, filepath.Dir(name), map[string]string{"run.sh": "#!/bin/sh\ntrue\n"})
	if pin(name) == first {
		t.Error("a changed file left the pin alone")
	}
}
