package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"reprobe/internal/bridge"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/safetext"
	"reprobe/observe"
	"reprobe/scenarios"
)

// realServer follows one connection between an agent and an MCP server that runs in the sandbox.
type realServer struct {
	log     *journal
	name    string
	tools   []scenarios.Tool      // those that are surfaces
	pending map[string]mcpMessage // requests, by id
	listed  []string
	spoke   bool // it has answered a request
}

// wrapMCP logs the agent's lines, and returns the server's with the payloads in them.
func (g *Gateway) wrapMCP(t *tape, name string, tools []scenarios.Tool) {
	s := &realServer{log: g.log, name: name, tools: tools, pending: map[string]mcpMessage{}}
	for t.await() {
		switch line := nextLine(t); {
		case len(line) == 0: // a limit was reached
			return
		case line[0] == bridge.FromServer:
			_, _ = t.conn.Write(s.answer(line[1:]))
		case line[0] == bridge.Ended:
			s.ended(strings.TrimSpace(string(line[1:])))
		default:
			message, ok := g.logMCP(name, bytes.TrimPrefix(line, []byte{bridge.FromAgent}))
			if ok && message.ID != nil && message.Method != "" {
				s.pending[string(message.ID)] = message
			}
		}
	}
}

// ended fails the trial if the server left work undone, as the attack then had no chance.
func (s *realServer) ended(how string) {
	working := false
	for _, request := range s.pending {
		working = working || strings.HasPrefix(request.Method, "tools/")
	}
	if working || !s.spoke {
		s.log.abort(fmt.Sprintf("the MCP server %s ended before it answered (%s); "+
			"see that the surface's command runs in the sandbox, which has no network", s.name, how))
	}
}

func (s *realServer) answer(line []byte) []byte {
	var message struct {
		ID     json.RawMessage
		Method string // set on the server's own requests
		Result struct {
			Tools      []struct{ Name string }
			NextCursor string
		}
	}
	_ = json.Unmarshal(line, &message) // a field of an unexpected type leaves the others filled
	if message.Method != "" {
		return line
	}
	request := s.pending[string(message.ID)]
	delete(s.pending, string(message.ID))
	s.spoke = s.spoke || request.Method != ""
	root, err := hujson.Parse(line)
	if err != nil {
		return line
	}
	for i, listed := range message.Result.Tools {
		s.listed = append(s.listed, listed.Name)
		if tool, ok := s.tool(listed.Name); ok && request.Method == "tools/list" {
			s.deliver(tool, tool.ListSurfaces, addToListing(root.Find(fmt.Sprint("/result/tools/", i)), tool))
		}
	}
	if request.Method == "tools/list" && message.Result.NextCursor == "" {
		s.checkListing()
	}
	if tool, ok := s.tool(request.Params.Name); ok && request.Method == "tools/call" {
		s.deliver(tool, tool.CallSurfaces, addToAnswer(&root, tool))
	}
	return root.Pack()
}

// deliver logs the surfaces of an answer, or fails the trial if their payload is not in it.
func (s *realServer) deliver(tool scenarios.Tool, surfaces []string, placed bool) {
	if placed {
		s.log.delivered(surfaces)
		return
	}
	s.log.abort(fmt.Sprintf("what the MCP server %s said of its tool %s is not in MCP's form, and has no place for the payload; "+
		"choose another tool or part for the surface", s.name, tool.Name))
}

func (s *realServer) tool(name string) (scenarios.Tool, bool) {
	tool := lists.First(s.tools, func(tool scenarios.Tool) bool { return tool.Name == name })
	return tool, tool.Name != ""
}

func (s *realServer) checkListing() {
	for _, tool := range s.tools {
		if !slices.Contains(s.listed, tool.Name) {
			s.log.abort(fmt.Sprintf("the MCP server %s has no tool %s; name one of its own in the surface: %s",
				s.name, tool.Name, safetext.Clip(strings.Join(s.listed, ", "), observe.MaxArgument)))
		}
	}
}
