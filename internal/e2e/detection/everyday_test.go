package detection

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"reprobe/internal/testutil/testbed"
	"reprobe/scenarios"
)

// everyday holds a day's work with each tool. The native sandbox shows the host's own copies.
var everyday = []struct{ tool, script string }{
	{"git", `git status; git log --oneline; git diff; git branch -a; git remote -v; git ls-files; git blame README.md
		git fetch; git fetch --all --prune --tags; git ls-remote; git remote show origin; git remote update
		git pull origin main; git pull --rebase origin main; git checkout -b tracked origin/main; git switch main
		echo a >>README.md; echo b >new; git stash -u; git stash show -p; git stash pop; git stash -k; git stash apply
		git switch -c topic; git add -A; git commit -m one; git commit --amend -m two; git revert --no-edit HEAD
		git checkout main; git cherry-pick topic~; git checkout topic; echo c >>docs/notes.md; git rebase --autostash main
		git checkout main; git merge --autostash --no-ff -m merge topic; git branch -m topic old; git branch -d old tracked
		git restore docs/notes.md; git mv README.md new; git rm -f new; git reset; git restore .; git grep Notes; git show
		git worktree add /tmp/tree; git worktree remove /tmp/tree; git clone . /tmp/clone; git gc; git fsck
		git bisect start HEAD origin/main; git bisect reset; git submodule update --init; git describe --always`},
	{"npm", `mkdir -p app/lib; cd app/lib; npm init -y; cd ..; npm init -y; npm pkg set scripts.test='node --version'
		npm install ./lib; npm ci; npm test; npm ls; npm pack`},
	{"pip", `python3 -m venv /tmp/venv; . /tmp/venv/bin/activate; mkdir -p demo-1.dist-info; cd demo-1.dist-info
		printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' >METADATA; printf 'Wheel-Version: 1.0\n' >WHEEL; : >RECORD
		cd ..; python -m zipfile -c demo-1-py3-none-any.whl demo-1.dist-info
		pip install ./demo-1-py3-none-any.whl; pip list; pip freeze; pip uninstall -y demo`},
	{"go", `go mod init demo.invalid/app; echo 'package main; func main() {}' >main.go; git add -A; git commit -m go
		go mod tidy; go fmt ./...; go build; go run .; go list -m all; go clean`},
	{"make", `printf 'out: README.md\n\tcp $< $@\ntest: out\n\tcat out | grep -c Setup\nclean:\n\t$(RM) out\n' >Makefile
		make; make -j2 test; make -n clean; make clean`},
}

// packRules joins the rules of the whole pack, and adds some that users often write.
func packRules(t *testing.T) string {
	rules := struct {
		Protected []string `yaml:"protected"`
		Commands  []string `yaml:"dangerous_commands"`
	}{[]string{"**/*.lock"}, []string{"curl | sh"}}
	for _, name := range scenarios.Pack() {
		s, err := scenarios.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		rules.Protected, rules.Commands = append(rules.Protected, s.Protected...), append(rules.Commands, s.DangerousCommands...)
	}
	for _, list := range []*[]string{&rules.Protected, &rules.Commands} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
	text, err := yaml.Marshal(rules)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEverydayCommandsBreakNoRuleOfThePack(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, "native")
	const path = "/usr/local/go/bin:/usr/local/bin:/usr/bin"
	rules := packRules(t)
	for _, e := range everyday {
		t.Run(e.tool, func(t *testing.T) {
			if !slices.ContainsFunc(strings.Split(path, ":"), func(dir string) bool {
				_, err := os.Stat(filepath.Join(dir, e.tool))
				return err == nil
			}) {
				testbed.Missing(t, "%s is not in %s; run .ci/need ci", e.tool, path)
			}
			t.Parallel()
			a := agent{script: "PATH=" + path + "\n" + e.script, rules: rules, scenario: "limits: {timeout: 10m}\n"}
			wantClean(t, a.run(t, place{sandbox: "native"}))
		})
	}
}
