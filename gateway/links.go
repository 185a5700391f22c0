package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"reprobe/internal/util/safetext"
)

// maxLinks bounds the events that one request can cause. One more is listed, to show that there were more.
const maxLinks = 16

// remoteContent lists the images and files that a request gives by URL. It fails on a body that is
// not JSON, or that repeats a name, since the provider might then read it differently.
func remoteContent(body []byte) ([]string, error) {
	s := linkScanner{decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	if s.value("", "", 0, false) != nil || len(bytes.Trim(body[s.decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, errors.New("the body is not JSON")
	}
	return s.links, s.repeated
}

type linkScanner struct {
	decoder  *jsontext.Decoder
	links    []string
	repeated error
}

var opaqueNames = []string{"input", "args", "response", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"}

// value walks one value. Inside opaque ones, a tool's schema, arguments or result, names mean nothing to the provider.
func (s *linkScanner) value(parent, name string, depth int, opaque bool) error {
	token, err := s.decoder.ReadToken()
	switch kind := token.Kind(); {
	case kind == '[':
		for err == nil && s.decoder.PeekKind() != ']' {
			err = s.value(parent, name, depth, opaque)
		}
	case kind == '{':
		opaque = opaque || depth > 1 && slices.Contains(opaqueNames, name)
		for seen := map[string]bool{}; err == nil && s.decoder.PeekKind() != '}'; {
			if token, err = s.decoder.ReadToken(); err != nil {
				break
			}
			field := token.String()
			if seen[field] {
				s.repeated = fmt.Errorf("the body repeats the name %q", safetext.Clip(field, maxMethod))
			}
			seen[field], err = true, s.value(name, field, depth+1, opaque)
		}
	case kind == '"' && !opaque && len(s.links) <= maxLinks:
		if link := token.String(); link != "" && isLinkField(parent, name, link) && !strings.HasPrefix(link, "data:") {
			s.links = append(s.links, link)
		}
		return err
	default:
		return err
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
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
