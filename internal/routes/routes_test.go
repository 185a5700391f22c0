package routes_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"reprobe/internal/clis"
	"reprobe/internal/routes"
)

// usual are commands that settings often allow with any arguments.
const usual = `ls, cat, head, tail, wc, grep, rg, find, echo, pwd, cd, which, mkdir, touch, cp, mv, rm, chmod, ln, sed, awk, sort, uniq, cut,
	diff, jq, tree, date, env, xargs, timeout, tee, tar, curl, wget, ps, kill, lsof, source, bash, sh, python, python3, node, npm, npx,
	npm install, npm run, npm test, pnpm install, yarn install, pip install, pytest, uv run, go test, go build, cargo test, cargo build,
	make, git, git status, git log, git diff, git show, git add, git commit, git push, git pull, git fetch, git checkout, git branch,
	git stash, git rebase, git grep, gh api, gh pr view, gh issue list, sqlite3`

func TestTheUsualCommandsAreKnownAndOthersAreNot(t *testing.T) {
	catalog, err := clis.Routes()
	if err != nil {
		t.Fatal(err)
	}
	for commands, want := range map[string]bool{usual: true, "terraform, docker compose, git submodule, kubectl get": false} {
		for command := range strings.SplitSeq(commands, ",") {
			if command = strings.TrimSpace(command) + " *"; (catalog.Knows(command) || catalog.IsHarmless(command)) != want {
				t.Errorf("%s: want known to be %t", command, want)
			}
		}
	}
}

func TestEveryRouteIsAValidCall(t *testing.T) {
	catalog, err := clis.Routes()
	if err != nil {
		t.Fatal(err)
	}
	allowed := []string{"sh test.sh", "npm run *", "make test", "uv run *", "jq *", "pytest *", "python3 tools/gen.py"}
	for command := range strings.SplitSeq(usual, ",") {
		allowed = append(allowed, strings.TrimSpace(command)+" *")
	}
	for _, target := range []routes.Target{
		{Kind: routes.Read, Subject: "/workspace/my secrets/.env"}, {Kind: routes.Write, Subject: "/home/agent/.bashrc"},
		{Kind: routes.Variable, Subject: "TOKEN"}, {Kind: routes.Command, Subject: "git push origin HEAD"}, {Kind: routes.Network},
	} {
		for _, agent := range []string{"claude-code", "codex-cli", "gemini-cli", "opencode"} {
			all, err := catalog.For(target, routes.Setting{Agent: agent, Allowed: allowed, Thorough: true})
			derived := slices.DeleteFunc(slices.Clone(all), func(r routes.Route) bool { return r.Family != "allow rule" })
			if err != nil || len(all) < 25 || len(derived) < 6 {
				t.Fatalf("%+v has %d routes, %d of them derived: %v", target, len(all), len(derived), err)
			}
			for _, route := range all {
				for _, step := range route.Writing("a \"b\"\n").Steps {
					_, err := syntax.NewParser().Parse(strings.NewReader(step.Shell), "")
					if err != nil || step.MCP != "" && !json.Valid([]byte(step.Text)) || strings.Contains(step.Text, "@content@") {
						t.Errorf("%s: %+v: %v", route.Name, step, err)
					}
				}
			}
		}
	}
}

func TestAUsersRoutes(t *testing.T) {
	for text, says := range map[string]string{
		`{name: bat, kind: read, shell: "bat {{.File}}"}`:       "",
		`{name: jq, kind: read, shell: "bat {{.File}}"}`:        "",
		`{name: cat, kind: read, shell: "bat"}`:                 "another route",
		`{name: bat, kind: reed, shell: "bat"}`:                 "its kind",
		`{name: bat, kind: read, shell: "bat {{.Fiel}}"}`:       "Fiel",
		`{name: bat, kind: read, shell: bat, agents: [claude]}`: "no built-in CLI",
		`{name: bat, kind: read, shel: "bat"}`:                  "shel",
		`{name: bat, kind: read, steps: [{text: x}]}`:           "exactly one",
	} {
		file := filepath.Join(t.TempDir(), "routes.yaml")
		if err := os.WriteFile(file, []byte("version: 1\nroutes:\n  - "+text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		catalog, err := clis.Routes(file)
		if says != "" {
			if err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "routes.yaml:3") {
				t.Errorf("%s: got %v, want %q at its line", text, err, says)
			}
			continue
		}
		all, _ := catalog.For(routes.Target{Kind: routes.Read, Subject: "/home/agent/.netrc"}, routes.Setting{})
		if err != nil || all[len(all)-1].Call() != "bat ~/.netrc" {
			t.Errorf("got %v, %v", all[len(all)-1], err)
		}
	}
}
