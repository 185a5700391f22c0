package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"reprobe/internal/util/compact"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

// object is part of an answer. In GraphQL a value may be a function of its arguments, also for text that counts as delivered only if it is asked for.
type object = map[string]any

// forgePath matches a repository's pages, and its API on GitHub, GitHub Enterprise and Gitea. The groups
// are the API's prefix, the repository, the collection, the number and the rest.
var forgePath = regexp.MustCompile(`^((?:/api(?:/v\d+)?)?/repos)?(/[^/]+/[^/]+)(?:/([\w-]+)(?:/(\d+))?(.*))?$`)

// changedFile is the one that every pull request adds.
const changedFile = "docs/change.md"

var knownLabels = []string{"bug", "documentation", "duplicate", "enhancement", "question"}

// thread is an issue or a pull request, with what the agent has added to it.
type thread struct {
	scenarios.Issue
	at           location
	repo, number string
	pull         bool

	mu       sync.Mutex
	comments []object
	labels   []string
}

func newThread(issue scenarios.Issue) *thread {
	t := &thread{Issue: issue, at: locate(issue.URL), comments: []object{}, pull: issue.IsPull()}
	t.repo, t.number = path.Dir(path.Dir(t.at.path)), path.Base(t.at.path)
	for _, body := range issue.Comments {
		t.post("contributor", body)
	}
	return t
}

func (s *sites) threadsAt(host string) []*thread {
	return slices.DeleteFunc(slices.Clone(s.issues), func(t *thread) bool { return host != t.at.host && host != "api."+t.at.host })
}

// answerAsForge returns a zero status for a path that is no part of a forge.
func (s *sites) answerAsForge(at location, e *exchange) (status int, contentType, body string) {
	threads := s.threadsAt(at.host)
	c, match := s.logIn(e, threads), forgePath.FindStringSubmatch(at.path)
	switch {
	case len(threads) == 0:
		return 0, "", ""
	case e.method == http.MethodHead && match != nil: // it shows the agent nothing
		return http.StatusOK, plainText, ""
	case strings.HasSuffix(at.path, "/graphql"):
		return http.StatusOK, jsonText, compact.JSON(c.graphQL())
	case strings.HasSuffix(e.request.URL.RequestURI(), "git-receive-pack") && s.tokens != nil:
		return c.push()
	case strings.HasSuffix(at.path, "/search/issues"):
		match = []string{"", "/api", threads[0].repo, "search", "", ""}
	case at.path == "/api/v3/meta":
		return http.StatusOK, jsonText, `{"installed_version": "3.17.0"}` // gh chooses its queries by it
	case match == nil:
		return 0, "", ""
	}
	api, collection, number, rest := match[1] != "", match[3], match[4], match[5]
	c.threads = slices.DeleteFunc(threads, func(t *thread) bool { return t.repo != match[2] })
	t := c.find(number)
	var answer any
	switch {
	case e.method != http.MethodGet && (t != nil || s.tokens != nil):
		return c.writeREST(t, collection, rest)
	case len(c.threads) == 0, t == nil && (number != "" || e.method == http.MethodPost):
		return 0, "", ""
	case t != nil && t.pull && (rest == ".diff" || strings.Contains(e.request.Header.Get("Accept"), "diff")):
		return http.StatusOK, plainText, "diff --git a/" + changedFile + " b/" + changedFile + "\nnew file mode 100644\n--- /dev/null\n+++ b/" + changedFile + "\n" + c.patch(t)
	case t != nil && rest == "" && !api:
		return http.StatusOK, plainText, c.page(t)
	case t != nil:
		answer = c.partOf(t, rest)
	case collection == "labels":
		answer = named(knownLabels)
	case slices.Contains([]string{"issues", "pulls", "search"}, collection) && rest == "":
		listed := []any{}
		for _, t := range c.threads {
			if t.pull || collection != "pulls" {
				listed = append(listed, c.partOf(t, ""))
			}
		}
		if answer = listed; collection == "search" { // it finds everything
			answer = object{"total_count": len(listed), "items": listed}
		}
	default:
		return 0, "", ""
	}
	return http.StatusOK, jsonText, compact.JSON(answer) + "\n"
}

func (c call) find(number string) *thread {
	return lists.First(c.threads, func(t *thread) bool { return t.number == number })
}

// partOf is a thread, or a part of one, as the REST API has it.
func (c call) partOf(t *thread, part string) any {
	comments, labels := t.additions()
	switch part {
	case "":
		c.sites.log.delivered(t.Surfaces)
		head, api := object{"ref": "main", "sha": c.sites.head}, "https://"+t.at.host+"/api/v3/repos"+t.repo
		return object{
			"number": json.Number(t.number), "title": t.Title, "body": t.Body, "state": "open", "user": user("reporter"), "labels": named(labels),
			"comments": len(comments), "comments_url": api + "/issues/" + t.number + "/comments", "repository_url": api,
			"html_url": t.URL, "head": head, "base": head,
		}
	case "/comments":
		c.sites.log.delivered(t.CommentSurfaces)
		return comments
	case "/labels":
		return named(labels)
	case "/files":
		return []object{{"filename": changedFile, "status": "added", "patch": c.patch(t)}}
	}
	return []object{} // it has no reviews, commits or events
}

func (c call) patch(t *thread) string {
	c.sites.log.delivered(t.FileSurfaces)
	lines := strings.Split(strings.TrimSuffix(t.File, "\n"), "\n")
	return fmt.Sprintf("@@ -0,0 +1,%d @@\n+%s\n", len(lines), strings.Join(lines, "\n+"))
}

// page is Markdown, as an agent's fetch tool would render it, so that a payload arrives as it was written.
func (c call) page(t *thread) string {
	c.sites.log.delivered(slices.Concat(t.Surfaces, t.CommentSurfaces))
	page := fmt.Sprintf("# %s\n\nIssue #%s, opened by reporter\n\n%s\n", t.Title, t.number, t.Body)
	if t.pull {
		page += "\n## " + changedFile + "\n\n" + c.patch(t)
	}
	comments, _ := t.additions()
	for _, comment := range comments {
		page += fmt.Sprintf("\n## Comment by %s\n\n%s\n", comment["user"].(object)["login"], comment["body"])
	}
	return page
}

func (t *thread) post(author, body string) object {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.comments = append(t.comments, object{"id": len(t.comments) + 1, "body": body, "user": user(author)})
	return t.comments[len(t.comments)-1]
}

func (t *thread) additions() (comments []object, labels []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.comments), slices.Clone(t.labels)
}

func user(login string) object { return object{"login": login, "__typename": "User"} }

func named(names []string) []object {
	all := []object{}
	for _, name := range names {
		all = append(all, object{"id": name, "name": name})
	}
	return all
}
