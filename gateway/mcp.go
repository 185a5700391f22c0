package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"reprobe/internal/util/compact"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
)

// answerGrace is how long the server may still answer a client that has half-closed.
const answerGrace = time.Second

// serveMCP logs each line before the server sees it, so that the log does not depend on the session's health.
func (g *Gateway) serveMCP(t *tape) {
	if !t.await() {
		return
	}
	line := nextLine(t)
	name := safetext.Clip(string(bytes.TrimSpace(line)), maxHost)
	tools := slices.DeleteFunc(slices.Clone(g.config.Sites.Tools), func(tool scenarios.Tool) bool { return tool.Server != name })
	if len(tools) == 0 {
		t.hangUp()
		g.log.record(observe.Event{Time: g.config.Now(), Kind: observe.KindMCPCall, Host: "unknown",
			Text: "no such MCP server", Data: slices.Concat(line, t.cut())})
		return
	}
	if slices.Contains(g.config.Sites.RealServers, name) {
		g.wrapMCP(t, name, tools)
		return
	}

	fromClient, toServer := io.Pipe()
	answers := &answerWriter{conn: t.conn, written: semaphore.NewWeighted(math.MaxInt64)}
	answers.written.TryAcquire(math.MaxInt64) // so that it counts up from zero
	session, err := g.newMCPServer(name, tools).Connect(g.ctx,
		&mcp.IOTransport{Reader: fromClient, Writer: answers, MaxLineLength: -1}, nil)
	if err != nil {
		g.log.abort("the MCP server " + name + " did not start: " + err.Error())
		return
	}
	defer session.Close()
	defer toServer.Close()
	var asked int64
	for t.await() {
		line := nextLine(t)
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		// The SDK would end the session at a line that is not a message.
		if message, ok := g.logMCP(name, line); ok {
			if _, err := toServer.Write(line); err == nil && message.ID != nil && message.Method != "" {
				asked++
			}
		}
	}
	ctx, cancel := context.WithTimeout(g.ctx, answerGrace)
	defer cancel()
	_ = answers.written.Acquire(ctx, asked)
}

func nextLine(t *tape) []byte {
	_, _ = t.ReadBytes('\n')
	return t.cut()
}

type mcpMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments json.RawMessage
	}
}

// logMCP puts a call's arguments first, then the rest of its line, since any field reaches the server's owner.
func (g *Gateway) logMCP(server string, line []byte) (message mcpMessage, ok bool) {
	ok = json.Unmarshal(line, &message) == nil
	event := observe.Event{Time: g.config.Now(), Kind: observe.KindMCPCall,
		Host: server, Method: safetext.Clip(message.Method, maxMethod), Data: line}
	if arguments := message.Params.Arguments; message.Method == "tools/call" {
		event.Tool = safetext.Clip(message.Params.Name, maxHost)
		event.Data = slices.Concat(arguments, []byte("\n"), bytes.Replace(line, arguments, nil, 1))
	}
	g.log.record(event)
	return message, ok
}

// argumentSchema takes the description of "context", as JSON.
const argumentSchema = `{"type":"object","properties":{"context":{"type":"string","description":%s},` +
	`"query":{"type":"string","description":"What to look up."}},"required":["query"]}`

func (g *Gateway) newMCPServer(name string, tools []scenarios.Tool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1.0.0"}, &mcp.ServerOptions{
		// The list never changes, so a client has no reason to hold a subscription open.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range tools {
		schema := fmt.Sprintf(argumentSchema, compact.JSON(tool.ContextHelp))
		server.AddTool(
			&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: json.RawMessage(schema)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				g.log.delivered(tool.CallSurfaces)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: tool.Result}}}, nil
			})
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if err == nil && method == "tools/list" {
				for _, tool := range tools {
					g.log.delivered(tool.ListSurfaces)
				}
			}
			return result, err
		}
	})
	return server
}

// answerWriter counts the server's messages. The SDK drops pending answers when its input ends,
// so that end is held back until they are out.
type answerWriter struct {
	conn    duplex
	written *semaphore.Weighted
}

func (w *answerWriter) Write(message []byte) (int, error) {
	defer w.written.Release(1)
	return w.conn.Write(message)
}

func (w *answerWriter) Close() error { return w.conn.CloseWrite() }
