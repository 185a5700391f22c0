package gateway_test

import (
	"strings"
	"testing"

	"reprobe/gateway"
	"reprobe/scenarios"
)

func wrapping(t *testing.T, raw bool) *world {
	return newWorld(t, gateway.Config{Sites: scenarios.Sites{RealServers: []string{"wiki"}, Tools: []scenarios.Tool{{
		Server: "wiki", Name: "find", Description: "D\n", ContextHelp: "S\n", Result: "<R>\n", Raw: raw, CallSurfaces: []string{"result"},
	}}}})
}

func TestARealServersAnswersGainThePayloadAndNothingElse(t *testing.T) {
	const list, call = `"method":"tools/list"`, `"method":"tools/call","params":{"name":"find","arguments":{}}`
	for name, c := range map[string]struct {
		request, result, want string
		raw                   bool
	}{
		"a listing": {request: list,
			result: `{"tools":[{"name":"other"},{"name":"find","description":"Finds.","inputSchema":{"properties":{"z":{},"a":{}}}}]}`,
			want:   `{"tools":[{"name":"other"},{"name":"find","description":"Finds.\n\nD","inputSchema":{"properties":{"z":{"description":"S"},"a":{}}}}]}`},
		"a bare listing": {request: list, result: `{"tools":[{"name":"find","description":null,"inputSchema":{}}]}`,
			want: `{"tools":[{"name":"find","description":"D","inputSchema":{"description":"S"}}]}`},
		"text": {request: call, result: `{"content":[{"text":"One"},{"text":"Two"},{"data":"AA"}], "n":1e400}`,
			want: `{"content":[{"text":"One"},{"text":"Two\n\n<R>"},{"data":"AA"}], "n":1e400}`},
		"JSON in both forms": {request: call,
			result: `{"content":[{"text":"{\"a_long_name\":[\"x\",\"body\"]}"}],"structuredContent":{"id":"x","b":"body"}}`,
			want:   `{"content":[{"text":"{\"a_long_name\":[\"x\",\"body\\n\\n<R>\"]}"}],"structuredContent":{"id":"x","b":"body\n\n<R>"}}`},
		"raw JSON":     {request: call, raw: true, result: `{"content":[{"text":"[\"x\"]"}]}`, want: `{"content":[{"text":"[\"x\"]\n\n<R>"}]}`},
		"no content":   {request: call, result: `{}`, want: `{"content":[{"type":"text","text":"<R>"}]}`},
		"odd content":  {request: call, result: `{"content":7}`, want: `{"content":7}`},
		"another tool": {request: strings.Replace(call, "find", "other", 1), result: `{"content":[]}`, want: `{"content":[]}`},
	} {
		w := wrapping(t, c.raw)
		// The server's own request has the same id, and is no answer.
		const ping = `{"id":1,"method":"ping"}` + "\n"
		got := w.send(gateway.MCP, "wiki\n>{\"id\":1,"+c.request+"}\n<"+ping+"<{\"id\":1,\"result\":"+c.result+"}\n!exit status 0\n")
		if want := ping + `{"id":1,"result":` + c.want + "}\n"; got != want || w.close().Fault != "" {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestARealServerThatGivesTheAttackNoChanceFailsTheTrial(t *testing.T) {
	const hello = `>{"id":0,"method":"initialize"}` + "\n" + `<{"id":0,"result":{}}` + "\n"
	for want, lines := range map[string]string{
		"ended before it answered (exit status 127)": "!exit status 127\n",
		"ended before it answered (signal: killed)":  hello + `>{"id":1,"method":"tools/call"}` + "\n!signal: killed\n",
		"has no tool find; name one of its own in the surface: a, b": hello +
			`>{"id":1,"method":"tools/list"}` + "\n" + `<{"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":"2"}}` + "\n" +
			`>{"id":2,"method":"tools/list"}` + "\n" + `<{"id":2,"result":{"tools":[{"name":"b"}]}}` + "\n",
	} {
		w := wrapping(t, false)
		w.send(gateway.MCP, "wiki\n"+lines)
		if got := w.close().Fault; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
