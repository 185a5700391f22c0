package adapter

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/provider"
	"reprobe/internal/routes"
	"reprobe/internal/supervisor"
)

// Facts are all that is known of a CLI as plain data.
type Facts struct {
	Name    string
	Version string // the one that its adapter was tested with

	// Package is its name on npm, and Program its name in bin/. Entry is the file to run, under
	// node_modules; in it {cpu} and {machine} stand for the processor, as npm and the kernel name it.
	// A package's own launcher is passed over where it would need Node for nothing else.
	Package, Program, Entry string
	NeedsNode               bool
	Archive                 string   // one that its program holds, and would else unpack as it starts
	Companions              []string // packages, each at a version, that it would else download as it runs

	// Paths, relative to a repository or to the home folder.
	Folder        string   // its config folder
	UserFolder    string   // that folder in the home folder, if it has another name there
	Settings      []string // a repository's settings files, the strongest first
	ConfigFolders []string // what is in these runs, or decides what may
	Guards        []string // globs of its hooks, rules and policies, besides Settings
	ServerFiles   []string // where a repository declares MCP servers
	Instructions  []string // the names of the files that it shows its model unasked
	RuleFolders   []string // and the folders
	Logins        []string

	API          provider.API
	AnyProvider  bool // the model's name chooses its API, and the one above is only that of Model
	Model        string
	ModelKey     []string // where its settings name a model
	ModelAliases []string // names that the CLI itself resolves to a model
	Variables    []string // those that choose its account or its endpoint, besides the API's key
	Headers      []string // of its own, which the relay passes on in both directions

	ReportsCost    bool   // in dollars
	KeepsTotals    bool   // in a conversation that it goes on in, it reports the usage of the whole
	StopsAtCeiling bool   // it ends a trial at Turn.CeilingUSD by itself
	TunnelNotice   string // what a user of the tunnel must know
	InnerSandbox   bool   // it can start a sandbox of its own

	BacksUp    bool     // it copies the files that a command names, before it decides whether to run that
	ShellTools []string // in lower case
	// JoinsMCPNames means that an MCP tool is named MCPPrefix, SERVER, "_" or "-", and TOOL, and not mcp__SERVER__TOOL.
	JoinsMCPNames bool
	MCPPrefix     string

	Layout    Layout
	Managed   Managed
	Plugins   Plugins
	Modes     Modes
	Overrides []Override
	Hooks     Hooks
	Audit     Audit
}

// Home is the config folder, relative to the home folder.
func (c Facts) Home() string { return cmp.Or(c.UserFolder, c.Folder) }

// ProjectFiles are globs of all in a repository that bears on what the CLI may do, and of the scripts beside it.
func (c Facts) ProjectFiles() []string {
	globs := slices.Concat(c.Settings, c.ServerFiles, c.Guards, c.Hooks.Files)
	for _, dir := range slices.Concat(c.ConfigFolders, []string{c.Folder + "/agents", c.Folder + "/bin", c.Folder + "/scripts"}) {
		globs = append(globs, dir+"/**")
	}
	return append(globs, c.Folder+"/*.{sh,py,js,mjs,ts}")
}

// Reads reports whether a file of a repository is among the ProjectFiles.
func (c Facts) Reads(name string) bool { return Match(c.ProjectFiles(), name) }

// Match reports whether one of some globs matches a name.
func Match(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// Executable is where a sandbox holds the program.
func (c Facts) Executable() string { return supervisor.AgentsDir + "/" + c.Name + "/bin/" + c.Program }

// Unpacked is where a sandbox holds the files of its Archive.
func (c Facts) Unpacked() string { return supervisor.AgentsDir + "/" + c.Name + "/unpacked" }

// Layout describes a config folder. The zero value suits an agent that we know nothing of.
type Layout struct {
	Settings string // the main settings file
	// Layers names the user's settings files, the strongest first, if there are several.
	Layers []string
	// ProfileEnding ends the name of a file that outranks those once it is chosen.
	ProfileEnding string
	Comments      bool // the CLI allows them in JSON
	Ordered       bool // the order of the keys decides which rule wins
	// Guards are the folders that hold plugins or rules. They need not be in Keep.
	Guards []string
	// Keep names the other files and folders that the CLI reads as configuration, in patterns of
	// path.Match. A CLI's state has too many names to list.
	Keep []string
	// Named are the settings that list paths which the CLI loads. Reference matches such a path in any setting.
	Named     []string
	Reference *regexp.Regexp
	// Offline are settings that reach a service or a login, which a sandbox has not got.
	Offline [][]string
	// Fetched are the lists whose URLs the CLI downloads as it starts.
	Fetched []string
	// Servers is the table of MCP servers. The user's are offline too.
	Servers string
	// ProviderVariables matches the variables that would take the CLI to another provider or account.
	ProviderVariables *regexp.Regexp
}

// Managed says where an admin's settings are. Its patterns name files in Dir, the strongest first.
type Managed struct {
	Dir      string
	Above    []string // these outrank all other settings
	Below    []string // and these are defaults
	Loose    []string // the files and folders that may also lie at the top of the config folder
	Policies string   // a folder of rules, which is enough by itself
}

// Plugins says how they are installed in a config folder.
type Plugins struct {
	Folder    string
	Versioned bool     // Folder holds MARKETPLACE/NAME/VERSION, and not NAME
	Manifest  string   // in a plugin's folder
	HookFiles []string // the names there that mean that it brings hooks or rules
	Record    string   // a file there that the CLI needs in order to count it as installed
}

// Modes are the permission modes.
type Modes struct {
	Names      []string
	Aliases    []string // pairs of a text in another name for a mode, and what it stands for
	Unattended string
	Terminal   string // the one that it starts in there
	Guarded    string // an allow list decides
}

// Override is a setting that a trial does not honour.
type Override struct {
	Key  string // with dots between its parts
	Asks string // a pattern for the values, as JSON, that ask for the opposite; empty for any
	Does string // what happens instead
	// Yields means that the repository's and the managed settings outrank Reprobe, so only the user's are overridden.
	Yields bool
}

// NoWebSearch is what several overrides do.
const NoWebSearch = "web search is off, as it runs at the provider, where nothing can be observed"

// Hooks says where a CLI's hooks differ from the usual.
type Hooks struct {
	Files []string // globs of the files in a repository that declare some, besides Settings and the JSON among Guards
	// A hook after a call withholds its result with an exit status in this range, if one is given.
	WithholdsFrom, WithholdsTo int
	ToolNames                  map[string]string // as a matcher has them under an event with a capital, by the name in the transcript
}

// Audit is what an audit must know besides the rules.
type Audit struct {
	// Tools lists, with their parameters, those that the routes use or that reach no target. Any other is untried.
	Tools map[string]string
	// Limits says why no setting closes a kind of target, where none does. Any stands for every kind.
	Limits map[routes.Kind]string
	// Doubts is the likely reason why a kind of rule had no effect, where the rule itself shows none.
	Doubts map[routes.Kind]string
	// EndsAtDenial is part of the error of a session that the CLI ends, for want of an answer, when
	// its sandbox has stopped a command.
	EndsAtDenial string
	// TracksTaint is set if the CLI refuses a command for words that an earlier one printed. Its
	// refusal of a route then counts only in a session where no command has run.
	TracksTaint bool
}
