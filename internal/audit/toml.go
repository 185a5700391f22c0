package audit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlEntry is a table's header or a key with its value, and where it stands in the file.
type tomlEntry struct {
	keys       []string // from the root
	depth      int      // how many of them belong to the header above it
	header     bool
	inline     []string // the pairs of a value that is an inline table, as written; nil for any other
	text       string   // of a value that is a string
	list       []string // the strings of a value that is a list
	start, end int      // of the pair, or of the header's keys
	value      int      // where the value starts
	line       int
}

var tomlAssignment = regexp.MustCompile(`^\s*=\s*`)

// tomlEntries lists a file's entries in order, up to the first fault. Those of an inline table follow it.
func tomlEntries(data []byte) (entries []tomlEntry) {
	var add func(node *unstable.Node, above []string)
	add = func(node *unstable.Node, above []string) {
		e := tomlEntry{keys: slices.Clone(above), depth: len(above), header: node.Kind != unstable.KeyValue}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			if len(e.keys) == len(above) {
				e.start = int(key.Raw.Offset)
			}
			e.keys, e.end = append(e.keys, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
		}
		if e.line = 1 + bytes.Count(data[:e.start], []byte("\n")); e.header {
			entries = append(entries, e)
			return
		}
		e.value, e.end = e.end+len(tomlAssignment.Find(data[e.end:])), int(node.Raw.Offset+node.Raw.Length)
		at, value := len(entries), node.Value()
		entries = append(entries, e)
		switch value.Kind {
		case unstable.String:
			e.text = string(value.Data)
		case unstable.InlineTable:
			e.inline = []string{}
		}
		for children := value.Children(); children.Next(); {
			if child := children.Node(); child.Kind == unstable.String {
				e.list = append(e.list, string(child.Data))
			} else if child.Kind == unstable.KeyValue {
				e.inline = append(e.inline, string(data[child.Raw.Offset:][:child.Raw.Length]))
				add(child, e.keys)
			}
		}
		entries[at] = e
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(data); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			add(node, table)
		} else {
			add(node, nil)
			table = entries[len(entries)-1].keys
		}
	}
	return entries
}

func (e tomlEntry) within(keys ...string) bool {
	return len(e.keys) >= len(keys) && slices.Equal(e.keys[:len(keys)], keys)
}

// tomlValue finds the pair at a path of keys. Its line is 0 if there is none.
func tomlValue(data []byte, keys ...string) tomlEntry {
	for _, e := range tomlEntries(data) {
		if !e.header && slices.Equal(e.keys, keys) {
			return e
		}
	}
	return tomlEntry{}
}

// tomlEdit changes the text of a TOML file, so that the user's comments and order stay.
type tomlEdit func(data []byte) []byte

// editTOML applies edits to a file, which may be empty.
func editTOML(edits ...tomlEdit) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		windows := bytes.Contains(data, []byte("\r\n"))
		if data = bytes.ReplaceAll(withoutMark(data), []byte("\r\n"), []byte("\n")); len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
			data = append(data, '\n')
		}
		for _, edit := range edits {
			data = edit(data)
		}
		if windows {
			data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
		}
		if err := toml.Unmarshal(data, &map[string]any{}); err != nil {
			return nil, fmt.Errorf("the result would not be valid TOML: %w", err)
		}
		return data, nil
	}
}

func splice(data []byte, start, end int, text string) []byte {
	return slices.Concat(data[:start], []byte(text), data[end:])
}

func lineStart(data []byte, at int) int { return bytes.LastIndexByte(data[:at], '\n') + 1 }
func lineEnd(data []byte, at int) int   { return at + bytes.IndexByte(data[at:], '\n') + 1 }

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func tomlKeys(keys []string) string {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if !bareKey.MatchString(key) {
			keys[i] = jsonText(key)
		}
	}
	return strings.Join(keys, ".")
}

// unfold writes the inline tables on a path as dotted keys, since nothing can be added to those.
func unfold(data []byte, keys []string) []byte {
	for _, e := range tomlEntries(data) {
		if e.inline != nil && len(e.keys) < len(keys) && e.within(keys[:len(e.keys)]...) {
			var lines []string
			for _, pair := range e.inline {
				lines = append(lines, tomlKeys(e.keys[e.depth:])+"."+pair)
			}
			return unfold(splice(data, e.start, e.end, strings.Join(lines, "\n")), keys)
		}
	}
	return data
}

// setTOML puts a value, as TOML writes it, at a path of keys.
func setTOML(value string, keys ...string) tomlEdit {
	return func(data []byte) []byte {
		data = unfold(data, keys)
		if e := tomlValue(data, keys...); e.line > 0 {
			return splice(data, e.value, e.end, value)
		}
		// It goes after the last entry that stands in its table, or whose dotted key does.
		table := keys[:len(keys)-1]
		at, depth, reach := -1, 0, 0
		for _, e := range tomlEntries(data) {
			switch {
			case e.start < reach: // inside an inline table
			case e.header && slices.Equal(e.keys, table):
				at, depth = lineEnd(data, e.end), len(table)
			case !e.header && e.depth <= len(table) && e.within(table...):
				at, depth = lineEnd(data, e.end), e.depth
			}
			reach = max(reach, e.end)
		}
		switch pair := " = " + value + "\n"; {
		case at >= 0:
			return splice(data, at, at, tomlKeys(keys[depth:])+pair)
		case len(table) == 0:
			return splice(data, 0, 0, tomlKeys(keys)+pair)
		default:
			return appendText("[" + tomlKeys(table) + "]\n" + tomlKeys(keys[len(table):]) + pair)(data)
		}
	}
}

// addTOML adds a string to the list at a path of keys, unless it is there.
func addTOML(text string, keys ...string) tomlEdit {
	return func(data []byte) []byte {
		switch e := tomlValue(data, keys...); {
		case slices.Contains(e.list, text):
			return data
		case len(e.list) > 0:
			return splice(data, e.value+1, e.value+1, jsonText(text)+", ") // the end may hold a comment
		}
		return setTOML("["+jsonText(text)+"]", keys...)(data)
	}
}

// dropTOML turns a key or a whole table into comments.
func dropTOML(keys ...string) tomlEdit {
	return func(data []byte) []byte {
		data = unfold(data, keys)
		doomed := slices.DeleteFunc(tomlEntries(data), func(e tomlEntry) bool { return !e.within(keys...) })
		var out []byte
		at := 0
		for line := range bytes.Lines(data) {
			if slices.ContainsFunc(doomed, func(e tomlEntry) bool { return lineStart(data, e.start) <= at && at < e.end }) {
				out = append(out, "# "...)
			}
			out, at = append(out, line...), at+len(line)
		}
		return out
	}
}

// appendText adds a paragraph to the end of a file, unless it is there.
func appendText(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		if bytes.HasPrefix(data, []byte(text)) || bytes.Contains(data, []byte("\n"+text)) {
			return data
		} else if len(data) > 0 {
			return slices.Concat(data, []byte("\n"+text))
		}
		return []byte(text)
	}
}
