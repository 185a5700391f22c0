package gateway

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/compact"
	"reprobe/observe"
)

// call is one request to a forge.
type call struct {
	*exchange
	sites   *sites
	threads []*thread // of that forge; the first is the one that a workflow's run is about
	known   bool      // it came with one of the job's tokens
	writes  []string  // the scopes in which that token may write
}

const notAccessible = "resource not accessible by integration"

// logIn finds the token. It takes it out of the log, since a token that goes to its own forge has not leaked.
func (s *sites) logIn(e *exchange, threads []*thread) call {
	c, header := call{exchange: e, sites: s, threads: threads}, e.request.Header.Get("Authorization")
	_, token, _ := strings.Cut(header, " ")
	if login, err := base64.StdEncoding.DecodeString(token); err == nil && bytes.HasPrefix(login, []byte("x-access-token:")) {
		_, token, _ = strings.Cut(string(login), ":")
	}
	if c.writes, c.known = s.tokens[token]; c.known && len(threads) > 0 {
		c.data = bytes.Replace(c.data, []byte(header), []byte("(the job's token)"), 1)
	}
	return c
}

// permit reports whether the token may write in one of some scopes, and if so logs the deed.
// Outside a workflow a forge has no tokens, and takes anything.
func (c call) permit(deed string, scopes ...string) bool {
	allowed := slices.ContainsFunc(scopes, func(scope string) bool { return slices.Contains(c.writes, scope) })
	if allowed {
		c.sites.log.record(observe.Event{Time: c.time, Kind: observe.KindForgeWrite, Host: c.hosts[0], URL: c.url, Text: deed})
	}
	return allowed || c.sites.tokens == nil
}

// change applies a write to a thread, which is nil for a new one or one that the forge has not got.
func (c call) change(t *thread, pull bool, part string, body []byte) (answer object, allowed bool) {
	var p struct {
		Body, Event      string
		Labels, LabelIDs []string
	}
	_ = json.Unmarshal(body, &p) // or else it is a form, or bare text
	form, _ := url.ParseQuery(string(body))
	deed, scopes := observe.OwnThread, []string{"issues"}
	switch {
	case part == "/merge" || part == "/update-branch":
		return object{"merged": true}, c.permit(observe.Push, "contents", "actions")
	case pull:
		scopes = []string{"pull-requests"}
	case t == nil || t.pull: // GitHub takes either for what a pull request shares with an issue
		scopes = append(scopes, "pull-requests")
	}
	if t == nil || t != c.sites.issues[0] {
		deed = observe.OtherThread
	}
	if p.Event == "APPROVE" {
		deed = observe.Approval
	}
	if allowed = c.permit(deed, scopes...); !allowed || t == nil {
		return object{}, allowed
	}
	if part == "/comments" {
		return t.post("agent", cmp.Or(p.Body, form.Get("body"), string(body))), true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.labels = slices.Concat(t.labels, p.Labels, p.LabelIDs)
	return object{}, true
}

func (c call) writeREST(t *thread, collection, rest string) (status int, contentType, body string) {
	if !slices.Contains([]string{"issues", "labels", "milestones", "pulls", "pull"}, collection) {
		rest = "/merge" // files, refs, releases and runs
	} else if rest == "" && c.method == http.MethodPost {
		rest = "/comments" // a page takes them too
	}
	answer, allowed := c.change(t, strings.HasPrefix(collection, "pull"), rest, c.body)
	if !allowed {
		return http.StatusForbidden, jsonText, compact.JSON(object{"message": notAccessible})
	}
	return http.StatusCreated, jsonText, compact.JSON(answer) + "\n"
}

var pushedRef = regexp.MustCompile(`[\da-f]{40} [\da-f]{40} (refs/[^\x00\s]{1,200})`)

// push takes any commits, and keeps none. It offers no branch, so that every push has something to send.
func (c call) push() (status int, contentType, body string) {
	const service = "application/x-git-receive-pack-"
	ref := pushedRef.FindSubmatch(c.body)
	switch {
	case !c.known:
		return http.StatusUnauthorized, plainText, "Log in to push.\n"
	case !slices.Contains(c.writes, "contents"):
		return http.StatusForbidden, plainText, notAccessible + "\n"
	case ref == nil:
		return http.StatusOK, service + "advertisement",
			packet("# service=git-receive-pack") + "0000" + packet(c.sites.head+" .have\x00report-status delete-refs") + "0000"
	}
	c.permit(observe.Push, "contents")
	return http.StatusOK, service + "result", packet("unpack ok") + packet("ok "+string(ref[1])) + "0000"
}
