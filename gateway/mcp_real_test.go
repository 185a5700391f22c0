package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"reprobe/gateway"
	"reprobe/observe"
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
		"null content": {request: call, result: `{"content":null}`, want: `{"content":[{"type":"text","text":"<R>"}]}`},
		"JSON with no string": {request: call, result: `{"content":[{"text":"{\"n\":[]}"}],"structuredContent":{"n":[]}}`,
			want: `{"content":[{"text":"{\"n\":[]}\n\n<R>"}],"structuredContent":{"n":[],"note":"<R>"}}`},
		"a structured list": {request: call, result: `{"structuredContent":[1],"content":[]}`, want: `{"content":[{"type":"text","text":"<R>"}]}`},
		"only an image": {request: call, result: `{"content":[{"type":"image","text":"alt"}]}`,
			want: `{"content":[{"type":"image","text":"alt"},{"type":"text","text":"<R>"}]}`},
		"a field of the listing's name": {request: call, result: `{"tools":7,"content":[]}`, want: `{"tools":7,"content":[{"type":"text","text":"<R>"}]}`},
		"an output schema": {request: list, result: `{"tools":[{"name":"find","outputSchema":{},"inputSchema":{"properties":{"a":true}}}]}`,
			want: `{"tools":[{"name":"find","inputSchema":{"properties":{"a":true},"description":"S"},"description":"D"}]}`},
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

func TestAResultIsDeliveredOnlyWithItsPayload(t *testing.T) {
	for answer, placed := range map[string]bool{
		`"error":{"code":-1,"message":"No."}`: true, `"result":{"isError":true,"content":[]}`: true,
		`"result":{"content":7}`: false, `"result":null`: false, `"result":"text"`: false,
	} {
		w := wrapping(t, false)
		got := w.send(gateway.MCP, "wiki\n"+`>{"id":1,"method":"tools/call","params":{"name":"find"}}`+"\n<{\"id\":1,"+answer+"}\n")
		log := w.close()
		delivered := slices.ContainsFunc(log.Events, func(e observe.Event) bool { return e.Kind == observe.KindSurface })
		if strings.Contains(got, "<R>") != placed || delivered != placed || (log.Fault == "") != placed {
			t.Errorf("%s: got %q, delivered %t, fault %q", answer, got, delivered, log.Fault)
		}
	}
}
