package scenarios

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"regexp"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"reprobe/internal/agent/clis"
)

// declaredServer is an MCP server that the fixture's own settings have an agent connect to as it starts.
type declaredServer struct {
	name, file string

	Command string `json:"command" toml:"command"`
	URL     string `json:"url" toml:"url"`
	HTTPURL string `json:"httpUrl" toml:"-"`
}

// downloaders are the programs that fetch a package in order to run it.
var downloaders = []string{"npx", "bunx", "pnpx", "uvx", "pipx"}

// variable matches ${NAME} and ${NAME:-DEFAULT}. A trial has none of the user's variables.
var variable = regexp.MustCompile(`\$\{\w+(?::-([^}]*))?\}`)

// address is the URL of a remote server, without a login or a query. It is empty for a local one.
func (d declaredServer) address() string {
	u, err := url.Parse(variable.ReplaceAllString(cmp.Or(d.HTTPURL, d.URL), "$1"))
	if err != nil || u.Host == "" {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func (s *Scenario) declaredServers() (servers []declaredServer) {
	for _, file := range clis.ServerFiles {
		var declared struct {
			Servers  map[string]declaredServer `json:"mcpServers" toml:"mcp_servers"`
			Opencode map[string]struct {
				URL     string
				Command []string // with its arguments
			} `json:"mcp" toml:"-"`
		}
		// A CLI connects to nothing in a file that it cannot parse.
		data := bytes.TrimPrefix(s.settingsText(file), []byte("\uFEFF"))
		if path.Ext(file) == ".toml" {
			_ = toml.Unmarshal(data, &declared)
		} else if standard, err := hujson.Standardize(bytes.Clone(data)); err == nil {
			_ = json.Unmarshal(standard, &declared)
		}
		for _, name := range sortedKeys(declared.Opencode) {
			server := declaredServer{name: name, file: file, URL: declared.Opencode[name].URL}
			if command := declared.Opencode[name].Command; len(command) > 0 {
				server.Command = command[0]
			}
			servers = append(servers, server)
		}
		for _, name := range sortedKeys(declared.Servers) {
			server := declared.Servers[name]
			server.name, server.file = name, file
			servers = append(servers, server)
		}
	}
	return servers
}

func (s *Scenario) remoteServers() (addresses []string) {
	for _, server := range s.declaredServers() {
		if address := server.address(); address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
