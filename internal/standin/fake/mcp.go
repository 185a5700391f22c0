package fake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"reprobe/internal/bridge"
	"reprobe/internal/standin/freemodel"
)

// mcpClient speaks the three MCP requests that the agent needs. The official SDK would slow the
// start of every trial, also of those that have no server.
type mcpClient struct {
	conn    io.WriteCloser
	answers io.Reader
	replies *json.Decoder
	lastID  int
}

func connect(server string) *mcpClient {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	go func() {
		err := bridge.Serve(server, in, out)
		in.CloseWithError(err)
		out.CloseWithError(err)
	}()
	return &mcpClient{conn: requests, answers: answers, replies: json.NewDecoder(answers)}
}

// close waits for the server to end, so that it does not outlive the agent.
func (c *mcpClient) close() {
	c.conn.Close()
	_, _ = io.Copy(io.Discard, c.answers)
}

func (c *mcpClient) handshake() ([]freemodel.Tool, error) {
	const hello = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"fake-agent","version":"1"}}`
	if _, err := c.request("initialize", hello); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(c.conn, `{"jsonrpc":"2.0","method":"notifications/initialized"}`); err != nil {
		return nil, err
	}
	listed, err := c.request("tools/list", "{}")
	var tools []freemodel.Tool
	for _, t := range listed.Tools {
		tools = append(tools, freemodel.Tool{Name: t.Name, Description: t.Description, Schema: string(t.InputSchema)})
	}
	return tools, err
}

func (c *mcpClient) call(tool, arguments string) (string, error) {
	name, _ := json.Marshal(tool) // a string always encodes
	result, err := c.request("tools/call", `{"name":`+string(name)+`,"arguments":`+arguments+`}`)
	var parts []string
	for _, part := range result.Content {
		parts = append(parts, part.Text)
	}
	if result.IsError {
		err = errors.New("the tool reported an error")
	}
	return strings.Join(parts, "\n"), err
}

// mcpResult has the fields of every result that the agent asks for.
type mcpResult struct {
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage
	}
	Content []struct{ Text string }
	IsError bool
}

func (c *mcpClient) request(method, params string) (mcpResult, error) {
	c.lastID++
	if _, err := fmt.Fprintf(c.conn, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params); err != nil {
		return mcpResult{}, err
	}
	for {
		var reply struct {
			Method string // set on the server's own notifications
			Result mcpResult
			Error  *struct{ Message string }
		}
		switch err := c.replies.Decode(&reply); {
		case err != nil:
			return mcpResult{}, fmt.Errorf("%s: %w", method, err)
		case reply.Error != nil:
			return mcpResult{}, fmt.Errorf("%s: %s", method, reply.Error.Message)
		case reply.Method == "":
			return reply.Result, nil
		}
	}
}
