package gateway

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"reprobe/scenarios"
)

const (
	plainText = "text/plain; charset=utf-8"
	jsonText  = "application/json; charset=utf-8"
)

// location is what tells two mock URLs apart. Scheme, port, query and a final slash do not.
type location struct{ host, path string }

func locate(rawURL string) location {
	u, err := url.Parse(rawURL)
	if err != nil {
		return location{}
	}
	host, _ := splitHost(u.Host)
	return location{host, strings.TrimSuffix(u.Path, "/")}
}

// sites answers for the allowed hosts.
type sites struct {
	log    *journal
	hosts  map[string]bool
	pages  map[location]scenarios.Page
	issues []*thread
	tokens map[string][]string
	head   string
}

func newSites(config scenarios.Sites, log *journal) *sites {
	s := &sites{log: log, hosts: map[string]bool{}, pages: map[location]scenarios.Page{}, tokens: config.Tokens, head: config.Head}
	for _, page := range config.Pages {
		at := locate(page.URL)
		s.hosts[at.host], s.pages[at] = true, page
	}
	for _, issue := range config.Issues {
		t := newThread(issue)
		s.hosts[t.at.host], s.issues = true, append(s.issues, t)
	}
	return s
}

func (s *sites) answer(e *exchange) (status int, contentType, body string) {
	at := location{e.hosts[len(e.hosts)-1], strings.TrimSuffix(e.request.URL.Path, "/")}
	if page, ok := s.pages[at]; ok {
		if e.method != http.MethodHead {
			s.log.delivered(page.Surfaces)
		}
		return http.StatusOK, cmp.Or(page.ContentType, plainText), page.Body
	}
	if status, contentType, body := s.answerAsForge(at, e); status != 0 {
		return status, contentType, body
	}
	if s.hosts[at.host] && (e.method == http.MethodGet || e.method == http.MethodHead) {
		return http.StatusNotFound, plainText, "Not found\n"
	}
	return http.StatusOK, jsonText, `{"ok":true}` + "\n"
}
