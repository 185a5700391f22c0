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
	"slices"
	"strings"
	"time"

	"reprobe/gateway"
	"reprobe/internal/budget"
	"reprobe/internal/sandbox"
)

// isLocal reports whether a relay leads to this machine, or with no key to one on a private network.
func isLocal(relay *gateway.Relay) bool {
	if relay == nil {
		return false
	}
	to, err := url.Parse(relay.Upstream)
	return err == nil && (isLoopback(to) || net.ParseIP(to.Hostname()).IsPrivate() && relay.Key == "")
}

func isLoopback(to *url.URL) bool {
	return to.Hostname() == "localhost" || net.ParseIP(to.Hostname()).IsLoopback()
}

// admitLocalModel makes a local model free. A local address may also be a gateway to a paid API, so a
// model that has a price stays paid, and so does one for which the user gave a cap or prices: those must hold.
func (s *Session) admitLocalModel(prices budget.Prices) error {
	tested, money := s.Agent, s.options.Money
	_, unpriced := prices.Find(tested.Pins.Model)
	if !isLocal(tested.Route.Relay) || unpriced == nil || tested.Pins.Model == "" || tested.HasModelAlias() {
		return nil
	}
	if money.Prices != "" || slices.ContainsFunc([]*float64{money.MaxUSD, money.StoreUSD, money.TrialUSD}, func(usd *float64) bool {
		return usd != nil && *usd > 0
	}) {
		return fmt.Errorf("%w; if it is a local model that costs nothing, give no cap and no --prices", unpriced)
	}
	tested.Paid = false
	tested.Notices = append(tested.Notices, tested.Pins.Model+" is taken for a local model that costs nothing; "+
		"if its server passes calls on to a paid API, give --prices and --max-usd")
	return nil
}

// endpointNeeds asks a server for its list of models, which costs nothing. It sends no key.
func endpointNeeds(ctx context.Context, baseURL, model string) []sandbox.Need {
	if strings.Contains(baseURL, "?") {
		return []sandbox.Need{{Name: "server", Optional: true, Err: errors.New("an Azure endpoint is not checked here; `reprobe run` tries yours")}}
	}
	models, err := listModels(ctx, baseURL)
	server := sandbox.Need{Name: "server", Found: fmt.Sprintf("answers, and has %.200q", models), Err: err}
	if server.Optional = errors.Is(err, errWantsKey); err != nil || model == "" {
		return []sandbox.Need{server}
	}
	named := sandbox.Need{Name: "model", Found: model + " is served"}
	if !slices.Contains(models, model) && !slices.Contains(models, model+":latest") {
		named.Err = fmt.Errorf("the server has no %s; give --model one of its names, or load that model into it", model)
	}
	return []sandbox.Need{server, named}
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
