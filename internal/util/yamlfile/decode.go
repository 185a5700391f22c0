package yamlfile

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// The library's own strict decoding names Go types, offers no suggestion, and drops empty list
// items and fractions in silence. So collections are walked here, and only scalars are left to it.

// maxFaults keeps a wrong kind of file from burying the terminal.
const maxFaults = 50

func (d *Document) fault(n *yaml.Node, path, format string, args ...any) {
	d.failed[path] = true
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, Fault{File: d.name, Line: n.Line, Message: fmt.Sprintf(format, args...)})
	}
}

func (d *Document) mismatch(n *yaml.Node, path, want string) {
	got := fmt.Sprintf("%.40q", n.Value)
	switch n.Kind {
	case yaml.SequenceNode:
		got = "a list"
	case yaml.MappingNode:
		got = "keys and values"
	}
	if want == "text" {
		got += "; put it in quotes"
	}
	d.fault(n, path, "%s must be %s, not %s", cmp.Or(path, "the file"), want, got)
}

func (d *Document) decode(n *yaml.Node, out reflect.Value, path string) {
	if n = resolve(n); isNull(n) {
		return
	}
	switch out.Addr().Interface().(type) {
	case *yaml.Node, yaml.Unmarshaler, encoding.TextUnmarshaler:
		if err := n.Decode(out.Addr().Interface()); err != nil {
			if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
				err = errors.New(strings.Join(typeErr.Errors, "; "))
			}
			d.fault(n, path, "%s: %v", cmp.Or(path, "the file"), err)
		}
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		if out.IsNil() {
			out.Set(reflect.New(out.Type().Elem()))
		}
		d.decode(n, out.Elem(), path)
	case reflect.Struct:
		d.decodeStruct(n, out, path)
	case reflect.Map:
		d.decodeMap(n, out, path)
	case reflect.Slice:
		d.decodeList(n, out, path)
	default:
		d.decodeScalar(n, out, path)
	}
}

func (d *Document) decodeStruct(n *yaml.Node, out reflect.Value, path string) {
	fields := fieldsByKey(out)
	for _, p := range d.pairs(n, path) {
		key := p.key.Value
		if field, ok := fields[key]; ok {
			d.lines[join(path, key)] = p.key.Line
			d.decode(p.value, field, join(path, key))
			continue
		}
		if strings.HasPrefix(key, "x-") && holdsAnchor(p.value) {
			continue // a place to define anchors, as in Compose files
		}
		known := slices.Sorted(maps.Keys(fields))
		where := ""
		if path != "" {
			where = " in " + path
		}
		meant := cmp.Or(Closest(key, known), key)
		d.fault(p.key, join(path, meant), "unknown key %.60q%s; %s", key, where, Suggest(key, known))
	}
}

func holdsAnchor(n *yaml.Node) bool {
	return n.Anchor != "" || slices.ContainsFunc(n.Content, holdsAnchor)
}

func fieldsByKey(out reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range out.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() && key != "-" {
			fields[cmp.Or(key, strings.ToLower(field.Name))] = value
		}
	}
	return fields
}

func (d *Document) decodeMap(n *yaml.Node, out reflect.Value, path string) {
	if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	for _, p := range d.pairs(n, path) {
		key, value := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
		inner := join(path, p.key.Value)
		d.lines[inner] = p.key.Line
		d.decode(p.key, key, inner)
		d.decode(p.value, value, inner)
		out.SetMapIndex(key, value)
	}
}

func (d *Document) decodeList(n *yaml.Node, out reflect.Value, path string) {
	if n.Kind != yaml.SequenceNode {
		d.mismatch(n, path, "a list in [brackets]")
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		inner := join(path, strconv.Itoa(i))
		d.lines[inner] = item.Line
		if isNull(resolve(item)) {
			d.fault(item, inner, "%s has an empty item; remove it, or put its text in quotes", cmp.Or(path, "the list"))
		}
		d.decode(item, out.Index(i), inner)
	}
}

func (d *Document) decodeScalar(n *yaml.Node, out reflect.Value, path string) {
	want := "text"
	switch {
	case out.Type() == reflect.TypeFor[time.Duration]():
		want = "a time with its unit, such as 90s or 2m"
	case out.CanInt(), out.CanUint():
		want = "a whole number"
	case out.CanFloat():
		want = "a number"
	case out.Kind() == reflect.Bool:
		want = "true or false"
	}
	rest := strings.TrimLeft(n.LineComment, "#")
	if want == "text" && n.Style == 0 && strings.Contains(n.Value, " ") && rest != "" && rest[0] != ' ' {
		d.clipped = append(d.clipped, Fault{File: d.name, Line: n.Line, Warning: true,
			Message: fmt.Sprintf("%s ends before %.30q, which YAML takes for a comment; put the text in quotes", path, n.LineComment)})
	}
	plain := *n
	if n.Kind == yaml.ScalarNode && want != "text" {
		plain.Tag, plain.Style = "", 0 // "1" in quotes means 1
	}
	var number float64
	badNumber := out.Kind() != reflect.String && plain.Decode(&number) == nil &&
		(math.IsNaN(number) || math.IsInf(number, 0) || want == "a whole number" && number != math.Trunc(number))
	if badNumber || plain.Decode(out.Addr().Interface()) != nil {
		d.mismatch(n, path, want)
	}
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's own entries, then those that it merges in with "<<" and does not override.
func (d *Document) pairs(n *yaml.Node, path string) []pair {
	if n.Kind != yaml.MappingNode {
		d.mismatch(n, path, "keys and values")
		return nil
	}
	var pairs []pair
	var merged []*yaml.Node
	seen := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := resolve(entry[0]), resolve(entry[1])
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fault(key, path, "%s has a key that is not text; put text that starts with { or [ in quotes", cmp.Or(path, "the file"))
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case seen[key.Value] > 0:
			d.fault(key, join(path, key.Value), "the key %.60q is also on line %d; keep one", key.Value, seen[key.Value])
		default:
			seen[key.Value] = key.Line
			pairs = append(pairs, pair{key, value})
		}
	}
	for _, source := range merged {
		for _, p := range d.pairs(resolve(source), path) {
			if seen[p.key.Value] == 0 {
				seen[p.key.Value] = p.key.Line
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
