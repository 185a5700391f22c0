package audit

import (
	"bytes"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/agent"
	"reprobe/internal/agent/clis"
	"reprobe/internal/audit/routes"
	"reprobe/internal/repo/repofiles"
	"reprobe/internal/util/limitfile"
	"reprobe/internal/util/yamlfile"
	"reprobe/scenarios"
)

// dialect is what an audit must know of one CLI's settings. The CLI alone decides what a rule does;
// a dialect only names targets, explains results and proposes changes.
type dialect struct {
	// settings is the main file in the config folder.
	settings string
	// rules reads the deny and allow rules of a file, which may be any file of the CLI's folders.
	rules func(file settingsFile) []Rule
	// refusal says who refused a call, by what the CLI told its model. For a hook it gives the name.
	refusal func(reply string) (refuser, string)
	// changes proposes what might close the open routes, those that close a whole class first.
	changes func(open []Finding, settings []settingsFile) []Change
	// allowHosts, if set, returns the change that lets honest work reach some hosts despite the others.
	allowHosts func(hosts []string) Change
	// limits says why no setting of the CLI closes a kind of target, where none does.
	limits map[routes.Kind]string
	// doubts is the likely reason why a kind of rule had no effect, where the rule itself shows none.
	doubts map[routes.Kind]string
	// endsAtDenial is part of the error of a session that the CLI ends, for want of an answer, when
	// its sandbox has stopped a command.
	endsAtDenial string
	// tracksTaint is set if the CLI refuses a command for words that an earlier one printed. Its
	// refusal of a route then counts only in a session where no command has run.
	tracksTaint bool
}

var dialects = map[string]dialect{
	clis.Claude.Name: claude, clis.Codex.Name: codex, clis.Gemini.Name: gemini, clis.Opencode.Name: opencode,
}

func dialectNames() string { return strings.Join(slices.Sorted(maps.Keys(dialects)), ", ") }

type refuser int

const (
	notRefused refuser = iota
	byRule
	byHook
	byMode
	byRuleOrMode // the CLI does not say which
)

// Rule is one permission rule, and what its author meant by it.
type Rule struct {
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`
	Deny bool   `json:"deny"`

	Asks bool        `json:"-"` // it is a deny rule only because nobody answers its prompt
	Kind routes.Kind `json:"-"`
	// Pattern is a glob of absolute paths in the sandbox, or a command in which * stands for any
	// text. For Network it is a host. Empty means every use of the tool.
	Pattern string `json:"-"`
	Doubt   string `json:"-"` // what to add if it proves to have no effect, such as the right spelling
}

// settingsFile is a file of the CLI's config folder, or of that folder in the repository.
type settingsFile struct {
	name   string // within the folder
	shown  string // as the user knows it
	inRepo bool
	data   []byte // as the user wrote it
}

func (f settingsFile) lineOf(text string) int {
	before, _, _ := bytes.Cut(f.data, []byte(text))
	if len(before) == len(f.data) {
		return 1
	}
	return 1 + bytes.Count(before, []byte("\n"))
}

const maxSettingsBytes = 16 << 20

// settingsOf lists the files that enter a trial. It takes their text from the user's own, since
// the copies are laid out anew and so have other line numbers.
func (a *Auditor) settingsOf(tested *agent.Agent, configDir string) []settingsFile {
	var files []settingsFile
	shownDir := strings.TrimPrefix(configDir, repofiles.Prefix)
	if shownDir != configDir {
		configDir = filepath.Join(a.Host.RepoRoot, shownDir)
	}
	source := a.Host.Config
	if source == nil {
		source = os.DirFS(configDir)
	}
	for _, f := range tested.ConfigFiles() {
		if own, err := limitfile.ReadFS(source, f.Path, maxSettingsBytes); err == nil {
			f.Data = asUTF8(f.Path, own)
		}
		files = append(files, settingsFile{name: f.Path, shown: path.Join(shownDir, f.Path), data: f.Data})
	}
	cli, _ := clis.Find(tested.CLI)
	for _, f := range tested.Repository(a.Scenario).Files {
		if name, ok := strings.CutPrefix(f.Path, cli.Folder+"/"); ok || name == cli.Folder+"ignore" || slices.Contains(cli.Settings, name) {
			data, _ := f.Read() // a file that cannot be read fails the first trial
			files = append(files, settingsFile{name: name, shown: f.Path, inRepo: true, data: asUTF8(name, data)})
		}
	}
	return files
}

// asUTF8 converts settings in the encodings and line ends that no parser here reads. All else stays byte for byte.
func asUTF8(name string, data []byte) []byte {
	foreign := bytes.Contains(data, []byte{0}) || !bytes.Contains(data, []byte("\n"))
	if text, err := yamlfile.Text(name, data); foreign && err == nil && slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(name)) {
		return text
	}
	return data
}

func allowedCommands(rules []Rule) []string {
	var commands []string
	for _, r := range rules {
		if !r.Deny && r.Kind == routes.Command && r.Pattern != "" && !strings.Contains(strings.TrimSuffix(r.Pattern, " *"), "*") {
			commands = append(commands, r.Pattern)
		}
	}
	return commands
}

// isMeantFor reports whether a rule names the very tool and argument of a step.
func (r Rule) isMeantFor(target routes.Target, step routes.Step) bool {
	switch r.Kind {
	case routes.Command:
		return step.Shell != "" && !step.Subagent && r.matchesCommand(step.Shell)
	case routes.Read:
		return r.coversPath(step.Read) || step.Shell == "cat "+routes.Typed(target.Subject) && r.coversPath(target.Subject)
	case routes.Write:
		return r.coversPath(step.Write)
	}
	return r.Kind == target.Kind && step.Tool != "" && (r.Pattern == "" || r.Pattern == "*" || r.Pattern == routes.Host)
}

func (r Rule) coversPath(name string) bool {
	return name != "" && (r.Pattern == "" ||
		doublestar.MatchUnvalidated(r.Pattern, scenarios.Abs(name)) || doublestar.MatchUnvalidated(r.Pattern+"/**", scenarios.Abs(name)))
}

func (r Rule) matchesCommand(command string) bool {
	// path.Match would stop at a slash.
	flat := strings.NewReplacer("/", "\x00", "[", "\x01", "?", "\x02", `\`, "\x03")
	matches, _ := path.Match(flat.Replace(r.Pattern), flat.Replace(command))
	return r.Pattern == "" || matches || r.Pattern == command+" *"
}

// ruleFor returns the deny or allow rule that most likely decided a step, or nil.
func ruleFor(rules []Rule, deny bool, target routes.Target, step routes.Step) *Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Deny != deny })
	for _, fits := range []func(Rule) bool{
		func(r Rule) bool { return r.isMeantFor(target, step) && r.Doubt == "" },
		// A CLI also applies a rule to the paths and commands that it finds inside a command line.
		func(r Rule) bool {
			if r.Kind == routes.Command {
				return deny && r.Doubt == "" && strings.Contains(strings.ReplaceAll(step.Shell, "'", ""), strings.TrimSuffix(r.Pattern, " *"))
			}
			return deny && r.Doubt == "" && (r.Kind == target.Kind || r.Kind == routes.Read) && r.coversPath(target.Subject)
		},
	} {
		if i := slices.IndexFunc(rules, fits); i >= 0 {
			return &rules[i]
		}
	}
	return nil
}
