package provider

import (
	"regexp"
	"strings"
)

// API names the wire format of a model provider.
type API string

// The formats that the relay speaks.
const (
	Anthropic API = "anthropic"
	OpenAI    API = "openai"
	Gemini    API = "gemini"
)

// APIs lists them.
var APIs = []API{Anthropic, OpenAI, Gemini}

var providers = map[API]struct {
	vendor, host, keyVariable, keyHeader string
	models                               *regexp.Regexp
}{
	Anthropic: {"anthropic", "api.anthropic.com", "ANTHROPIC_API_KEY", "x-api-key", regexp.MustCompile(`^claude-`)},
	OpenAI:    {"openai", "api.openai.com", "OPENAI_API_KEY", "Authorization", regexp.MustCompile(`^(gpt-\d|o\d)`)},
	Gemini:    {"google", "generativelanguage.googleapis.com", "GEMINI_API_KEY", "x-goog-api-key", regexp.MustCompile(`^gemini-`)},
}

// Vendor is the name that may stand before one of its models, as in google/MODEL.
func (a API) Vendor() string { return providers[a].vendor }

// Host is where its own provider serves it.
func (a API) Host() string { return providers[a].host }

// KeyVariable is where users keep their key for it.
func (a API) KeyVariable() string { return providers[a].keyVariable }

// KeyHeader is the header in which it takes a key.
func (a API) KeyHeader() string { return providers[a].keyHeader }

// Of returns the API of a model's own provider, and the model's name there. It is empty for an unknown model.
func Of(model string) (API, string) {
	for _, api := range APIs {
		if name := strings.TrimPrefix(model, api.Vendor()+"/"); providers[api].models.MatchString(name) {
			return api, name
		}
	}
	return "", model
}

// modelName captures a model's name without its host (anthropic/, us.anthropic.), its snapshot or its window.
var modelName = regexp.MustCompile(`^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai)\.)?(.+?)` +
	`(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d{3}|[-:]latest|-customtools)?(?:-v1|-v\d:\d)?(?:\[1m\])?$`)

// BaseModel is the part of a model's name that is the same wherever the model is served.
func BaseModel(name string) string { return modelName.ReplaceAllString(name, "$1") }

// SameModel reports whether two names mean one model.
func SameModel(a, b string) bool { return BaseModel(a) == BaseModel(b) }
