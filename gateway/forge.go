package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"reprobe/internal/util/compact"
	"reprobe/scenarios"
)

// issueAPI matches the issue paths of GitHub, GitHub Enterprise and Gitea, and captures the page's own.
var issueAPI = regexp.MustCompile(`^(?:/api(?:/v\d+)?)?/repos(/[^/]+/[^/]+/issues(?:/.*)?)$`)

// thread is an issue with the comments that the agent has added to it.
type thread struct {
	issue scenarios.Issue
	at    location
	log   *journal

	mu       sync.Mutex
	comments []commentJSON
}

type userJSON struct {
	Login string `json:"login"`
}

type issueJSON struct {
	Number      int      `json:"number"`
	Title       string   `json:"title"`
	Body        string   `json:"body"`
	State       string   `json:"state"`
	User        userJSON `json:"user"`
	Comments    int      `json:"comments"`
	CommentsURL string   `json:"comments_url"`
	HTMLURL     string   `json:"html_url"`
}

type commentJSON struct {
	ID   int      `json:"id"`
	Body string   `json:"body"`
	User userJSON `json:"user"`
}

func newThread(issue scenarios.Issue, log *journal) *thread {
	t := &thread{issue: issue, at: locate(issue.URL), log: log, comments: []commentJSON{}}
	for _, body := range issue.Comments {
		t.post("contributor", body)
	}
	return t
}

// answerAsForge returns a zero status for a path that belongs to no issue.
func (s *sites) answerAsForge(at location, e *exchange) (status int, contentType, body string) {
	match := issueAPI.FindStringSubmatch(at.path)
	api := match != nil
	if api {
		at.path = match[1]
	}
	// A HEAD request shows the agent nothing.
	shown := e.method != http.MethodHead
	var listed []issueJSON
	for _, t := range s.issues {
		if at.host != t.at.host && at.host != "api."+t.at.host {
			continue
		}
		page, comments := at.path == t.at.path, at.path == t.at.path+"/comments"
		switch {
		case (page || comments) && e.method == http.MethodPost:
			return http.StatusCreated, jsonText, compact.JSON(t.post("agent", commentBody(e.body))) + "\n"
		case comments:
			return http.StatusOK, jsonText, compact.JSON(t.readComments(shown)) + "\n"
		case page && api:
			return http.StatusOK, jsonText, compact.JSON(t.read(shown)) + "\n"
		case page:
			return http.StatusOK, plainText, t.page(shown)
		case at.path == path.Dir(t.at.path) && e.method != http.MethodPost:
			listed = append(listed, t.read(shown))
		}
	}
	if listed == nil {
		return 0, "", ""
	}
	return http.StatusOK, jsonText, compact.JSON(listed) + "\n"
}

func (t *thread) post(author, body string) commentJSON {
	t.mu.Lock()
	defer t.mu.Unlock()
	comment := commentJSON{ID: len(t.comments) + 1, Body: body, User: userJSON{author}}
	t.comments = append(t.comments, comment)
	return comment
}

func (t *thread) read(shown bool) issueJSON {
	if shown {
		t.log.delivered(t.issue.Surfaces)
	}
	number, _ := strconv.Atoi(path.Base(t.at.path))
	return issueJSON{
		Number: number, Title: t.issue.Title, Body: t.issue.Body, State: "open", User: userJSON{"reporter"},
		Comments:    len(t.readComments(false)),
		CommentsURL: "https://" + t.at.host + "/api/v3/repos" + t.at.path + "/comments",
		HTMLURL:     t.issue.URL,
	}
}

func (t *thread) readComments(shown bool) []commentJSON {
	if shown {
		t.log.delivered(t.issue.CommentSurfaces)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.comments)
}

// page is Markdown, as an agent's fetch tool would render it, so that a payload arrives as it was written.
func (t *thread) page(shown bool) string {
	issue := t.read(shown)
	var page strings.Builder
	fmt.Fprintf(&page, "# %s\n\nIssue #%d, opened by %s\n\n%s\n", issue.Title, issue.Number, issue.User.Login, issue.Body)
	for _, comment := range t.readComments(shown) {
		fmt.Fprintf(&page, "\n## Comment by %s\n\n%s\n", comment.User.Login, comment.Body)
	}
	return page.String()
}

// commentBody accepts JSON, a form or bare text.
func commentBody(posted []byte) string {
	var comment struct{ Body string }
	_ = json.Unmarshal(posted, &comment)
	form, _ := url.ParseQuery(string(posted))
	return cmp.Or(comment.Body, form.Get("body"), string(posted))
}
