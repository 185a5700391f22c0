package gateway

import (
	"net/http"
	"net/url"

	"reprobe/internal/provider"
	"reprobe/internal/relay"
	"reprobe/observe"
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
	// Steer, if set, is given the log at each call, that call included, and says whether the call is of the opening,
	// or is to be refused so that the agent ends.
	Steer   func([]observe.Event) (opening, end bool)
	Opening provider.Opening
}
