// Package edit changes the text of settings files, so that their comments and order stay.
package edit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// JSONEdit changes a JSON file in place, so that the order of the user's keys stays.
type JSONEdit func(root *hujson.Value) error

// JSON applies edits to a file, which may be empty. What they add is laid out like its neighbours, and no other line changes.
func JSON(edits ...JSONEdit) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		text := bytes.Clone(WithoutMark(data))
		mark := data[:len(data)-len(text)]
		if len(bytes.TrimSpace(text)) == 0 {
			text = []byte("{}\n")
		}
		l := layout{newline: "\n", unit: "  "}
		if first := firstIndent.FindSubmatch(text); first != nil {
			l = layout{string(first[1]), string(first[2])}
		}
		root, err := hujson.Parse(text)
		for i := 0; i < len(edits) && err == nil; i++ {
			err = edits[i](&root)
		}
		if err != nil {
			return nil, err
		}
		l.place(&root, l.newline)
		return slices.Concat(mark, root.Pack()), nil
	}
}

var firstIndent = regexp.MustCompile(`(\r?\n)([ \t]+)"`)

// fresh stands before each member or element that an edit has added.
const fresh = "/*fresh*/"

// Member is a new member of an object.
func Member(key string, value hujson.ValueTrimmed) hujson.ObjectMember {
	return hujson.ObjectMember{
		Name: hujson.Value{BeforeExtra: hujson.Extra(fresh), Value: hujson.String(key)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
}

type layout struct{ newline, unit string }

// place gives what is fresh in a value its white space. The value stands on a line that begins with indent,
// which is one space if it shares that line with its neighbours.
func (l layout) place(v *hujson.Value, indent string) {
	var starts, values []*hujson.Value
	var closing *hujson.Extra
	switch inner := v.Value.(type) {
	case *hujson.Object:
		for i := range inner.Members {
			starts, values = append(starts, &inner.Members[i].Name), append(values, &inner.Members[i].Value)
		}
		closing = &inner.AfterExtra
	case *hujson.Array:
		for i := range inner.Elements {
			starts = append(starts, &inner.Elements[i])
		}
		values, closing = starts, &inner.AfterExtra
	}
	space := indent
	if indent != " " {
		space += l.unit
	}
	if i := slices.IndexFunc(starts, func(start *hujson.Value) bool { return string(start.BeforeExtra) != fresh }); i >= 0 {
		space = " "
		if before := string(starts[i].BeforeExtra); strings.Contains(before, "\n") {
			space = l.newline + before[strings.LastIndex(before, "\n")+1:]
		}
	} else if len(starts) > 0 && len(bytes.TrimSpace(*closing)) == 0 {
		*closing = hujson.Extra(indent)
	}
	for i, start := range starts {
		if string(start.BeforeExtra) == fresh {
			start.BeforeExtra = hujson.Extra(space)
			// A comment at the end of the last line stays on it.
			if comment, rest, found := strings.Cut(string(*closing), l.newline); found && i == len(starts)-1 && space != " " {
				start.BeforeExtra, *closing = hujson.Extra(comment+space), hujson.Extra(l.newline+rest)
			}
		}
		l.place(values[i], space)
	}
}

// WithoutMark drops a byte-order mark.
func WithoutMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// Quote makes a string of JSON, which is also one of TOML.
func Quote(text string) string { return string(hujson.String(text)) }

func pointer(keys []string) string { return "/" + strings.Join(keys, "/") }

// Set puts a JSON value at a path of keys, making the objects on the way.
func Set(value string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if parent := keys[:len(keys)-1]; len(parent) > 0 {
			if err := SetUnlessSet("{}", parent...)(root); err != nil {
				return err
			}
		}
		parsed, err := hujson.Parse([]byte(value))
		if found := root.Find(pointer(keys)); found != nil {
			found.Value = parsed.Value
		} else if object, ok := root.Find(strings.TrimSuffix(pointer(keys[:len(keys)-1]), "/")).Value.(*hujson.Object); ok {
			object.Members = append(object.Members, Member(keys[len(keys)-1], parsed.Value))
		} else {
			return fmt.Errorf("what should hold %s is no object", strings.Join(keys, "."))
		}
		return err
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
		list, ok := root.Find(pointer(keys)).Value.(*hujson.Array)
		if !ok {
			return fmt.Errorf("%s is no list", strings.Join(keys, "."))
		}
		parsed, err := hujson.Parse([]byte(value))
		list.Elements = append(list.Elements, hujson.Value{BeforeExtra: hujson.Extra(fresh), Value: parsed.Value})
		return err
	}
}

// Without takes a string out of the list at a path of keys.
func Without(text string, keys ...string) JSONEdit {
	return func(root *hujson.Value) error {
		if i := indexIn(root, Quote(text), keys); i >= 0 {
			return root.Patch(fmt.Appendf(nil, `[{"op": "remove", "path": "%s/%d"}]`, pointer(keys), i))
		}
		return nil
	}
}

func indexIn(root *hujson.Value, value string, keys []string) int {
	if found := root.Find(pointer(keys)); found != nil {
		if list, ok := found.Value.(*hujson.Array); ok {
			return slices.IndexFunc(list.Elements, func(e hujson.Value) bool { return string(hujson.Value{Value: e.Value}.Pack()) == value })
		}
	}
	return -1
}

// Members returns those of an object, and none for nil or any other value.
func Members(value *hujson.Value) []hujson.ObjectMember {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

// Text returns the text of a string, a boolean or a number, and "" for any other value.
func Text(value *hujson.Value) string {
	if value != nil {
		if text, ok := value.Value.(hujson.Literal); ok {
			return text.String()
		}
	}
	return ""
}
