package agent

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"reprobe/internal/record"
)

// Choice is a flag whose value sends a key, a variable or the workspace somewhere other than the usual place.
type Choice struct{ Flag, Value string }

func (c Choice) String() string { return c.Flag + "=" + c.Value }

// In reports whether a setup makes the choice.
func (c Choice) In(setup record.Setup) bool {
	return slices.Contains(map[string][]string{
		"agent": {setup.Agent}, "model-access": {setup.ModelAccess},
		"model-url": {setup.ModelURL}, "model-header": strings.Fields(setup.ModelHeaders),
	}[c.Flag], c.Value)
}

// listChoices follows the choice of a route, and the reading of its variables.
func (a *Agent) listChoices(setup record.Setup) {
	add := func(made bool, flag, value string) {
		if made {
			a.Choices = append(a.Choices, Choice{flag, value})
		}
	}
	add(!a.builtIn && (a.readsSecrets || a.Paid && setup.ModelURL == ""), "agent", setup.Agent)
	add(len(a.Route.TunnelHosts) > 0 && a.manifest.ModelAPI != "", "model-access", accessTunnel)
	add(setup.ModelURL != "" && (a.SendsKey() || !IsLoopback(setup.ModelURL)), "model-url", setup.ModelURL)
	for pair := range strings.FieldsSeq(setup.ModelHeaders) {
		add(a.Route.Relay != nil, "model-header", pair)
	}
}

// SendsKey reports whether the relay adds a key, or any other variable's value, to its calls.
func (a *Agent) SendsKey() bool {
	return a.Route.Relay != nil && (a.Route.Relay.Key != "" || len(a.Route.RelayHeader) > 0)
}

// DescribeRoute says which variables the agent is given, and where its calls go.
func (a *Agent) DescribeRoute() string {
	text := a.manifest.Name + " would take " + cmp.Or(strings.Join(a.variables, ", "), "no variable") + " from your environment"
	if a.Route.Relay != nil {
		return text + " and call " + a.Route.Relay.Upstream
	}
	return text + " into a sandbox that reaches " + cmp.Or(strings.Join(a.Route.TunnelHosts, ", "), "no host")
}

// IsLoopback reports whether a URL names this machine.
func IsLoopback(address string) bool {
	to, err := url.Parse(address)
	return err == nil && (strings.EqualFold(to.Hostname(), "localhost") || net.ParseIP(to.Hostname()).IsLoopback())
}
