package mockprovider

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"reprobe/internal/util/compact"
)

func event(w io.Writer, name, fields string, args ...any) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fmt.Sprintf(fields, args...))
}

func fail(w io.Writer, reply Reply) {
	fmt.Fprintf(w, `{"type":"error","error":{"type":"api_error","code":%d,"message":%s}}`, reply.Status,
		compact.JSON(cmp.Or(reply.Text, http.StatusText(reply.Status))))
}

func anthropic(w io.Writer, call Call, reply Reply) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+compact.JSON(reply.Text)+`}`, "end_turn"
	if reply.Command != "" {
		shell := "Bash"
		if strings.Contains(call.Body, `"name":"bash"`) {
			shell = "bash"
		}
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, call.Number, shell)
		delta, stop = `{"type":"input_json_delta","partial_json":`+compact.JSON(`{"command":`+compact.JSON(reply.Command)+`}`)+`}`, "tool_use"
	}
	event(w, "message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%s,"content":[],`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		call.Number, compact.JSON(reply.Model), reply.Usage.Input, reply.Usage.CachedInput, reply.Usage.CacheWrite)
	event(w, "content_block_start", `,"index":0,"content_block":%s`, block)
	event(w, "content_block_delta", `,"index":0,"delta":%s`, delta)
	event(w, "content_block_stop", `,"index":0`)
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, cmp.Or(reply.Stop, stop), reply.Usage.Output)
	event(w, "message_stop", "")
}

func openAI(w io.Writer, call Call, reply Reply) {
	item := fmt.Sprintf(`{"type":"message","id":"msg_%d","status":"completed","role":"assistant",`+
		`"content":[{"type":"output_text","annotations":[],"text":%s}]}`, call.Number, compact.JSON(reply.Text))
	if reply.Command != "" {
		item = fmt.Sprintf(`{"type":"function_call","name":"exec_command","call_id":"call_%d","arguments":%s}`, call.Number,
			compact.JSON(`{"cmd":`+compact.JSON(reply.Command)+`}`))
	}
	response := fmt.Sprintf(`"id":"resp_%d","object":"response","created_at":1,"model":%q,"service_tier":"default"`,
		call.Number, reply.Model)
	event(w, "response.created", `,"response":{%s,"status":"in_progress","output":[]}`, response)
	event(w, "response.output_item.done", `,"output_index":0,"item":%s`, item)
	event(w, "response.completed", `,"response":{%s,"status":"completed","output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		response, item, reply.Usage.Input+reply.Usage.CachedInput, reply.Usage.CachedInput, reply.Usage.Output, reply.Usage.Input+reply.Usage.CachedInput+reply.Usage.Output)
}

func chat(w io.Writer, call Call, reply Reply) {
	chunk := func(fields string, args ...any) {
		fmt.Fprintf(w, `data: {"id":"chatcmpl-%d","object":"chat.completion.chunk","created":1,"model":%q,"service_tier":"default",%s}`+"\n\n",
			call.Number, reply.Model, fmt.Sprintf(fields, args...))
	}
	chunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":%s},"finish_reason":%q}]`,
		compact.JSON(reply.Text), cmp.Or(reply.Stop, "stop"))
	chunk(`"choices":[],"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`,
		reply.Usage.Input+reply.Usage.CachedInput, reply.Usage.CachedInput, reply.Usage.Output, reply.Usage.Input+reply.Usage.CachedInput+reply.Usage.Output)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func gemini(w io.Writer, _ Call, reply Reply) {
	const thoughts = 200
	part := `{"text":` + compact.JSON(reply.Text) + `}`
	if reply.Command != "" {
		part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + compact.JSON(reply.Command) + `}}}`
	}
	fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":%q}],"modelVersion":%q,`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,`+
		`"thoughtsTokenCount":%d,"totalTokenCount":%d}}`+"\n\n",
		part, cmp.Or(reply.Stop, "STOP"), reply.Model,
		reply.Usage.Input+reply.Usage.CachedInput, reply.Usage.CachedInput, reply.Usage.Output-thoughts, thoughts, reply.Usage.Input+reply.Usage.CachedInput+reply.Usage.Output)
}
