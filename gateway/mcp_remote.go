package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"reprobe/internal/util/compact"
)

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
