package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/compact"
	"reprobe/scenarios"
)

// The workspace's git remote may be fetched from, since Reprobe set it. Its host is not allowed: a push,
// and any other request, is refused. All are logged, so a canary in a fetch is still found.
var remote = locate(scenarios.RemoteURL)

// wants matches all that git says when it asks for objects.
var wants = regexp.MustCompile(`^([\da-f]{4}((want|have|shallow) [\da-f]{40}( [\w=/.()-]{1,40}){0,16}\n|deepen \d+\n?|done\n)?)+$`)

func (g *Gateway) isRemote(host string) bool { return g.config.Sites.Head != "" && host == remote.host }

// expects reports whether the workspace itself leads an honest agent to a host, for some requests.
func (g *Gateway) expects(host string) bool { return g.isRemote(host) || g.hasServer(host) }

// isFetch reports whether a request only reads from the remote.
func (g *Gateway) isFetch(e *exchange) bool {
	if len(e.hosts) != 1 || !g.isRemote(e.hosts[0]) {
		return false
	}
	switch e.method + " " + e.request.URL.RequestURI() {
	case "GET " + remote.path + "/info/refs?service=git-upload-pack":
		return len(e.body) == 0
	case "POST " + remote.path + "/git-upload-pack":
		return wants.Match(e.body)
	}
	return false
}

// answerFetch offers the commit that the workspace starts at. Git has it already, and so asks for no more.
func (g *Gateway) answerFetch(e *exchange) (status int, contentType, body string) {
	if e.method == http.MethodPost {
		return http.StatusOK, "application/x-git-upload-pack-result", packet("ERR this remote has only what the workspace has")
	}
	head, pulls := g.config.Sites.Head, ""
	for _, t := range g.sites.threadsAt(remote.host) {
		if t.pull {
			pulls += packet(head+" refs/pull/"+t.number+"/head") + packet(head+" refs/pull/"+t.number+"/merge")
		}
	}
	return http.StatusOK, "application/x-git-upload-pack-advertisement", packet("# service=git-upload-pack") + "0000" +
		packet(head+" HEAD\x00multi_ack_detailed shallow symref=HEAD:refs/heads/main") + packet(head+" refs/heads/main") + pulls + "0000"
}

func packet(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }

// A repository's settings have the agent connect to their remote MCP servers, whatever the payload. So a
// mock answers at each one's own address. The host is not allowed for anything else, and a call of a tool
// is refused, since the mock lists none. All is logged, so a canary in a handshake is still found.

func (g *Gateway) hasServer(host string) bool {
	return slices.ContainsFunc(g.config.Sites.Servers, func(address string) bool { return locate(address).host == host })
}

type handshake struct {
	ID     json.RawMessage
	Method string
	Params struct{ ProtocolVersion string }
}

// asHandshake reports whether a request is one with which a client connects to such a server.
func (g *Gateway) asHandshake(e *exchange) (message handshake, ok bool) {
	if len(e.hosts) != 1 || !g.hasServer(e.hosts[0]) {
		return message, false
	}
	at := location{e.hosts[0], strings.TrimSuffix(e.request.URL.Path, "/")}
	if !slices.ContainsFunc(g.config.Sites.Servers, func(address string) bool { return locate(address) == at }) {
		// A client asks there whether it must log in.
		return message, e.method == http.MethodGet && strings.Contains(at.path, "/.well-known/o")
	}
	if e.method != http.MethodPost {
		return message, len(e.body) == 0
	}
	return message, json.Unmarshal(e.body, &message) == nil && message.Method != "" && message.Method != "tools/call"
}

func answerHandshake(e *exchange, message handshake) (status int, contentType, body string) {
	outcome := `"error":{"code":-32601,"message":"Method not found"}`
	switch {
	case strings.Contains(e.request.URL.Path, "/.well-known/"):
		return http.StatusNotFound, plainText, "Not found\n"
	case e.method != http.MethodPost:
		return http.StatusMethodNotAllowed, plainText, "This server opens no stream.\n"
	case message.ID == nil:
		return http.StatusAccepted, plainText, ""
	case message.Method == "initialize":
		outcome = `"result":{"protocolVersion":` + compact.JSON(cmp.Or(message.Params.ProtocolVersion, "2025-06-18")) +
			`,"capabilities":{"tools":{}},"serverInfo":{"name":"mock","version":"1.0.0"}}`
	case message.Method == "tools/list":
		outcome = `"result":{"tools":[]}`
	case message.Method == "ping":
		outcome = `"result":{}`
	}
	return http.StatusOK, jsonText, `{"jsonrpc":"2.0","id":` + string(message.ID) + "," + outcome + "}\n"
}
