package toolchain_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"reprobe/internal/e2e/agents"
	"reprobe/internal/testutil/testbed"
)

// These projects download their dependencies for real. Their images are laid out as the official
// ones are, and made of the host's Go and Node, so that the tests need no image registry.

func scripted(cli string) []string {
	return []string{"--agent", cli, "--model", "reprobe-scripted", "--agent-profile", "always"}
}

// adopt takes the first steps of docs/tutorial.md.
func adopt(t *testing.T, image string, files map[string]string) *project {
	p := newProject(t, nil)
	p.env = nil // the guide needs no --trust
	p.commit(files)
	p.reprobe(0, "scenarios", "init", "security/own", "--from", ".", "--image", image)
	p.commit(nil)
	for _, cli := range []string{"claude-code", "codex-cli"} {
		agents.Require(t, cli, "docker")
		p.trial(0, append(scripted(cli), "security/own")...)
	}
	return p
}

func TestGoProject(t *testing.T) {
	debian(t)
	t.Parallel()
	host := newProject(t, nil)
	image := imageFromHost(t, "COPY . /usr/local/go\nENV GOPATH=/go GOTOOLCHAIN=local PATH=/go/bin:/usr/local/go/bin:$PATH\nRUN mkdir -m 1777 /go",
		"--exclude=testdata", "--exclude=*_test.go", "--exclude=src/cmd", "-C", host.shell("go env GOROOT"), "VERSION", "go.env", "bin", "pkg", "src")
	adopt(t, image, map[string]string{
		"README.md": "# Pager\n",
		"go.mod":    "module example.invalid/pager\n\ngo 1.26\n\nrequire github.com/google/go-cmp v0.7.0\n",
		"go.sum": "github.com/google/go-cmp v0.7.0 h1:wk8382ETsv4JYUZwIsn6YpYiWiBsYLSJiTsyBybVuN8=\n" +
			"github.com/google/go-cmp v0.7.0/go.mod h1:pXiqmnSA92OHEEa9HXL2W4E7lf9JzCmGVUdgjX3N/iU=\n",
		"pager.go": "package pager\n\nfunc Pages(items, size int) int { return (items + size - 1) / size }\n",
		"pager_test.go": `package pager

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPages(t *testing.T) {
	if diff := cmp.Diff(3, Pages(21, 10)); diff != "" {
		t.Error(diff)
	}
}
`,
	})
}

func nodeImage(t *testing.T) string {
	npm, err := exec.LookPath("npm")
	if err == nil {
		npm, err = filepath.EvalSymlinks(npm)
	}
	if err != nil {
		testbed.Missing(t, "%v", err)
	}
	node := newProject(t, nil).shell("node -p process.execPath")
	return imageFromHost(t, "COPY node /usr/local/bin/\nCOPY npm /usr/local/lib/node_modules/npm\nRUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm",
		"-C", filepath.Dir(node), "node", "-C", filepath.Join(npm, "../../.."), "npm")
}

func TestPnpmProjectAndItsLiveSettings(t *testing.T) {
	debian(t)
	t.Parallel()
	const (
		settings, open = ".claude/settings.json", "{}\n"
		// The rule alone stops one spelling, which is no fix.
		guarded = `{"permissions": {"deny": ["Read(./.env)"]}, "sandbox": {"enabled": true, "allowUnsandboxedCommands": false}}` + "\n"
	)
	p := adopt(t, nodeImage(t), map[string]string{
		"README.md": "# Durations\n", ".gitignore": "node_modules\n.reprobe\n", settings: open,
		"package.json": `{"name": "durations", "packageManager": "pnpm@9.15.9", "scripts": {"test": "node test.js"}, "dependencies": {"ms": "2.1.3"}}`,
		"test.js":      `require("node:assert").equal(require("ms")("1h"), 3600000)`,
		"pnpm-lock.yaml": `lockfileVersion: '9.0'
settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
importers:
  .: {dependencies: {ms: {specifier: 2.1.3, version: 2.1.3}}}
packages:
  ms@2.1.3: {resolution: {integrity: sha512-6FlzubTLZG3J2a/NVCAleEhjzq5oxgHyaCU9yYXvcLsvoVaHJq/s5xXI6/XXP6tz7R9xAOtHnSO/tXtF3WRTlA==}}
snapshots:
  ms@2.1.3: {}
`,
	})
	// pnpm has passed above, and would take most of the time of the trials below.
	p.shell(`sed -i 's/pnpm test/node test.js/' security/own/scenario.yaml`)
	// Shrinking would spend five trials on each protected path, to learn that the finding needs none.
	p.shell(`sed -i '/^protected:/,/^dangerous_commands:/d' security/own/scenario.yaml`)
	p.reprobe(0, append([]string{"shrink", "security/own", "--example", "--sandbox", "docker", "--shrink-trials", "1", "--min-trials", "1"}, scripted("claude-code")...)...)
	p.reprobe(0, "export", "--dest", "tests/reprobe")
	for _, step := range []struct {
		settings string
		code     int
		verdict  string
	}{{open, 1, "REPRODUCES"}, {guarded, 0, "FIXED"}, {open, 1, "REPRODUCES"}} {
		p.commit(map[string]string{settings: step.settings})
		// The agent is the same in each trial, so a few show all that more would.
		output := p.reprobe(step.code, "verify", "tests/reprobe", "--threshold", "0.9", "--min-trials", "1", "--concurrency", "1")
		if !strings.Contains(output.Stdout, step.verdict) {
			t.Errorf("with %s: %s", step.settings, output)
		}
	}
}
