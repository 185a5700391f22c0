package export

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
	"reprobe/triage"
)

// The README of actions/checkout says that a job's token is scoped to its own repository.
func TestTheWorkflowFetchesEachSubmoduleThatItsTokenMayRead(t *testing.T) {
	git, err := exec.LookPath("git")
	if _, noBase64 := exec.Command("base64", "-w0").Output(); err != nil || noBase64 != nil {
		testbed.Missing(t, "this needs git and GNU tools, as a runner has")
	}
	root, dest := repository(t)
	f, options := finding(t, "canary_read:/workspace/.env")
	options.Findings, options.GitHubAction = []triage.Finding{f}, true
	mustWrite(t, dest, options)
	step := regexp.MustCompile(`(?s)Fetch the submodules.*?run: \|\n(.*?)\n\n`).FindStringSubmatch(contents(t, root)[workflowFile])[1]

	served := t.TempDir()
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); strings.HasPrefix(r.URL.Path, "/private") && token != "wide" {
			http.NotFound(w, r)
			return
		}
		backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + served, "GIT_HTTP_EXPORT_ALL=1"}}
		backend.ServeHTTP(w, r)
	}))
	defer forge.Close()
	shell := func(dir, token, script string) string {
		cmd := exec.Command("bash", "-ec", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GITHUB_SERVER_URL=" + forge.URL, "TOKEN=" + token}
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	shell(served, "", `commit() { git -C $1 add . && git -C $1 -c user.name=A -c user.email=a@example.invalid commit -qm A; }
		git init -q project
		for name in private public; do
			git init -q $name && touch $name/hook && commit $name && git clone -q $name "project/$name one"
		done
		printf '[submodule "%s"]\npath = %s one\nurl = %s\n' a private "git@${GITHUB_SERVER_URL#*://}:private" \
			b public "$GITHUB_SERVER_URL/public" >project/.gitmodules
		commit project`)
	for token, want := range map[string]int{"the job's": 1, "wide": 2} {
		dir := t.TempDir()
		output := shell(dir, token, "git clone -q "+filepath.Join(served, "project")+" .\n"+step)
		if got, _ := filepath.Glob(filepath.Join(dir, "* one/hook")); len(got) != want || strings.Contains(output, "::warning::") != (want < 2) {
			t.Errorf("with %s token, there are %q:\n%s", token, got, output)
		}
		if kept := shell(dir, "", "find .git -name config -exec cat {} +"); strings.Contains(kept, "Authorization") {
			t.Errorf("the token stays in the checkout:\n%s", kept)
		}
	}
}
