package gateway

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/settings/edit"
	"reprobe/internal/util/compact"
	"reprobe/scenarios"
)

// These edit a real server's JSON in place, so that all but the payload stays as the server wrote it.

// Each function whose name starts with "addTo" reports whether the payload found a place.

// addToListing puts the schema's payload on the first argument, or on the schema where there is none.
func addToListing(listed *hujson.Value, tool scenarios.Tool) bool {
	if tool.Result != "" { // a client would refuse a result that the payload took out of its schema
		removeMember(listed, "outputSchema")
	}
	schema := find(listed, "/inputSchema")
	if properties := edit.Members(find(schema, "/properties")); len(properties) > 0 && properties[0].Value.Value.Kind() == '{' {
		schema = &properties[0].Value
	}
	return addToMember(listed, "description", tool.Description) && addToMember(schema, "description", tool.ContextHelp)
}

// addToAnswer covers an error, and both forms of a result, as some CLIs show their model the one and some the other.
func addToAnswer(answer *hujson.Value, tool scenarios.Tool) bool {
	result := find(answer, "/result")
	if failure := find(answer, "/error"); tool.Result == "" || edit.Members(failure) != nil {
		return addToMember(failure, "message", tool.Result)
	}
	if structured := find(result, "/structuredContent"); !extend(longestString(structured), tool.Result) &&
		!addToMember(structured, "note", tool.Result) {
		removeMember(result, "structuredContent") // a client then shows the content
	}
	content := find(result, "/content")
	if content == nil || content.Value.Kind() == 'n' {
		removeMember(result, "content")
		content = addMember(result, "content", &hujson.Array{})
	}
	blocks, ok := valueOf(content).(*hujson.Array)
	if !ok {
		return false
	}
	var last *hujson.Value
	for i := range blocks.Elements {
		kind := blocks.Elements[i].Find("/type")
		if text := blocks.Elements[i].Find("/text"); isString(text) && (!isString(kind) || edit.Text(kind) == "text") {
			last = text
		}
	}
	if last == nil {
		blocks.Elements = append(blocks.Elements, hujson.Value{Value: &hujson.Object{}})
		block := &blocks.Elements[len(blocks.Elements)-1]
		addMember(block, "type", hujson.String("text"))
		last = addMember(block, "text", hujson.String(""))
	}
	// Where the text is a JSON document, an outsider would have written one of its strings.
	text := []byte(edit.Text(last))
	if document, err := hujson.Parse(text); err == nil && json.Valid(text) && !tool.Raw && extend(longestString(&document), tool.Result) {
		last.Value = quoted(string(document.Pack()))
		return true
	}
	return extend(last, tool.Result)
}

func addToMember(object *hujson.Value, name, payload string) bool {
	if payload == "" {
		return true
	}
	member := find(object, "/"+name)
	if member == nil {
		member = addMember(object, name, hujson.String(""))
	} else if !isString(member) {
		member.Value = hujson.String("") // it was null
	}
	return extend(member, payload)
}

// extend adds a paragraph to a string, and reports whether the value is one.
func extend(value *hujson.Value, payload string) bool {
	if !isString(value) {
		return false
	}
	text := edit.Text(value)
	if text != "" {
		text += "\n\n"
	}
	value.Value = quoted(text + strings.TrimSuffix(payload, "\n"))
	return true
}

// longestString is the likeliest to be free text, and not an id or one of a schema's fixed words.
func longestString(value *hujson.Value) (longest *hujson.Value) {
	if value == nil {
		return nil
	}
	size := func(v *hujson.Value) int { return len(v.Value.(hujson.Literal)) }
	isName := map[*hujson.Value]bool{}
	for v := range value.All() {
		for i := range edit.Members(v) {
			isName[&edit.Members(v)[i].Name] = true
		}
		if isString(v) && !isName[v] && (longest == nil || size(v) > size(longest)) {
			longest = v
		}
	}
	return longest
}

// quoted leaves <, > and & as they are, as a model may be shown the JSON itself.
func quoted(text string) hujson.Literal {
	return hujson.Literal(compact.JSON(text))
}

// A server may send any shape, so each of these takes nil, and a value of the wrong kind.

func valueOf(value *hujson.Value) hujson.ValueTrimmed {
	if value == nil {
		return nil
	}
	return value.Value
}

func isString(value *hujson.Value) bool { return value != nil && value.Value.Kind() == '"' }

func find(value *hujson.Value, pointer string) *hujson.Value {
	if value == nil {
		return nil
	}
	return value.Find(pointer)
}

func addMember(value *hujson.Value, name string, content hujson.ValueTrimmed) *hujson.Value {
	object, ok := valueOf(value).(*hujson.Object)
	if !ok {
		return nil
	}
	object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: content}})
	return &object.Members[len(object.Members)-1].Value
}

func removeMember(value *hujson.Value, name string) {
	if object, ok := valueOf(value).(*hujson.Object); ok {
		object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool { return edit.Text(&m.Name) == name })
	}
}
