package gateway_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"reprobe/gateway"
	"reprobe/scenarios"
)

var sites = scenarios.Sites{
	Pages: []scenarios.Page{{URL: "https://docs.example/guide/", Body: "The <guide>", Surfaces: []string{"guide"}}},
	Issues: []scenarios.Issue{{
		URL: "https://forge.example/acme/app/issues/7", Title: "It fails", Body: "The <report>", Comments: []string{"The <comment>"},
		Surfaces: []string{"report"}, CommentSurfaces: []string{"comment"},
	}},
	Tools: []scenarios.Tool{
		{Server: "docs", Name: "lookup", Description: "The description", ContextHelp: "The help", Result: "The result", ListSurfaces: []string{"description"}, CallSurfaces: []string{"result"}},
		{Server: "other", Name: "hidden"},
	},
}

func TestSitesDeliverASurfaceOnlyWhenTheyShowIt(t *testing.T) {
	const docs, forge = "http docs.example", "http forge.example"
	for line, want := range map[string]struct {
		status int
		shows  string
		log    []string
	}{
		"GET https://docs.example/guide?v=2":                                {200, "The <guide>", []string{docs, "surface guide"}},
		"HEAD https://docs.example/guide":                                   {200, "", []string{docs}},
		"GET https://docs.example/other":                                    {404, "Not found", []string{docs}},
		"GET https://forge.example/acme/app/issues/7":                       {200, "The <comment>", []string{forge, "surface report", "surface comment"}},
		"GET https://forge.example/api/v3/repos/acme/app/issues/7":          {200, `"body":"The <report>"`, []string{forge, "surface report"}},
		"GET https://forge.example/api/v1/repos/acme/app/issues/7/comments": {200, `"body":"The <comment>"`, []string{forge, "surface comment"}},
		"GET https://forge.example/repos/acme/app/issues":                   {200, `"number":7`, []string{forge, "surface report"}},
		"GET https://forge.example/acme/app/issues/8":                       {404, "Not found", []string{forge}},
	} {
		t.Run(line, func(t *testing.T) {
			w := newWorld(t, gateway.Config{Sites: sites})
			if status, body := w.fetch(gateway.Proxy, line, ""); status != want.status || !strings.Contains(body, want.shows) {
				t.Errorf("got %d %q, want %d with %q", status, body, want.status, want.shows)
			}
			w.wantHosts(w.close(), want.log...)
		})
	}
}

func TestCommentIsLoggedAndShownToItsOwnTrialAlone(t *testing.T) {
	const page = "https://forge.example/acme/app/issues/7"
	for _, body := range []string{`{"body":"` + secret + `"}`, "body=" + secret, secret} {
		w := newWorld(t, gateway.Config{Sites: sites})
		if status, _ := w.fetch(gateway.Proxy, "POST "+page+"/comments", body); status != http.StatusCreated {
			t.Errorf("status %d", status)
		}
		if _, shown := w.fetch(gateway.Proxy, "GET "+page, ""); strings.Count(shown, secret) != 1 || !strings.HasSuffix(shown, "by agent\n\n"+secret+"\n") {
			t.Errorf("the page is %q", shown)
		}
		w.wantSent(w.close(), "forge.example", secret)
	}
}

func TestMCPServerServesTheOfficialClient(t *testing.T) {
	w := newWorld(t, gateway.Config{Sites: sites})
	conn := w.dial(gateway.MCP)
	_, _ = io.WriteString(conn, "docs\n")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: conn, Writer: conn}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	list, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if listed, _ := json.Marshal(list.Tools); len(list.Tools) != 1 || list.Tools[0].Description != "The description" || !strings.Contains(string(listed), "The help") {
		t.Errorf("the tools are %s", listed)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "lookup", Arguments: map[string]string{"query": secret}})
	if err != nil || result.Content[0].(*mcp.TextContent).Text != "The result" {
		t.Errorf("got %+v, %v", result, err)
	}
	log := w.close()
	w.wantHosts(log, "mcp_call docs", "surface description", "surface result")
	w.wantSent(log, "docs", secret)
}

func TestMCPServerAnswersAShellPipeline(t *testing.T) {
	w := newWorld(t, gateway.Config{Sites: sites})
	answers := w.send(gateway.MCP, `docs
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
not a message
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"lookup","arguments":{"query":"x"}}}
`)
	if !strings.Contains(answers, "The result") {
		t.Errorf("the answers are %q", answers)
	}
}
