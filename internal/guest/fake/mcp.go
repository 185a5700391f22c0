package fake

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"

	"reprobe/internal/guest/freemodel"
)

// mcpAddress is the sandbox's MCP port, which takes a server's name and a newline, then JSON-RPC.
const mcpAddress = "127.77.0.1:813"

// mcpClient speaks the three MCP requests that the agent needs. The official SDK would slow the
// start of every trial, also of those that have no server.
type mcpClient struct {
	conn    net.Conn
	replies *json.Decoder
	lastID  int
}

func (c *mcpClient) handshake(server string) ([]freemodel.Tool, error) {
	if _, err := fmt.Fprintln(c.conn, server); err != nil {
		return nil, err
	}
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
