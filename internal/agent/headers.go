package agent

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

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
