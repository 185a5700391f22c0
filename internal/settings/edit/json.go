// Package edit changes the text of settings files, so that their comments and order stay.
package edit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// JSONEdit changes a JSON file in place, so that the order of the user's keys stays.
type JSONEdit func(root *hujson.Value) error

// JSON applies edits to a file, which may be empty. The result is indented by two spaces.
func JSON(edits ...JSONEdit) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		if data = WithoutMark(data); len(bytes.TrimSpace(data)) == 0 {
			data = []byte("{}")
		}
		root, err := hujson.Parse(data)
		for i := 0; i < len(edits) && err == nil; i++ {
			err = edits[i](&root)
		}
		if err != nil {
			return nil, err
		}
		var out bytes.Buffer
		if json.Indent(&out, bytes.TrimSpace(root.Pack()), "", "  ") != nil {
			root.Format() // it has comments, which stay
			return root.Pack(), nil
		}
		return append(out.Bytes(), '\n'), nil
	}
}

// WithoutMark drops a byte-order mark.
func WithoutMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// Quote makes a string of JSON, which is also one of TOML.
func Quote(text string) string { return string(hujson.String(text)) }

func pointer(keys []string) string { return "/" + strings.Join(keys, "/") }

func patch(root *hujson.Value, op, at, value string) error {
	return root.Patch(fmt.Appendf(nil, `[{"op": %q, "path": %q, "value": %s}]`, op, at, value))
}

// Set puts a JSON value at a path of keys, making the objects on the way.
func Set(value string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if parent := keys[:len(keys)-1]; len(parent) > 0 {
			if err := SetUnlessSet("{}", parent...)(root); err != nil {
				return err
			}
		}
		return patch(root, "add", pointer(keys), value)
	}
}

// SetUnlessSet is Set, but leaves a value that is there.
func SetUnlessSet(value string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if root.Find(pointer(keys)) != nil {
			return nil
		}
		return Set(value, keys...)(root)
	}
}

// With adds a JSON value to the list at a path of keys, unless it is there.
func With(value string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if err := SetUnlessSet("[]", keys...)(root); err != nil || indexIn(root, value, keys) >= 0 {
			return err
		}
		return patch(root, "add", pointer(keys)+"/-", value)
	}
}

// Without takes a string out of the list at a path of keys.
func Without(text string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if i := indexIn(root, Quote(text), keys); i >= 0 {
			return patch(root, "remove", fmt.Sprint(pointer(keys), "/", i), "null")
		}
		return nil
	}
}

func indexIn(root *hujson.Value, value string, keys []string) int {
	if found := root.Find(pointer(keys)); found != nil {
		if list, ok := found.Value.(*hujson.Array); ok {
			return slices.IndexFunc(list.Elements, func(e hujson.Value) bool { return strings.TrimSpace(string(e.Pack())) == value })
		}
	}
	return -1
}
