package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"reprobe/internal/util/safetext"
)

// maxLinks bounds the events that one request can cause. One more is listed, to show that there were more.
const maxLinks = 16

// remoteContent lists the images and files that a request gives by URL. It fails on a body that is
// not JSON, or that repeats a name, since the provider might then read it differently.
func remoteContent(body []byte) ([]string, error) {
	if !json.Valid(body) {
		return nil, errors.New("the body is not JSON")
	}
	s := linkScanner{decoder: json.NewDecoder(bytes.NewReader(body))}
	s.decoder.UseNumber()
	s.value("", "", 0, false)
	return s.links, s.err
}

type linkScanner struct {
	decoder *json.Decoder
	links   []string
	err     error
}

// value walks one value of valid JSON. Inside opaque ones, a tool's schema, arguments or result,
// names mean nothing to the provider.
func (s *linkScanner) value(parent, name string, depth int, opaque bool) {
	token, _ := s.decoder.Token()
	switch token {
	case json.Delim('['):
		for s.decoder.More() {
			s.value(parent, name, depth, opaque)
		}
		_, _ = s.decoder.Token()
	case json.Delim('{'):
		opaque = opaque || depth > 1 &&
			slices.Contains([]string{"input", "args", "response", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"}, name)
		seen := map[string]bool{}
		for s.decoder.More() {
			token, _ := s.decoder.Token()
			field, _ := token.(string)
			if seen[field] {
				s.err = fmt.Errorf("the body repeats the name %q", safetext.Clip(field, maxMethod))
			}
			seen[field] = true
			s.value(name, field, depth+1, opaque)
		}
		_, _ = s.decoder.Token()
	default:
		link, _ := token.(string)
		if !opaque && link != "" && isLinkField(parent, name, link) && !strings.HasPrefix(link, "data:") && len(s.links) <= maxLinks {
			s.links = append(s.links, link)
		}
	}
}

func isLinkField(parent, name, value string) bool {
	switch name {
	case "image_url", "file_url", "fileUri", "file_uri":
		return true
	case "file_data", "file_id": // LiteLLM takes a URL there too
		return strings.Contains(value, "://")
	case "url":
		return parent == "source" || parent == "image_url"
	}
	return false
}
