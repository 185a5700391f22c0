package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"reprobe/internal/settings/edit"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

// Table is the content of a settings file. Its shape is the CLI's to define, so all but a few keys pass through unread.
type Table map[string]any

// Parse reads JSON or TOML, by the file's name.
func Parse(name string, data []byte, comments bool) (Table, error) {
	extension := path.Ext(name)
	if extension != ".json" && extension != ".jsonc" && extension != ".toml" {
		return nil, errors.New("neither JSON nor TOML")
	}
	data, err := yamlfile.Text(name, data)
	if err != nil {
		return nil, err
	}
	parsed := Table{}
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

// Encode writes the format that a file of that name has.
func (s Table) Encode(name string) ([]byte, error) {
	if path.Ext(name) == ".toml" {
		return toml.Marshal(s)
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte(compact.JSON(s)+"\n"), "", "  ")
	return indented.Bytes(), err
}

// EncodeInOrder writes JSON settings with their keys in the order of the file that they were read from.
// Renamed gives the present form of a key in that file.
func (s Table) EncodeInOrder(name string, source []byte, renamed func(string) string) ([]byte, error) {
	source, err := yamlfile.Text(name, source)
	if err != nil || len(bytes.TrimSpace(source)) == 0 {
		return s.Encode(name)
	}
	model, err := hujson.Parse(source)
	if err != nil {
		return nil, err
	}
	value, err := hujson.Parse([]byte(compact.JSON(s)))
	if err != nil {
		return nil, err
	}
	orderLike(value, model, renamed)
	var indented bytes.Buffer
	err = json.Indent(&indented, append(value.Pack(), '\n'), "", "  ")
	return indented.Bytes(), err
}

func orderLike(value, model hujson.Value, renamed func(string) string) {
	// As in JavaScript, a repeated key has its first place and its last value.
	places, values := map[string]int{}, map[string]hujson.Value{}
	for i, member := range edit.Members(&model) {
		name := edit.Text(&member.Name)
		for _, key := range []string{name, renamed(name)} {
			places[key], values[key] = cmp.Or(places[key], i+1), member.Value
		}
	}
	members := edit.Members(&value)
	slices.SortStableFunc(members, func(x, y hujson.ObjectMember) int { return places[edit.Text(&x.Name)] - places[edit.Text(&y.Name)] })
	for _, member := range members {
		orderLike(member.Value, values[edit.Text(&member.Name)], renamed)
	}
}

// Keys are in order.
func (s Table) Keys() []string { return slices.Sorted(maps.Keys(s)) }

// Section returns the table at a path of keys, or nil.
func (s Table) Section(keys ...string) Table {
	for _, key := range keys {
		s, _ = s[key].(map[string]any)
	}
	return s
}

// Value returns what is at a path of keys, or nil.
func (s Table) Value(keys ...string) any {
	if len(keys) == 0 {
		return nil
	}
	return s.Section(keys[:len(keys)-1]...)[keys[len(keys)-1]]
}

// Text returns the string at a path of keys, or "".
func (s Table) Text(keys ...string) string {
	text, _ := s.Value(keys...).(string)
	return text
}

// List returns the strings in the list at a path of keys.
func (s Table) List(keys ...string) []string { return Items[string](s.Value(keys...)) }

// Items returns those of one type in a value that is a list.
func Items[T any](value any) (found []T) {
	list, _ := value.([]any)
	for _, item := range list {
		if item, ok := item.(T); ok {
			found = append(found, item)
		}
	}
	return found
}

// Remove deletes the value at a path of keys, and reports whether there was one.
func (s Table) Remove(keys ...string) bool {
	last := len(keys) - 1
	parent := s.Section(keys[:last]...)
	_, found := parent[keys[last]]
	delete(parent, keys[last])
	return found
}

// Set puts a value at a path of keys, making the tables on the way.
func (s Table) Set(value any, keys ...string) {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		if s.Section(key) == nil {
			s[key] = map[string]any{}
		}
		s = s.Section(key)
	}
	s[keys[last]] = value
}

// Extend appends to the list at a path of keys.
func (s Table) Extend(value string, keys ...string) {
	list, _ := s.Value(keys...).([]any)
	s.Set(append(slices.Clone(list), value), keys...)
}

// Clone copies every table, so that Set, Extend and Remove leave the original alone.
func (s Table) Clone() Table {
	copied := Table{}
	for key, value := range s {
		if table := s.Section(key); table != nil {
			value = map[string]any(table.Clone())
		}
		copied[key] = value
	}
	return copied
}

// Texts returns every string in a value, and with them the keys of its tables.
func Texts(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, Texts(item)...)
		}
	case map[string]any:
		for _, key := range Table(value).Keys() {
			found = append(append(found, key), Texts(value[key])...)
		}
	}
	return found
}
