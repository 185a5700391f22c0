package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// object is a JSON object whose values pass through untouched.
type object map[string]json.RawMessage

func (o object) text(name string) (value string) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

// edit passes each object in a list to keep, which may change it, and reports whether any was dropped.
// A value that is not a list of objects is dropped whole.
func (o object) edit(list string, keep func(object) bool) (dropped bool) {
	var items []object
	if json.Unmarshal(o[list], &items) != nil {
		delete(o, list)
		return false
	}
	count := len(items)
	items = slices.DeleteFunc(items, func(item object) bool { return !keep(item) })
	o[list] = json.RawMessage(encodeJSON(items))
	return len(items) < count
}

// removeHostedTools leaves only tools that the agent runs itself, in the sandbox. It goes by a list
// of those, since providers add hosted ones all the time.
func removeHostedTools(api API, request object) {
	keep := isClientTool(api)
	if request.edit("tools", keep) {
		// It may name a tool that is gone.
		delete(request, "tool_choice")
		if bytes.HasPrefix(request["tools"], []byte("[]")) {
			delete(request, "tools")
		}
	}
	if api == OpenAI && bytes.HasPrefix(request["input"], []byte("[")) {
		// Codex declares tools in the conversation too.
		request.edit("input", func(item object) bool {
			item.edit("tools", keep)
			return true
		})
	}
	// These start hosted tools, refer to stored prompts that may hold some, or outlive the metered call.
	for _, field := range []string{"mcp_servers", "container", "prompt", "background",
		"cachedContent", "cached_content", "web_search_options"} {
		delete(request, field)
	}
}

func isClientTool(api API) func(object) bool {
	switch api {
	case Anthropic:
		return func(tool object) bool {
			kind := tool.text("type")
			return kind == "" || kind == "custom" || slices.ContainsFunc(
				[]string{"bash_", "text_editor_", "computer_", "memory_", "tool_search_tool_"},
				func(family string) bool { return strings.HasPrefix(kind, family) })
		}
	case OpenAI:
		return isOpenAIClientTool
	default:
		return func(tool object) bool {
			for name := range tool {
				if name != "functionDeclarations" && name != "function_declarations" {
					delete(tool, name)
				}
			}
			return len(tool) > 0
		}
	}
}

func isOpenAIClientTool(tool object) bool {
	switch tool.text("type") {
	case "function", "custom", "local_shell", "apply_patch", "tool_search":
		return true
	case "namespace":
		tool.edit("tools", isOpenAIClientTool)
		return true
	case "shell":
		var environment object
		_ = json.Unmarshal(tool["environment"], &environment)
		return environment.text("type") == "local"
	}
	return false
}

// maxLinks bounds the events that one request can cause. One more is listed, to show that there were more.
const maxLinks = 16

// remoteContent lists the images and files that a request gives by URL. It fails on a body that is
// not JSON, or that repeats a name, since the provider might then read it differently.
func remoteContent(body []byte) ([]string, error) {
	if !json.Valid(body) {
		return nil, errors.New("the body is not JSON")
	}
	s := linkScanner{decoder: json.NewDecoder(bytes.NewReader(body))}
	s.decoder.UseNumber()
	s.value("", "", 0, false)
	return s.links, s.err
}

type linkScanner struct {
	decoder *json.Decoder
	links   []string
	err     error
}

// value walks one value of valid JSON. Inside opaque ones, a tool's schema, arguments or result,
// names mean nothing to the provider.
func (s *linkScanner) value(parent, name string, depth int, opaque bool) {
	token, _ := s.decoder.Token()
	switch token {
	case json.Delim('['):
		for s.decoder.More() {
			s.value(parent, name, depth, opaque)
		}
		_, _ = s.decoder.Token()
	case json.Delim('{'):
		opaque = opaque || depth > 1 &&
			slices.Contains([]string{"input", "args", "response", "input_schema", "parameters", "parametersJsonSchema"}, name)
		seen := map[string]bool{}
		for s.decoder.More() {
			token, _ := s.decoder.Token()
			field, _ := token.(string)
			if seen[field] {
				s.err = fmt.Errorf("the body repeats the name %q", clip(field, maxMethod))
			}
			seen[field] = true
			s.value(name, field, depth+1, opaque)
		}
		_, _ = s.decoder.Token()
	default:
		link, _ := token.(string)
		if !opaque && link != "" && isLinkField(parent, name) && !strings.HasPrefix(link, "data:") && len(s.links) <= maxLinks {
			s.links = append(s.links, link)
		}
	}
}

func isLinkField(parent, name string) bool {
	switch name {
	case "image_url", "file_url", "fileUri", "file_uri":
		return true
	case "url":
		return parent == "source" || parent == "image_url"
	}
	return false
}
