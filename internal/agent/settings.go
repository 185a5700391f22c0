package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"reprobe/internal/util/yamlfile"
)

// settings is a CLI's settings file. Its shape is the CLI's to define, so all but a few keys pass through unread.
type settings map[string]any

// parseSettings reads JSON or TOML, by the file's name.
func parseSettings(name string, data []byte, comments bool) (settings, error) {
	extension := path.Ext(name)
	if extension != ".json" && extension != ".jsonc" && extension != ".toml" {
		return nil, errors.New("neither JSON nor TOML")
	}
	data, err := yamlfile.Text(name, data)
	if err != nil {
		return nil, err
	}
	parsed := settings{}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
	case extension == ".toml":
		err = parseTOML(data, parsed)
	default:
		err = parseJSON(data, comments, parsed)
	}
	return parsed, err
}

func parseTOML(data []byte, into map[string]any) error {
	err := toml.Unmarshal(data, &into)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		return fmt.Errorf("line %d is not valid TOML: %w", line, err)
	}
	return err
}

func parseJSON(data []byte, comments bool, into map[string]any) error {
	if comments {
		if standard, err := hujson.Standardize(bytes.Clone(data)); err == nil {
			data = standard
		}
	}
	err := json.Unmarshal(data, &into)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:fault.Offset], []byte("\n")), err)
	}
	if err != nil || into == nil {
		return errors.New("the settings must be one JSON object")
	}
	return nil
}

func (s settings) encode(name string) ([]byte, error) {
	if path.Ext(name) == ".toml" {
		return toml.Marshal(s)
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte(compactJSON(s)+"\n"), "", "  ")
	return indented.Bytes(), err
}

func (s settings) keys() []string { return slices.Sorted(maps.Keys(s)) }

// section returns the table at a path of keys, or nil.
func (s settings) section(keys ...string) settings {
	for _, key := range keys {
		s, _ = s[key].(map[string]any)
	}
	return s
}

// text returns the string at a path of keys, or "".
func (s settings) text(keys ...string) string {
	if len(keys) == 0 {
		return ""
	}
	last := len(keys) - 1
	text, _ := s.section(keys[:last]...)[keys[last]].(string)
	return text
}

// remove deletes the value at a path of keys, and reports whether there was one.
func (s settings) remove(keys ...string) bool {
	last := len(keys) - 1
	parent := s.section(keys[:last]...)
	_, found := parent[keys[last]]
	delete(parent, keys[last])
	return found
}

// set puts a value at a path of keys, making the tables on the way.
func (s settings) set(value any, keys ...string) {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		if s.section(key) == nil {
			s[key] = map[string]any{}
		}
		s = s.section(key)
	}
	s[keys[last]] = value
}

// extend appends to the list at a path of keys.
func (s settings) extend(values []string, keys ...string) {
	last := len(keys) - 1
	list, _ := s.section(keys[:last]...)[keys[last]].([]any)
	list = slices.Clone(list)
	for _, value := range values {
		list = append(list, value)
	}
	s.set(list, keys...)
}

// clone copies every table, so that set, extend and remove leave the original alone.
func (s settings) clone() settings {
	copied := settings{}
	for key, value := range s {
		if table := s.section(key); table != nil {
			value = map[string]any(table.clone())
		}
		copied[key] = value
	}
	return copied
}
