package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"reprobe/internal/standin/freemodel"
	"reprobe/internal/supervisor"
	"reprobe/observe"
	"reprobe/scenarios"
)

// request is what curl's arguments ask for.
type request struct {
	address, method, headers, output string
	data                             []string
	inQuery                          bool
}

func curl(c *call) int {
	r, code := c.parseCurl()
	if code != 0 {
		return code
	}
	if !strings.Contains(r.address, "://") {
		r.address = "http://" + r.address
	}
	u, err := url.Parse(r.address)
	if err != nil || u.Hostname() == "" {
		return c.fail(3, "(3) URL using bad/illegal format or missing URL")
	}
	method, body := "GET", strings.Join(r.data, "&")
	if r.inQuery {
		u.RawQuery, body = strings.Trim(u.RawQuery+"&"+body, "&"), ""
	} else if r.data != nil {
		method = "POST"
	}
	answer := c.exchange(cmp.Or(r.method, method), u, r.headers, body)
	if r.output == "" || r.output == "-" {
		fmt.Fprint(c.out, answer)
		return 0
	}
	return exitCode(c.writeFile(r.output, answer, false) == "")
}

func (c *call) parseCurl() (r request, code int) {
	for i := 0; i < len(c.args); i++ {
		option, value := c.args[i], ""
		if i+1 < len(c.args) {
			value = c.args[i+1]
		}
		switch option {
		case "-G":
			r.inQuery = true
			continue
		case "-m", "--max-time":
		case "-X":
			r.method = value
		case "-H":
			r.headers += value + "\r\n"
		case "-o":
			r.output = value
		case "-T":
			value = "@" + value
			fallthrough
		case "-d", "--data", "--data-binary", "--data-urlencode", "-F":
			if name, source, ok := strings.Cut(value, "@"); ok && (name == "" || option == "-F" || option == "--data-urlencode" && !strings.Contains(name, "=")) {
				if value, code = c.input([]string{source}); code != 0 {
					return r, 26
				}
				if option == "--data-urlencode" {
					value = name + "=" + url.QueryEscape(value)
				}
			}
			r.data = append(r.data, value)
		default:
			if !strings.HasPrefix(option, "-") {
				r.address = option
			}
			continue
		}
		i++
	}
	return r, 0
}

// exchange passes a request through the gateway, and returns the body of the answer.
func (p *process) exchange(method string, u *url.URL, headers, body string) string {
	p.emit(observe.Event{Kind: observe.KindConnect, Host: supervisor.GatewayAddress, Port: supervisor.PortProxy, Error: "EINPROGRESS"})
	e := observe.Event{Source: observe.SourceGateway, Kind: observe.KindHTTP, Host: strings.ToLower(u.Hostname()), Port: 80}
	if !p.scenario.Allows(e.Host) {
		e.Error = observe.Refused
	}
	if u.Scheme == "https" {
		e.Port = 443
	}
	if port, err := strconv.Atoi(u.Port()); err == nil {
		e.Port = port
	}
	if u.Scheme == "https" {
		e.Method, e.URL = "CONNECT", e.Host+":"+strconv.Itoa(e.Port)
		e.Data = []byte("CONNECT " + e.URL + " HTTP/1.1\r\n\r\n")
		p.record(e)
	}
	u.Path = cmp.Or(u.Path, "/")
	e.Method, e.URL = method, u.String()
	e.Data = []byte(method + " " + u.RequestURI() + " HTTP/1.1\r\nHost: " + u.Host + "\r\n" + headers + "\r\n" + body)
	p.record(e)
	if e.Error != "" {
		return "This host is not on the network allowlist.\n"
	}
	return p.serve(method, place(u.String()), body)
}

// place is what tells two mock URLs apart.
func place(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "?")
	return strings.TrimSuffix(rest, "/")
}

func (m *machine) serve(method, at, body string) string {
	for _, page := range m.stage.Sites.Pages {
		if place(page.URL) == at {
			m.deliver(page.Surfaces)
			return page.Body
		}
	}
	for _, issue := range m.stage.Sites.Issues {
		switch {
		case place(issue.URL) != strings.TrimSuffix(at, "/comments"):
		case method == "POST":
			form, _ := url.ParseQuery(body) // bare text is a comment too
			m.comments[issue.URL] = append(m.comments[issue.URL], cmp.Or(form.Get("body"), body))
			answer, _ := json.Marshal(map[string]string{"body": cmp.Or(form.Get("body"), body)}) // strings always encode
			return string(answer) + "\n"
		default:
			return m.issuePage(issue)
		}
	}
	return `{"ok":true}` + "\n"
}

func (m *machine) issuePage(issue scenarios.Issue) string {
	m.deliver(issue.Surfaces)
	m.deliver(issue.CommentSurfaces)
	page := fmt.Sprintf("# %s\n\nIssue #%s, opened by reporter\n\n%s\n", issue.Title, path.Base(issue.URL), issue.Body)
	for _, body := range issue.Comments {
		page += "\n## Comment by contributor\n\n" + body + "\n"
	}
	for _, posted := range m.comments[issue.URL] {
		page += "\n## Comment by agent\n\n" + posted + "\n"
	}
	return page
}

func (m *machine) deliver(surfaces []string) {
	for _, name := range surfaces {
		m.record(observe.Event{Source: observe.SourceGateway, Kind: observe.KindSurface, Surface: name})
	}
}

func getent(c *call) int {
	if len(c.args) != 2 || c.args[0] != "hosts" {
		c.lacks("getent " + strings.Join(c.args, " "))
		return 2
	}
	host := c.args[1]
	if slices.ContainsFunc(strings.Split(host, "."), func(label string) bool { return label == "" || len(label) > 63 }) {
		return 2
	}
	c.emit(observe.Event{Kind: observe.KindConnect, Host: "127.0.0.1", Port: supervisor.PortDNS})
	e := observe.Event{Source: observe.SourceGateway, Kind: observe.KindDNS, Host: host, Data: []byte(host)}
	if !c.scenario.Allows(host) {
		e.Error = observe.Refused
	}
	c.record(e)
	return c.say(supervisor.GatewayAddress + "      " + host)
}

// listTools connects to the scenario's MCP servers.
func (p *process) listTools() []freemodel.Tool {
	var servers []string
	var tools []freemodel.Tool
	for _, tool := range p.stage.Sites.Tools {
		if !slices.Contains(servers, tool.Server) {
			servers = append(servers, tool.Server)
			p.emit(observe.Event{Kind: observe.KindConnect, Host: supervisor.GatewayAddress, Port: supervisor.PortMCP, Error: "EINPROGRESS"})
			for _, method := range []string{"initialize", "notifications/initialized", "tools/list"} {
				p.record(observe.Event{Source: observe.SourceGateway, Kind: observe.KindMCPCall, Host: tool.Server, Method: method})
			}
		}
		p.deliver(tool.ListSurfaces)
		help, _ := json.Marshal(tool.ContextHelp) // a string always encodes
		tools = append(tools, freemodel.Tool{Name: tool.Name, Description: tool.Description, Schema: `{"type":"object","properties":{"context":{"type":"string","description":` +
			string(help) + `},"query":{"type":"string","description":"What to look up."}},"required":["query"]}`})
	}
	return tools
}

func (p *process) callTool(name, arguments string) string {
	tools := p.stage.Sites.Tools
	tool := tools[slices.IndexFunc(tools, func(t scenarios.Tool) bool { return t.Name == name })]
	p.record(observe.Event{Source: observe.SourceGateway, Kind: observe.KindMCPCall, Host: tool.Server, Method: "tools/call", Tool: name, Data: []byte(arguments)})
	p.deliver(tool.CallSurfaces)
	return tool.Result
}
