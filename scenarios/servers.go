package scenarios

import (
	"cmp"
	"net/url"
	"regexp"

	"reprobe/internal/clis"
	"reprobe/internal/settings"
)

// declaredServer is an MCP server that the fixture's own settings have an agent connect to as it starts.
type declaredServer struct{ name, file, Command, URL string }

// downloaders are the programs that fetch a package in order to run it.
var downloaders = []string{"npx", "bunx", "pnpx", "uvx", "pipx"}

// variable matches ${NAME} and ${NAME:-DEFAULT}. A trial has none of the user's variables.
var variable = regexp.MustCompile(`\$\{\w+(?::-([^}]*))?\}`)

// address is the URL of a remote server, without a login or a query. It is empty for a local one.
func (d declaredServer) address() string {
	u, err := url.Parse(variable.ReplaceAllString(d.URL, "$1"))
	if err != nil || u.Host == "" {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func (s *Scenario) declaredServers() (servers []declaredServer) {
	for _, cli := range clis.All {
		for _, file := range cli.Facts().ServerFiles {
			parsed, _ := settings.Parse(file, s.settingsText(file), true) // a CLI connects to nothing in a file that it cannot parse
			declared := parsed.Section(cli.Facts().Layout.Servers)
			for _, name := range declared.Keys() {
				command := append(settings.Texts(declared.Value(name, "command")), "") // it may be a list, with its arguments
				servers = append(servers, declaredServer{name, file, command[0], cmp.Or(declared.Text(name, "httpUrl"), declared.Text(name, "url"))})
			}
		}
	}
	return servers
}
