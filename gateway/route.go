package gateway

import (
	"net/http"
	"net/url"

	"reprobe/internal/relay"
)

// ModelRoute is the agent's way to its model. The zero value has no route out.
type ModelRoute struct {
	// TunnelHosts are reached through the proxy, on port 443 alone, with TLS left intact.
	TunnelHosts []string
	// Relay answers the model port from a real provider.
	Relay *relay.Target
	// RelayHeader goes with each of the relay's calls.
	RelayHeader http.Header
	// Scripted answers the model port without leaving the process. It takes precedence over Relay.
	Scripted http.Handler
	// Meter prices the relay's calls. With none, they are forwarded without a limit.
	Meter relay.Meter
	// Proxy is the HTTP proxy through which this machine reaches a provider; a nil URL means directly.
	// It defaults to http.ProxyFromEnvironment.
	Proxy func(*http.Request) (*url.URL, error)
}
