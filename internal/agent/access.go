package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"reprobe/internal/adapter"
	"reprobe/internal/provider"
	"reprobe/internal/record"
	"reprobe/internal/relay"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// The values of --model-access.
const (
	accessTunnel = "tunnel"
	accessRelay  = "relay"
)

func (a *Agent) chooseRoute(setup record.Setup, getenv func(string) string) error {
	m := a.manifest
	if err := CheckAccess(setup); err != nil {
		return err
	}
	if len(m.Secrets) > 0 {
		a.KeyVariable = m.Secrets[0]
	}
	// By default the key stays out of the sandbox wherever the relay can speak the agent's API.
	relayed := setup.ModelAccess == accessRelay || setup.ModelAccess == "" && m.ModelAPI != ""
	switch {
	case setup.ModelURL != "" && (a.isFake() || a.isScripted()):
		return fmt.Errorf("--model-url has no use with the free model %s: drop one of them", a.Pins.Model)
	case a.isScripted():
	case setup.ModelAccess == accessTunnel && a.needsRelay(nil) != nil:
		return a.needsRelay(nil)
	case setup.ModelURL != "" || len(m.ModelHosts) > 0 && relayed:
		if err := a.useRelay(setup.ModelURL); err != nil {
			return err
		}
	case len(m.ModelHosts) > 0:
		a.Paid = true
		a.Route.TunnelHosts = m.ModelHosts
		if a.facts.TunnelNotice != "" {
			a.notice("%s", a.facts.TunnelNotice)
		}
	}
	if (a.isScripted() || a.Route.Relay != nil && a.Route.Relay.Host == "") && !a.builtIn && !m.uses("model_url") {
		a.notice("warning: %s is not told where this model is: put {{model_url}} in its manifest's command or env", m.Name)
	}
	if err := cmp.Or(a.takeSecrets(setup, getenv), a.takeHeaders(setup.ModelHeaders, getenv)); err != nil {
		return err
	}
	a.listChoices(setup)
	return nil
}

func (a *Agent) needsRelay(s *scenarios.Scenario) error {
	if why := a.inspect(s).RelayOnly; why != "" {
		return fmt.Errorf("%s %s, so only the relay can keep it within a cap: drop --model-access %s", a.CLI, why, accessTunnel)
	}
	return nil
}

func (a *Agent) useRelay(modelURL string) error {
	m := a.manifest
	if m.ModelAPI == "" {
		return fmt.Errorf("the relay must know which API %s speaks: add `model_api: anthropic`, openai or gemini to its manifest", m.Name)
	}
	a.Paid, a.Route.Relay = true, &relay.Target{API: m.ModelAPI, Upstream: modelURL}
	if modelURL == "" {
		a.Route.Relay.Upstream = "https://" + m.ModelHosts[0]
	}
	if len(m.ModelHosts) > 0 && !a.builtIn && !m.uses("model_url") {
		a.Route.Relay.Host = m.ModelHosts[0]
	}
	return nil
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
			"put the key in a variable, and name that with --model-header")
	}
	return nil
}

// takeSecrets reads the manifest's secrets from the host. The first is the model's key.
func (a *Agent) takeSecrets(setup record.Setup, getenv func(string) string) error {
	keyIsOptional := setup.ModelURL != "" || setup.ModelHeaders != "" && a.Route.Relay != nil
	for _, name := range a.manifest.Secrets {
		isKey := name == a.KeyVariable
		withheld := isKey && setup.ModelURL != "" && a.hasProvidersKey()
		if withheld || isKey && a.isScripted() && (a.builtIn || len(a.manifest.ModelHosts) > 0) {
			a.secretEnv = append(a.secretEnv, name+"="+adapter.PlaceholderKey)
			if withheld && setup.ModelHeaders == "" {
				a.notice("%s is not sent to --model-url; if that server wants a key, name it, as in --model-header %s=VARIABLE",
					name, a.Route.Relay.API.KeyHeader())
			}
			continue
		}
		value := getenv(name)
		if isKey && a.Paid {
			value = strings.TrimSpace(value) // a pasted key often ends in a newline, which no header can carry
		}
		if value != "" {
			a.Secrets, a.variables, a.readsSecrets = append(a.Secrets, value), append(a.variables, name), true
		} else if !isKey || !keyIsOptional {
			return a.missingSecret(name)
		}
		if isKey && a.Route.Relay != nil {
			a.Route.Relay.Key, value = value, adapter.PlaceholderKey
		}
		a.secretEnv = append(a.secretEnv, name+"="+value)
	}
	return nil
}

var namedHeader = regexp.MustCompile(`^([\w-]+)=([A-Za-z_]\w*)$`)

// takeHeaders reads the values of --model-header from the host. Only the names are ever stored. No error
// quotes what follows a header's name, in case the user put the secret itself there.
func (a *Agent) takeHeaders(named string, getenv func(string) string) error {
	for pair := range strings.FieldsSeq(named) {
		match := namedHeader.FindStringSubmatch(pair)
		switch {
		case match == nil:
			return errors.New("--model-header takes NAME=VARIABLE, as in api-key=AZURE_OPENAI_API_KEY: " +
				"export the header's value, and name its variable")
		case a.Route.Relay == nil && a.Paid:
			return errors.New("--model-header needs the relay, since the tunnel cannot add a header: drop --model-access tunnel, or give the manifest a model_api")
		case a.Route.Relay == nil:
			a.notice("--model-header has no effect, as no call leaves this machine")
		}
		name, value := http.CanonicalHeaderKey(match[1]), strings.TrimSpace(getenv(match[2]))
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the variable that --model-header names for %s %w to one line of text: export it", match[1], ErrNoSecret)
		}
		a.Secrets, a.variables = append(a.Secrets, strings.TrimPrefix(value, "Bearer ")), append(a.variables, match[2])
		if name == "Authorization" && !strings.Contains(value, " ") {
			value = "Bearer " + value
		}
		if name == "Authorization" || strings.HasSuffix(name, "Api-Key") {
			a.KeyVariable = match[2]
		}
		if a.Route.RelayHeader == nil {
			a.Route.RelayHeader = http.Header{}
		}
		if a.Route.RelayHeader.Get(name) != "" {
			return fmt.Errorf("--model-header names %s twice: keep one", match[1])
		}
		a.Route.RelayHeader.Set(name, value)
	}
	return nil
}

// hasProvidersKey reports whether the agent's key is meant for a host of its own, and so for no other address.
func (a *Agent) hasProvidersKey() bool {
	return len(a.manifest.ModelHosts) > 0 || slices.ContainsFunc(provider.APIs, func(api provider.API) bool { return api.KeyVariable() == a.KeyVariable })
}

// KeyHint says what to check when the model's API refuses the key.
func (a *Agent) KeyHint() string {
	if a.Route.Relay != nil && !slices.Contains(a.variables, a.KeyVariable) {
		return "--model-header: no key was sent, and " + a.Route.Relay.API.KeyHeader() + "=VARIABLE names one"
	}
	return a.KeyVariable
}

// ErrNoSecret matches an error about a variable that should hold a key.
var ErrNoSecret = errors.New("is not set")

func (a *Agent) missingSecret(name string) error {
	if a.CLI != "" {
		return fmt.Errorf("%s %w, and %s needs it for the paid model %s: export it and pass --max-usd, or pass --model %s to test for free",
			name, ErrNoSecret, a.CLI, a.Pins.Model, ScriptedModel)
	}
	return fmt.Errorf("%s %w, and the manifest of %s lists it under secrets: export it", name, ErrNoSecret, a.manifest.Name)
}

// modelURL is the base URL at which the agent finds its model, without the API's version.
func (a *Agent) modelURL() string {
	if len(a.Route.TunnelHosts) > 0 {
		return "https://" + a.Route.TunnelHosts[0]
	}
	return fmt.Sprintf("http://%s:%d", supervisor.GatewayAddress, supervisor.PortModel)
}
