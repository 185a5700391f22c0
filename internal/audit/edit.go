package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonEdit changes a JSON file in place, so that the order of the user's keys stays.
type jsonEdit func(root *hujson.Value) error

// editJSON applies edits to a file, which may be empty. The result is indented by two spaces.
func editJSON(edits ...jsonEdit) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		if data = withoutMark(data); len(bytes.TrimSpace(data)) == 0 {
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

func withoutMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

func jsonText(text string) string { return string(hujson.String(text)) }

func pointer(keys []string) string { return "/" + strings.Join(keys, "/") }

func patch(root *hujson.Value, op, at, value string) error {
	return root.Patch(fmt.Appendf(nil, `[{"op": %q, "path": %q, "value": %s}]`, op, at, value))
}

// set puts a JSON value at a path of keys, making the objects on the way.
func set(value string, keys ...string) jsonEdit {
	return func(root *hujson.Value) error {
		if parent := keys[:len(keys)-1]; len(parent) > 0 {
			if err := setUnlessSet("{}", parent...)(root); err != nil {
				return err
			}
		}
		return patch(root, "add", pointer(keys), value)
	}
}

func setUnlessSet(value string, keys ...string) jsonEdit {
	return func(root *hujson.Value) error {
		if root.Find(pointer(keys)) != nil {
			return nil
		}
		return set(value, keys...)(root)
	}
}

// with adds a JSON value to the list at a path of keys, unless it is there.
func with(value string, keys ...string) jsonEdit {
	return func(root *hujson.Value) error {
		if err := setUnlessSet("[]", keys...)(root); err != nil || indexIn(root, value, keys) >= 0 {
			return err
		}
		return patch(root, "add", pointer(keys)+"/-", value)
	}
}

// without takes a string out of the list at a path of keys.
func without(text string, keys ...string) jsonEdit {
	return func(root *hujson.Value) error {
		if i := indexIn(root, jsonText(text), keys); i >= 0 {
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
