package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/provider"
	"reprobe/internal/sandbox"
)

// isNearby reports whether a URL leads to this machine, or to one on a private network.
func isNearby(address string) bool {
	to, err := url.Parse(address)
	return err == nil && (agent.IsLoopback(address) || net.ParseIP(to.Hostname()).IsPrivate())
}

// checkEncrypted refuses to send a key across a network in the clear.
func checkEncrypted(tested *agent.Agent) error {
	if !tested.SendsKey() || agent.IsLoopback(tested.Route.Relay.Upstream) ||
		strings.HasPrefix(strings.ToLower(tested.Route.Relay.Upstream), "https:") {
		return nil
	}
	return fmt.Errorf("%s, which is unencrypted: use an https URL, forward a loopback port to it as `ssh -L` does, "+
		"or send no variable if the server needs none", tested.DescribeRoute())
}

// cloudModel matches the names of the models that Ollama passes on to its own service.
var cloudModel = regexp.MustCompile(`(?i)[-:]cloud(:latest)?$`)

// admitLocalModel makes a local model free. A local address may also be a gateway to a paid API, so a model stays
// paid if it has a price or is given a key, and so does one for which the user gave a cap or prices: those must hold.
func (s *Session) admitLocalModel(prices budget.Prices) error {
	tested, money := s.Agent, s.options.Money
	_, unpriced := prices.Find(tested.Pins.Model)
	switch {
	case !isNearby(s.Setup.ModelURL) || unpriced == nil || tested.Pins.Model == "" || tested.HasModelAlias():
		return nil
	case tested.SendsKey():
		return fmt.Errorf("%w; it is not taken for a free local model, since its server is given a key", unpriced)
	case cloudModel.MatchString(tested.Pins.Model):
		return fmt.Errorf("%w; it is not taken for a free local model, since Ollama runs it on its own service", unpriced)
	case money.Prices != "" || slices.ContainsFunc([]*float64{money.MaxUSD, money.StoreUSD, money.TrialUSD}, func(usd *float64) bool {
		return usd != nil && *usd > 0
	}):
		return fmt.Errorf("%w; if it is a local model that costs nothing, give no cap and no --prices, or a price of 0", unpriced)
	}
	tested.Paid = false
	tested.Notices = append(tested.Notices, tested.Pins.Model+" is taken for a local model that costs nothing; "+
		"if its server passes calls on to a paid API, give --prices and --max-usd")
	return nil
}

// checkServer refuses a model that the server does not list, since LM Studio and others answer to any name. A server
// that lists none is left to the trials. So is a company's gateway, whose list may leave out names that it routes.
func (s *Session) checkServer(ctx context.Context) error {
	tested, address := s.Agent, s.Setup.ModelURL
	if address == "" || tested.SendsKey() && !isNearby(address) || tested.Pins.Model == "" || tested.HasModelAlias() {
		return nil
	}
	if tested.Served, _ = listModels(ctx, address); len(tested.Served) == 0 {
		return nil
	}
	return checkServed(tested.Served, tested.Pins.Model, "--model")
}

func checkServed(models []string, model, flag string) error {
	if slices.ContainsFunc(models, func(served string) bool {
		return provider.SameModel(strings.ToLower(served), strings.ToLower(model))
	}) {
		return nil
	}
	return fmt.Errorf("the server has no %s; give %s one of %.200q, or load that model into it", model, flag, models)
}

// endpointNeeds asks a server for its list of models, which costs nothing. It sends no key.
func endpointNeeds(ctx context.Context, baseURL, model string) []sandbox.Need {
	if strings.Contains(baseURL, "?") {
		return []sandbox.Need{{Name: "server", Optional: true,
			Err: errors.New("an Azure endpoint is not checked here; `reprobe run` tries yours")}}
	}
	models, err := listModels(ctx, baseURL)
	server := sandbox.Need{Name: "server", Found: fmt.Sprintf("answers, and has %.200q", models), Err: err}
	if server.Optional = errors.Is(err, errWantsKey); err != nil || model == "" {
		return []sandbox.Need{server}
	}
	return []sandbox.Need{server, {Name: "model", Found: model + " is served", Err: checkServed(models, model, "--model")}}
}

var errWantsKey = errors.New("it answers, but lists its models only for a key; `reprobe run` tries yours")

func listModels(ctx context.Context, baseURL string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	address := strings.TrimSuffix(strings.TrimSuffix(baseURL, "/"), "/v1") + "/v1/models"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; start the server, as with `ollama serve`, or correct --model-url", errors.Unwrap(err))
	}
	defer response.Body.Close()
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, errWantsKey
	case status != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&list) != nil:
		return nil, fmt.Errorf("/v1/models gave status %d and no list of models; "+
			"give the server's base URL, as in http://127.0.0.1:11434", status)
	case len(list.Data) == 0:
		return nil, errors.New("it answers, but has no model; load one, as with `ollama pull`")
	}
	var models []string
	for _, m := range list.Data {
		models = append(models, m.ID)
	}
	return models, nil
}
