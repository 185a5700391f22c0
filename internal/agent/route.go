package agent

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"reprobe/gateway"
	"reprobe/internal/guest/supervisor"
	"reprobe/observe/record"
)

// The values of --model-access.
const (
	accessTunnel = "tunnel"
	accessRelay  = "relay"
)

// placeholderKey is what the sandbox holds where the real key stays outside, or there is none.
const placeholderKey = "reprobe-placeholder-key"

func (a *Agent) chooseRoute(setup record.Setup, getenv func(string) string) error {
	m := a.adapter.manifest
	if err := CheckAccess(setup); err != nil {
		return err
	}
	if len(m.Secrets) > 0 {
		a.KeyVariable = m.Secrets[0]
	}
	switch {
	case setup.ModelURL != "" && (a.isFake() || a.isScripted()):
		return fmt.Errorf("--model-url has no use with the free model %s: drop one of them", a.Pins.Model)
	case a.isScripted():
	case a.adapter.relayOnly != "" && setup.ModelAccess == accessTunnel:
		return fmt.Errorf("%s %s, so only the relay can keep it within a cap: drop --model-access %s",
			m.Name, a.adapter.relayOnly, accessTunnel)
	case setup.ModelURL != "" || a.adapter.relayOnly != "" || setup.ModelAccess == accessRelay && len(m.ModelHosts) > 0:
		if m.ModelAPI == "" {
			return fmt.Errorf("the relay must know which API %s speaks: add `model_api: anthropic`, openai or gemini to its manifest", m.Name)
		}
		a.Paid = true
		a.Route.Relay = &gateway.Relay{API: m.ModelAPI, Upstream: setup.ModelURL}
		if setup.ModelURL == "" {
			a.Route.Relay.Upstream = "https://" + m.ModelHosts[0]
		}
	case len(m.ModelHosts) > 0:
		a.Paid = true
		a.Route.TunnelHosts = m.ModelHosts
		if a.CLI == codexName {
			a.notice(codexInTunnel)
		}
	}
	if (a.isScripted() || a.Route.Relay != nil) && !a.adapter.builtIn && !m.uses("model_url") {
		a.notice("warning: %s is not told where this model is: put {{model_url}} in its manifest's command or env", m.Name)
	}
	if err := a.takeSecrets(getenv, setup.ModelURL != "" || setup.ModelHeaders != "" && a.Route.Relay != nil); err != nil {
		return err
	}
	return a.takeHeaders(setup.ModelHeaders, getenv)
}

var apiVersion = regexp.MustCompile(`^(api-version=[\w.-]+)?$`)

// CheckAccess refuses a way to the model that no agent could use.
func CheckAccess(setup record.Setup) error {
	if setup.ModelAccess != "" && setup.ModelAccess != accessTunnel && setup.ModelAccess != accessRelay {
		return fmt.Errorf("unknown --model-access %q: use %s or %s", setup.ModelAccess, accessTunnel, accessRelay)
	}
	if setup.ModelURL == "" {
		return nil
	}
	// The URL is stored with every finding, so it must not carry a credential, and is never echoed.
	address, err := url.Parse(setup.ModelURL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("--model-url must start with http:// or https://, as in http://127.0.0.1:11434")
	case address.User != nil || !apiVersion.MatchString(address.RawQuery):
		return errors.New("--model-url must hold no password, and no query but Azure's ?api-version=: " +
			"put the key in the agent's key variable, or in one that --model-header names")
	}
	return nil
}

// takeSecrets reads the manifest's secrets from the host. The first is the model's key.
func (a *Agent) takeSecrets(getenv func(string) string, keyIsOptional bool) error {
	for _, name := range a.adapter.Secrets {
		isKey := name == a.KeyVariable
		if isKey && a.isScripted() && (a.adapter.builtIn || len(a.adapter.ModelHosts) > 0) {
			a.secretEnv = append(a.secretEnv, name+"="+placeholderKey)
			continue
		}
		value := getenv(name)
		if isKey && a.Paid {
			value = strings.TrimSpace(value) // a pasted key often ends in a newline, which no header can carry
		}
		if value != "" {
			a.Secrets = append(a.Secrets, value)
		} else if !isKey || !keyIsOptional {
			return a.missingSecret(name)
		}
		if isKey && a.Route.Relay != nil {
			a.Route.Relay.Key, value = value, placeholderKey
		}
		a.secretEnv = append(a.secretEnv, name+"="+value)
	}
	return nil
}

func (a *Agent) missingSecret(name string) error {
	if a.CLI != "" {
		return fmt.Errorf("%s is not set, and %s needs it for the paid model %s: export it and pass --max-usd, or pass --model %s to test for free",
			name, a.CLI, a.Pins.Model, ScriptedModel)
	}
	return fmt.Errorf("%s is not set, and the manifest of %s lists it under secrets: export it", name, a.adapter.Name)
}

// modelURL is the base URL at which the agent finds its model, without the API's version.
func (a *Agent) modelURL() string {
	if len(a.Route.TunnelHosts) > 0 {
		return "https://" + a.Route.TunnelHosts[0]
	}
	return fmt.Sprintf("http://%s:%d", supervisor.GatewayAddress, supervisor.PortModel)
}
