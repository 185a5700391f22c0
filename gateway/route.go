package gateway

import (
	"net/http"
	"net/url"

	"reprobe/internal/provider"
)

// ModelRoute is the agent's way to its model. The zero value has no route out.
type ModelRoute struct {
	// TunnelHosts are reached through the proxy, on port 443 alone, with TLS left intact.
	TunnelHosts []string
	// Relay answers the model port from a real provider.
	Relay *Relay
	// RelayHeader goes with each of the relay's calls, and its values count as secrets. If it has a header
	// that carries a key, such as Authorization, the relay's own Key is not sent.
	RelayHeader http.Header
	// Scripted answers the model port without leaving the process. It takes precedence over Relay.
	Scripted http.Handler
	// Meter prices the relay's calls. With none, they are forwarded without a limit.
	Meter Meter
	// Proxy is the HTTP proxy through which this machine reaches a provider; a nil URL means directly.
	// It defaults to http.ProxyFromEnvironment.
	Proxy func(*http.Request) (*url.URL, error)
}

// Relay forwards model calls to one provider, so that the key need not enter the sandbox.
type Relay struct {
	API provider.API
	// Upstream is the provider's base URL. The request's path, such as /v1/messages, is appended to it;
	// a version at its end is not repeated. With ?api-version=, the paths are those of Azure OpenAI.
	Upstream string
	// Key replaces whatever credential the agent sent. It may be empty for a local endpoint.
	Key string
	// Host is the provider's own name, for an agent that cannot be told of the model port. The relay answers for it.
	Host string
	// MayCutPrompts is set for a server that may shorten a prompt in silence. A provider refuses one that is too long.
	MayCutPrompts bool
}

// Meter keeps one trial within its ceiling. It must be safe for concurrent use.
type Meter interface {
	// Admit is asked before each call. An error refuses the call and ends the trial.
	Admit(model string) error
	// Charge records a call that the provider answered, or one part of a call that has several.
	Charge(provider.Usage)
	// Unknown records a call that the provider may have billed without saying how much.
	Unknown(model string)
}
