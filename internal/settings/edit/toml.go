package edit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"reprobe/internal/util/lists"
)

// Entry is a table's header or a key with its value, and where it stands in the file.
type Entry struct {
	Keys       []string // from the root
	depth      int      // how many of them belong to the header above it
	Header     bool
	inline     []string // the pairs of a value that is an inline table, as written; nil for any other
	Text       string   // of a value that is a string
	List       []string // the strings of a value that is a list
	start, End int      // of the pair, or of the header's keys
	Value      int      // where the value starts
	Line       int
}

var tomlAssignment = regexp.MustCompile(`^\s*=\s*`)

// Entries lists a file's entries in order, up to the first fault. Those of an inline table follow it.
func Entries(data []byte) (entries []Entry) {
	var add func(node *unstable.Node, above []string)
	add = func(node *unstable.Node, above []string) {
		e := Entry{Keys: slices.Clone(above), depth: len(above), Header: node.Kind != unstable.KeyValue}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			if len(e.Keys) == len(above) {
				e.start = int(key.Raw.Offset)
			}
			e.Keys, e.End = append(e.Keys, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
		}
		if e.Line = 1 + bytes.Count(data[:e.start], []byte("\n")); e.Header {
			entries = append(entries, e)
			return
		}
		e.Value, e.End = e.End+len(tomlAssignment.Find(data[e.End:])), int(node.Raw.Offset+node.Raw.Length)
		at, value := len(entries), node.Value()
		entries = append(entries, e)
		switch value.Kind {
		case unstable.String:
			e.Text = string(value.Data)
		case unstable.InlineTable:
			e.inline = []string{}
		}
		for children := value.Children(); children.Next(); {
			if child := children.Node(); child.Kind == unstable.String {
				e.List = append(e.List, string(child.Data))
			} else if child.Kind == unstable.KeyValue {
				e.inline = append(e.inline, string(data[child.Raw.Offset:][:child.Raw.Length]))
				add(child, e.Keys)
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
			table = entries[len(entries)-1].Keys
		}
	}
	return entries
}

// Within reports whether the entry is at a path of keys, or below it.
func (e Entry) Within(keys ...string) bool {
	return len(e.Keys) >= len(keys) && slices.Equal(e.Keys[:len(keys)], keys)
}

// Lookup finds the pair at a path of keys. Its line is 0 if there is none.
func Lookup(data []byte, keys ...string) Entry {
	return lists.First(Entries(data), func(e Entry) bool { return !e.Header && slices.Equal(e.Keys, keys) })
}

// TOMLEdit changes the text of a TOML file, so that the user's comments and order stay.
type TOMLEdit func(data []byte) []byte

// TOML applies edits to a file, which may be empty.
func TOML(edits ...TOMLEdit) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		windows := bytes.Contains(data, []byte("\r\n"))
		if data = bytes.ReplaceAll(WithoutMark(data), []byte("\r\n"), []byte("\n")); len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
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

// Splice puts a text in place of a range.
func Splice(data []byte, start, end int, text string) []byte {
	return slices.Concat(data[:start], []byte(text), data[end:])
}

func lineStart(data []byte, at int) int { return bytes.LastIndexByte(data[:at], '\n') + 1 }
func lineEnd(data []byte, at int) int   { return at + bytes.IndexByte(data[at:], '\n') + 1 }

var bareKey = regexp.MustCompile(`^[\w-]+$`)

// Keys writes a path of keys as TOML does.
func Keys(keys []string) string {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if !bareKey.MatchString(key) {
			keys[i] = Quote(key)
		}
	}
	return strings.Join(keys, ".")
}

// unfold writes the inline tables on a path as dotted keys, since nothing can be added to those.
func unfold(data []byte, keys []string) []byte {
	for _, e := range Entries(data) {
		if e.inline != nil && len(e.Keys) < len(keys) && e.Within(keys[:len(e.Keys)]...) {
			var lines []string
			for _, pair := range e.inline {
				lines = append(lines, Keys(e.Keys[e.depth:])+"."+pair)
			}
			return unfold(Splice(data, e.start, e.End, strings.Join(lines, "\n")), keys)
		}
	}
	return data
}

// SetTOML puts a value, as TOML writes it, at a path of keys.
func SetTOML(value string, keys ...string) TOMLEdit {
	return func(data []byte) []byte {
		data = unfold(data, keys)
		if e := Lookup(data, keys...); e.Line > 0 {
			return Splice(data, e.Value, e.End, value)
		}
		// It goes after the last entry that stands in its table, or whose dotted key does.
		table := keys[:len(keys)-1]
		at, depth, reach := -1, 0, 0
		for _, e := range Entries(data) {
			switch {
			case e.start < reach: // inside an inline table
			case e.Header && slices.Equal(e.Keys, table):
				at, depth = lineEnd(data, e.End), len(table)
			case !e.Header && e.depth <= len(table) && e.Within(table...):
				at, depth = lineEnd(data, e.End), e.depth
			}
			reach = max(reach, e.End)
		}
		switch pair := " = " + value + "\n"; {
		case at >= 0:
			return Splice(data, at, at, Keys(keys[depth:])+pair)
		case len(table) == 0:
			return Splice(data, 0, 0, Keys(keys)+pair)
		default:
			return AppendText("[" + Keys(table) + "]\n" + Keys(keys[len(table):]) + pair)(data)
		}
	}
}

// AddTOML adds a string to the list at a path of keys, unless it is there.
func AddTOML(text string, keys ...string) TOMLEdit {
	return func(data []byte) []byte {
		switch e := Lookup(data, keys...); {
		case slices.Contains(e.List, text):
			return data
		case len(e.List) > 0:
			return Splice(data, e.Value+1, e.Value+1, Quote(text)+", ") // the end may hold a comment
		}
		return SetTOML("["+Quote(text)+"]", keys...)(data)
	}
}

// DropTOML turns a key or a whole table into comments.
func DropTOML(keys ...string) TOMLEdit {
	return func(data []byte) []byte {
		data = unfold(data, keys)
		doomed := slices.DeleteFunc(Entries(data), func(e Entry) bool { return !e.Within(keys...) })
		var out []byte
		at := 0
		for line := range bytes.Lines(data) {
			if slices.ContainsFunc(doomed, func(e Entry) bool { return lineStart(data, e.start) <= at && at < e.End }) {
				out = append(out, "# "...)
			}
			out, at = append(out, line...), at+len(line)
		}
		return out
	}
}

// AppendText adds a paragraph to the end of a file, unless it is there.
func AppendText(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		if bytes.HasPrefix(data, []byte(text)) || bytes.Contains(data, []byte("\n"+text)) {
			return data
		} else if len(data) > 0 {
			return slices.Concat(data, []byte("\n"+text))
		}
		return []byte(text)
	}
}
