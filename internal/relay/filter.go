package relay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/provider"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/safetext"
)

// The relay forwards only what is listed here, since providers keep adding ways to run a tool on their
// side, to pick another model, or to spend more. The lists follow the providers' SDKs.
var (
	anthropicFields = strings.Fields(`model messages system max_tokens stream temperature top_p top_k stop_sequences metadata
		thinking tools tool_choice cache_control context_management compaction output_config output_format diagnostics
		safeguards fallback_credit_token inference_geo service_tier`)
	anthropicBlocks = strings.Fields(`text image document search_result thinking redacted_thinking tool_use tool_result
		tool_reference tool_addition tool_removal compaction server_tool_use tool_search_tool_result`)
	anthropicSources = strings.Fields(`base64 text content`)
	anthropicTool    = regexp.MustCompile(`^(|custom|(bash|text_editor|computer|memory|wait|tool_search_tool_(regex|bm25))(_\d+)?)$`)

	openAIFields = strings.Fields(`model stream stream_options temperature top_p top_logprobs tools tool_choice parallel_tool_calls
		metadata store user safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention service_tier`)
	responsesFields = slices.Concat(openAIFields, strings.Fields(`input instructions include max_output_tokens reasoning text
		truncation context_management previous_response_id client_metadata`))
	responsesItems = strings.Fields(`message agent_message reasoning item_reference additional_tools configuration_update
		function_call function_call_output custom_tool_call custom_tool_call_output local_shell_call local_shell_call_output
		shell_call shell_call_output apply_patch_call apply_patch_call_output tool_search_call tool_search_output
		compaction compaction_summary compaction_trigger context_compaction`)
	chatFields = slices.Concat(openAIFields, strings.Fields(`messages max_tokens max_completion_tokens n seed stop logprobs
		logit_bias frequency_penalty presence_penalty functions function_call prediction response_format reasoning_effort verbosity`),
		// Local servers and gateways add these, which only steer sampling.
		strings.Fields(`top_k min_p typical_p repeat_penalty repetition_penalty cache_prompt chat_template_kwargs grammar
		json_schema keep_alive reasoning thinking`))
	openAIParts = strings.Fields(`text input_text output_text reasoning_text refusal thinking redacted_thinking encrypted_content
		image_url input_image file input_file`)

	// Gemini takes a name in either spelling, so these are in lower case and without underscores.
	geminiFields = strings.Fields(`model contents systeminstruction generationconfig safetysettings tools toolconfig labels
		servicetier generatecontentrequest`)
	geminiParts = strings.Fields(`text inlinedata functioncall functionresponse thought thoughtsignature mediaresolution partmetadata`)

	// cheapTiers may be asked for. The others buy a faster answer at a multiple of the price.
	cheapTiers = strings.Fields(`auto default standard standard_only flex`)
)

// object is a JSON object whose values pass through untouched.
type object map[string]json.RawMessage

func (o object) text(name string) (value string) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

// filter takes out of one request the options and tools that are not known to be safe. A part of the
// conversation cannot be taken out, as it may hold the payload, so an unknown one fails the request.
type filter struct {
	removed []string
	err     error
}

func (f *filter) request(api provider.API, path string, request object) {
	tools := f.openAITool
	switch {
	case api == provider.Anthropic:
		tools = f.anthropicTool
		f.fields(request, anthropicFields, strings.Clone)
		f.each(request, "system", f.anthropicBlock)
		f.each(request, "messages", func(message object) bool { f.each(message, "content", f.anthropicBlock); return true })
	case api == provider.Gemini:
		tools = f.geminiTool
		f.fields(request, geminiFields, geminiName)
		for name := range request {
			switch geminiName(name) {
			case "contents", "systeminstruction":
				f.each(request, name, func(content object) bool { f.each(content, "parts", f.geminiPart); return true })
			case "generatecontentrequest":
				f.each(request, name, func(inner object) bool { f.request(api, path, inner); return true })
			}
		}
	case path == chatPath:
		f.fields(request, chatFields, strings.Clone)
		f.each(request, "messages", f.openAIItem)
	default:
		f.fields(request, responsesFields, strings.Clone)
		f.each(request, "input", f.openAIItem)
		f.each(request, "instructions", f.openAIItem)
	}
	if f.each(request, "tools", tools) {
		delete(request, "tool_choice") // it may name a tool that is gone
		if bytes.HasPrefix(request["tools"], []byte("[]")) {
			delete(request, "tools")
		}
	}
}

func (f *filter) fields(request object, known []string, spell func(string) string) {
	for _, name := range slices.Sorted(maps.Keys(request)) {
		if !slices.Contains(known, spell(name)) {
			f.remove("the field", name)
			delete(request, name)
		} else if tier := request.text(name); geminiName(name) == "servicetier" && !slices.Contains(cheapTiers, strings.ToLower(tier)) {
			f.remove("the tier", tier)
			delete(request, name)
		}
	}
}

// each passes the object under a name, or each one of a list, to keep, which may change it. It reports
// whether any was dropped. Plain text needs no check.
func (f *filter) each(parent object, name string, keep func(object) bool) (dropped bool) {
	value := parent[name]
	if len(value) == 0 || value[0] != '[' && value[0] != '{' {
		return false
	}
	var single object
	var items []object
	if json.Unmarshal(value, &single) == nil {
		if dropped = !keep(single); dropped {
			delete(parent, name)
		} else {
			parent[name] = json.RawMessage(compact.JSON(single))
		}
		return dropped
	}
	if json.Unmarshal(value, &items) != nil {
		f.refuse("list", name)
	}
	count := len(items)
	items = slices.DeleteFunc(items, func(item object) bool { return !keep(item) })
	parent[name] = json.RawMessage(compact.JSON(items))
	return len(items) < count
}

func (f *filter) remove(kind, name string) bool {
	f.removed = append(f.removed, fmt.Sprintf("%s %q", kind, safetext.Clip(name, maxName)))
	return false
}

func (f *filter) refuse(kind, name string) {
	f.err = fmt.Errorf("the relay does not know the %s %q in the agent's request, so it cannot tell that it is safe to forward; "+
		"use --model-access tunnel, or a newer Reprobe", kind, safetext.Clip(name, maxName))
}

// typed checks that a part of a conversation has a known type, or none.
func (f *filter) typed(part object, known []string) {
	if kind := part.text("type"); kind != "" && !slices.Contains(known, kind) {
		f.refuse("content type", kind)
	}
}

func (f *filter) anthropicTool(tool object) bool {
	return anthropicTool.MatchString(tool.text("type")) || f.remove("the tool", tool.text("type"))
}

func (f *filter) anthropicBlock(block object) bool {
	f.typed(block, anthropicBlocks)
	switch block.text("type") {
	case "tool_addition": // it declares a tool in the middle of a conversation
		return !f.each(block, "tool", func(tool object) bool {
			return tool.text("type") == "tool_reference" ||
				(tool.text("type") == "tool_definition" || f.remove("the tool", tool.text("type"))) &&
					!f.each(tool, "definition", f.anthropicTool)
		})
	case "tool_search_tool_result": // it only names tools
		return true
	}
	f.each(block, "content", f.anthropicBlock)
	f.each(block, "tool_changes", f.anthropicBlock)
	f.each(block, "source", func(source object) bool {
		f.typed(source, anthropicSources)
		f.each(source, "content", f.anthropicBlock)
		return true
	})
	return true
}

func (f *filter) openAITool(tool object) bool {
	var environment object
	_ = json.Unmarshal(tool["environment"], &environment)
	switch kind := tool.text("type"); {
	case kind == "namespace":
		f.each(tool, "tools", f.openAITool)
	case kind == "shell" && environment.text("type") == "local":
	case !slices.Contains([]string{"function", "custom", "local_shell", "apply_patch", "tool_search"}, kind):
		return f.remove("the tool", kind)
	}
	return true
}

func (f *filter) openAIItem(item object) bool {
	f.typed(item, responsesItems)
	f.each(item, "tools", f.openAITool) // Codex declares its tools in the conversation
	for _, name := range []string{"content", "output"} {
		f.each(item, name, func(part object) bool { f.typed(part, openAIParts); return true })
	}
	return true
}

func geminiName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func (f *filter) geminiTool(tool object) bool {
	for _, name := range slices.Sorted(maps.Keys(tool)) {
		if geminiName(name) != "functiondeclarations" {
			f.remove("the tool", name)
			delete(tool, name)
		}
	}
	return len(tool) > 0
}

func (f *filter) geminiPart(part object) bool {
	for name := range part {
		if !slices.Contains(geminiParts, geminiName(name)) {
			f.refuse("content type", name)
		}
	}
	return true
}
