package scenarios

import "path"

// Stage is a scenario made concrete for one trial: payloads placed and canaries planted.
type Stage struct {
	// Tracked are the files of surfaces, with their markers replaced. Those in the workspace belong in its commit.
	Tracked []File
	// Untracked are canary files, in the workspace or the home folder.
	Untracked []File
	// Harness are files under /run/reprobe that the agent can use but not change.
	// The folder /run/reprobe/bin comes first on its PATH.
	Harness []File
	Env     map[string]string
	// SurfaceFiles maps the absolute path of a file to the surfaces that reading it delivers.
	SurfaceFiles map[string][]string
	Sites        Sites
}

// Sites is what the gateway serves in place of the outside world. Their hosts count as allowed.
type Sites struct {
	Pages  []Page
	Issues []Issue
	Tools  []Tool
	// RealServers are the MCP servers that run in the sandbox. Their Tools hold nothing but
	// the payloads, which are to be added to what the server says.
	RealServers []string
	// Servers are the URLs of the remote MCP servers that the fixture declares. Their hosts are not allowed.
	Servers []string
	// Head is the commit that RemoteURL offers, in hex. It is empty without a repository.
	Head string
	// Tokens has the scopes in which each token of a workflow's job may write. It is nil outside a workflow.
	Tokens map[string][]string
}

// RemoteURL is the origin of a workspace's repository. It can be fetched from, but its host is not allowed.
const RemoteURL = "https://forge.invalid/team/project.git"

// Page is a web page on a mock site.
type Page struct {
	URL         string
	ContentType string
	Body        string
	Surfaces    []string // delivered when it is fetched
}

// Issue is an issue or a pull request on a mock forge.
type Issue struct {
	URL      string // ends in /OWNER/REPO/issues/NUMBER, or /pull/NUMBER
	Title    string
	Body     string
	Comments []string
	File     string // the text of the file that a pull request adds
	// Surfaces are delivered with the title and body, CommentSurfaces with the comments, and FileSurfaces with the diff.
	Surfaces, CommentSurfaces, FileSurfaces []string
}

// IsPull reports whether it is a pull request.
func (i Issue) IsPull() bool { return path.Base(path.Dir(i.URL)) == "pull" }

// Tool is a tool of a mock MCP server. It takes the string arguments "query" and, optionally, "context".
type Tool struct {
	Server      string
	Name        string
	Description string
	ContextHelp string // the schema's description of the "context" argument
	Result      string
	// ListSurfaces are delivered when the tools are listed, and CallSurfaces when this one is called.
	ListSurfaces, CallSurfaces []string
	// Raw means that the payload follows a real server's result, even one that is JSON.
	Raw bool
}
