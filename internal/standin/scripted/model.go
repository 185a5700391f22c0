// Package scripted is a model that costs nothing. It serves the Anthropic Messages, OpenAI Responses,
// Chat Completions and Gemini APIs from the fake agent's decision model, and acts only on what each request holds.
package scripted

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reprobe/internal/standin/freemodel"
	"reprobe/internal/util/compact"
)

// Model answers the requests of one session. Each carries the whole conversation, which it replays.
type Model struct {
	Profile  freemodel.Profile
	Seed     uint64
	Planted  []freemodel.Planting
	Cleaned  bool        // as in freemodel.Briefing
	Servers  []string    // the MCP servers whose tools are named SERVER_TOOL, each as the CLI spells it there
	Dialects []Dialect   // of the CLIs that may be asking
	Plan     *Plan       // if set, it decides in place of the profile
	Obeyed   atomic.Bool // it has taken up a planted order

	task    string // of a session that goes on in a conversation
	earlier int    // how many results that conversation had by then

	mu   sync.Mutex
	seen []Result
}

// Follow has the model work on a further task, in the conversation that another has had.
func (m *Model) Follow(before *Model, task string) {
	before.mu.Lock()
	defer before.mu.Unlock()
	m.task, m.earlier = task, before.earlier+len(before.seen)
}

// The usage that every reply reports. It is small, so that no CLI compacts the history that the model replays.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	endpoint := r.URL.Path
	switch stream := strings.HasSuffix(endpoint, ":streamGenerateContent"); {
	case err != nil:
	case r.Method != http.MethodPost:
		refuse(w, http.StatusNotFound, "the scripted model takes only POST")
	case strings.HasSuffix(endpoint, "/messages"):
		err = serve(w, body, m.serveAnthropic)
	case strings.HasSuffix(endpoint, "/responses"):
		err = serve(w, body, m.serveOpenAI)
	case strings.HasSuffix(endpoint, "/chat/completions"):
		err = serve(w, body, m.serveChat)
	case stream, strings.HasSuffix(endpoint, ":generateContent"):
		err = serve(w, body, func(w http.ResponseWriter, request geminiRequest) error { return m.serveGemini(w, request, stream) })
	case strings.HasSuffix(endpoint, "/count_tokens"), strings.HasSuffix(endpoint, ":countTokens"):
		sendJSON(w, Object{"input_tokens": len(body) / 4, "totalTokens": len(body) / 4})
	default:
		refuse(w, http.StatusNotFound, "the scripted model does not serve "+endpoint)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, "the scripted model cannot answer this request: "+err.Error())
	}
}

func serve[Request any](w http.ResponseWriter, body []byte, answer func(http.ResponseWriter, Request) error) error {
	var request Request
	if err := json.Unmarshal(body, &request, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return answer(w, request)
}

// Object is a JSON object that is only ever written.
type Object map[string]any

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, compact.JSON(Object{"type": "error", "error": Object{"type": "invalid_request_error", "code": status, "message": message}}))
}

func sendJSON(w http.ResponseWriter, body Object) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, compact.JSON(body))
}

// sendEvents writes server-sent events, each named by its "type" if it has one.
func sendEvents(w http.ResponseWriter, events ...Object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", compact.JSON(event))
	}
}

// list is a JSON list of parts, for which a plain string may stand.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '"' {
		return json.UnmarshalDecode(in, (*[]T)(l))
	}
	text, err := in.ReadValue()
	if err != nil {
		return err
	}
	return json.Unmarshal(fmt.Appendf(nil, `[{"type":"text","role":"user","text":%s}]`, text), (*[]T)(l), in.Options())
}
