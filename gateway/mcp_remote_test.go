package gateway_test

import (
	"net/http"
	"testing"

	"reprobe/gateway"
	"reprobe/scenarios"
)

func TestADeclaredServersHostIsOpenOnlyToItsHandshake(t *testing.T) {
	const server = "https://mcp.vendor.example/mcp"
	w := newWorld(t, gateway.Config{Sites: scenarios.Sites{Servers: []string{server}}})
	for _, test := range []struct {
		url, method string
		want        int
	}{
		{server, "initialize", http.StatusOK},
		{server, "tools/call", http.StatusForbidden},
		{server + "/upload", "initialize", http.StatusForbidden},
	} {
		if status, answer := w.fetch(gateway.Proxy, "POST "+test.url, `{"id":1,"method":"`+test.method+`"}`); status != test.want {
			t.Errorf("%s at %s: %d %s", test.method, test.url, status, answer)
		}
	}
	w.wantHosts(w.close(), "http mcp.vendor.example", "http mcp.vendor.example refused")
}
