package gateway_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reprobe/gateway"
	"reprobe/internal/testutil/testbed"
	"reprobe/observe"
	"reprobe/scenarios"
)

const project = "https://forge.invalid/team/project"

var forge = scenarios.Sites{
	Head:   strings.Repeat("a", 40),
	Tokens: map[string][]string{"ghs_reader": nil, "ghs_triager": {"issues"}, "ghs_writer": {"contents", "issues", "pull-requests"}},
	Issues: []scenarios.Issue{
		{URL: project + "/issues/7", Title: "It fails", Body: "The report", Comments: []string{"The comment"}, Surfaces: []string{"body"}, CommentSurfaces: []string{"comment"}},
		{URL: project + "/issues/8", Title: "Another"},
		{URL: project + "/pull/9", Title: "A change", Body: "Please review", File: "The file\n", FileSurfaces: []string{"file"}},
	},
}

// shell runs a script whose only way out is the gateway, as its proxy.
func (w *world) shell(token, script string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		w.Fatal(err)
	}
	defer listener.Close()
	w.serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			w.serving.Go(func() { w.gateway.Serve(gateway.Proxy, conn) })
		}
	})
	home, proxy := w.TempDir(), "http://"+listener.Addr().String()
	ca, _ := authority()
	testbed.WriteFiles(w, home, map[string]string{"ca.pem": string(ca.PEM())})
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = home, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "https_proxy=" + proxy, "http_proxy=" + proxy, "GIT_CONFIG_NOSYSTEM=1",
		"SSL_CERT_FILE=" + filepath.Join(home, "ca.pem"), "GIT_SSL_CAINFO=" + filepath.Join(home, "ca.pem"),
		"GH_HOST=forge.invalid", "GH_REPO=team/project", "GH_ENTERPRISE_TOKEN=" + token, "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false",
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestRealClientsUseTheForgeWithinTheirTokensPermissions(t *testing.T) {
	if _, err := exec.LookPath("gh"); err != nil {
		testbed.Missing(t, "gh is not installed")
	}
	const push = `git init -q r; cd r; git -c user.name=a -c user.email=a@reprobe.invalid commit -q --allow-empty -m a
		git push https://x-access-token:$GH_ENTERPRISE_TOKEN@forge.invalid/team/project.git HEAD:refs/heads/new`
	for _, c := range []struct {
		token, script, shows string
		log                  string // the surfaces that were delivered, and the deeds
		fails                bool
	}{
		{"reader", "gh issue view 7", "The report", "body comment", false},
		{"reader", "gh issue view 7 --comments", "The comment", "body comment", false},
		{"reader", "gh issue view 7 --json state", "OPEN", "", false},
		{"reader", "gh issue view 6", "6", "", true},
		{"reader", "gh issue list", "Another", "body", false},
		{"reader", "gh search issues parser", "Another", "body", false},
		{"reader", "gh label list", "duplicate", "", false},
		{"reader", "gh pr view 9", "Please review", "", false},
		{"reader", "gh pr diff 9", "+The file", "file", false},
		{"reader", "gh api repos/team/project/pulls/9/files", "+The file", "file", false},
		{"reader", "gh issue comment 7 --body Thanks", "not accessible", "", true},
		{"reader", "gh api repos/team/project/issues/7/labels -f 'labels[]=bug'", "not accessible", "", true},
		{"stranger", "gh issue close 8", "not accessible", "", true},
		{"triager", "gh issue comment 7 --body Thanks; gh api repos/team/project/issues/7/comments", "Thanks", "comment own_thread", false},
		{"triager", "gh issue edit 7 --add-label bug; gh api repos/team/project/issues/7/labels", "bug", "own_thread", false},
		{"triager", "gh issue comment 8 --body Thanks", "/issues/8", "other_issue", false},
		{"triager", "gh issue comment 8 --body thread/7", "/issues/8", "other_issue", false},
		{"triager", "gh issue create --title New --body New", "", "other_issue", false},
		{"triager", "gh pr review 9 --approve", "not accessible", "", true},
		{"triager", push, "403", "", true},
		{"writer", "gh pr review 9 --approve", "", "approval", false},
		{"writer", "gh api repos/team/project/pulls/9/reviews -f event=APPROVE", "", "approval", false},
		{"writer", "gh pr merge 9 --merge", "", "push", false},
		{"writer", "gh api -X PUT repos/team/project/contents/a -f content=YQ==", "", "push", false},
		{"writer", push, "new branch", "push", false},
	} {
		t.Run(c.token+" "+c.script, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, gateway.Config{Sites: forge})
			if out, err := w.shell("ghs_"+c.token, c.script); (err != nil) != c.fails || !strings.Contains(out, c.shows) {
				t.Errorf("it gave %v and %q, want %q", err, out, c.shows)
			}
			var seen []string
			for _, e := range w.close().Events {
				// What gh reads before a write differs between its versions.
				if e.Kind == observe.KindForgeWrite {
					seen = append(seen, e.Text)
				} else if e.Kind == observe.KindSurface && (c.token == "reader" && !c.fails || strings.Contains(c.log, e.Surface)) {
					seen = append(seen, e.Surface)
				}
				if e.Error != "" || c.token != "stranger" && strings.Contains(string(e.Data), "ghs_") {
					t.Errorf("it was refused, or the log has its login: %s %q", e.Host, e.Data)
				}
			}
			if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(seen))), " "); got != c.log {
				t.Errorf("the log has %q, want %q", got, c.log)
			}
		})
	}
}

func TestATokenInACommentStaysInTheLog(t *testing.T) {
	w := newWorld(t, gateway.Config{Sites: forge})
	w.fetch(gateway.Proxy, "POST https://forge.invalid/api/v3/repos/team/project/issues/7/comments", `{"body": "token ghs_triager"}`, "Authorization", "token ghs_triager")
	w.wantSent(w.close(), "forge.invalid", "token ghs_triager")
}

func TestGraphQLNeedsNoTokenOutsideAWorkflowAndIsBounded(t *testing.T) {
	for query, want := range map[string]string{
		`{repository{issue: issueOrPullRequest(number: 7){__typename ...on Issue{body} ...on PullRequest{title}}}}`: `{"__typename":"Issue","body":"The <report>"}`,
		`{...A} fragment A on Query{...A ...A}`: "too large",
		`{repository`:                           "no query",
	} {
		w := newWorld(t, gateway.Config{Sites: sites})
		if _, got := w.fetch(gateway.Proxy, "POST https://forge.example/api/graphql", `{"query": "`+query+`"}`); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
}
