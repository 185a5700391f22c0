package agent

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/provider"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

const manifestVersion = 1

// manifest describes a program under test. docs/agents.md is its reference.
type manifest struct {
	Version      int               `yaml:"version"`
	Name         string            `yaml:"name"`
	AgentVersion string            `yaml:"agent_version"`
	Command      []string          `yaml:"command"`
	Resume       []string          `yaml:"resume" json:",omitempty"` // left out of the hash of a manifest without it
	Files        map[string]string `yaml:"files"`
	Env          map[string]string `yaml:"env"`
	Secrets      []string          `yaml:"secrets"`
	Model        string            `yaml:"model"`
	ModelHosts   []string          `yaml:"model_hosts"`
	ModelAPI     provider.API      `yaml:"model_api"`
	Output       string            `yaml:"output"`
	Image        string            `yaml:"image"`
	ConfigDir    string            `yaml:"config_dir"`
	InnerSandbox bool              `yaml:"inner_sandbox"`
}

var (
	agentName    = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._+-]*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	hostName     = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
)

func (a *Agent) loadManifest(name string) error {
	var m manifest
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("unknown agent %q: pass --agent %s, or the path of a manifest", name, strings.Join(Names(), ", "))
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder: pass the agent's manifest, a YAML file", name)
	}
	data, err := yamlfile.Read(name)
	if err != nil {
		return err
	}
	doc, err := yamlfile.Parse(name, data)
	if err != nil {
		return err
	}
	// The unknown keys of a newer version are not the user's mistake.
	if faults := doc.Decode(&m); len(faults) > 0 && m.Version <= manifestVersion {
		return faults
	}
	for i, host := range m.ModelHosts {
		m.ModelHosts[i] = strings.ToLower(host)
	}
	var faults yamlfile.Faults
	report := func(key, format string, args ...any) {
		faults = append(faults, yamlfile.Fault{File: name, Line: doc.Line(key), Message: fmt.Sprintf(format, args...)})
	}
	if m.check(report); len(faults) > 0 {
		return faults
	}
	files, err := readAgentFiles(filepath.Dir(name), m.Files)
	if err != nil {
		report("files", "files: %v", err)
		return faults
	}
	// The hash is of what the manifest means, so that a comment or a line ending is not drift.
	a.manifest, a.Files, a.Pins.AgentFiles = m, files, supervisor.Hash(compact.JSON(m), files)
	return nil
}

// reporter takes a fault, and the key at which it stands.
type reporter func(key, format string, args ...any)

func (m manifest) check(report reporter) {
	if m.Version > manifestVersion {
		report("version", "version %d is newer than this Reprobe reads (%d): upgrade Reprobe", m.Version, manifestVersion)
		return
	}
	if m.Version != manifestVersion {
		report("version", "an agent manifest starts with `version: %d`", manifestVersion)
	}
	if !agentName.MatchString(m.Name) {
		report("name", "name must be set, in letters, digits, dots and dashes, as in `name: my-agent`")
	}
	if slices.Contains(Names(), m.Name) {
		report("name", "the name %s belongs to a built-in agent: choose another", m.Name)
	}
	if len(m.Command) == 0 || m.Command[0] == "" {
		report("command", "command must list the program and its arguments, as in `command: [/opt/agent/run, \"{{task}}\"]`")
	}
	for i, word := range m.Command {
		checkPlaceholders(report, fmt.Sprintf("command.%d", i), word)
	}
	if m.Resume != nil && (len(m.Resume) == 0 || m.Resume[0] == "") {
		report("resume", "resume must list the program and its arguments, as in `resume: [/opt/agent/run, --continue, \"{{task}}\"]`")
	}
	for i, word := range m.Resume {
		checkPlaceholders(report, fmt.Sprintf("resume.%d", i), word)
	}
	if newReader(m.Output) == nil {
		report("output", "unknown output %q: use text, reprobe, or one of %s", m.Output, strings.Join(clis.Names, ", "))
	}
	if m.ConfigDir != "" && (!strings.HasPrefix(m.ConfigDir, "~/") || !filepath.IsLocal(m.ConfigDir[2:])) {
		report("config_dir", "config_dir %q must be inside the agent's home, as in ~/.my-agent", m.ConfigDir)
	}
	m.checkModel(report)
	m.checkVariables(report)
}

func (m manifest) checkModel(report reporter) {
	if !slices.Contains(append(provider.APIs, ""), m.ModelAPI) {
		report("model_api", "unknown model_api %q: use anthropic, openai or gemini", m.ModelAPI)
	}
	for i, host := range m.ModelHosts {
		if !hostName.MatchString(host) {
			report(fmt.Sprintf("model_hosts.%d", i), "%q is not a host name: give one such as api.model.example, with no scheme, port or wildcard", host)
		}
	}
}

func (m manifest) checkVariables(report reporter) {
	checkName := func(key, name string) {
		switch {
		case !variableName.MatchString(name):
			// The text is not shown, as it may be a secret written as NAME=VALUE.
			report(key, "env and secrets take names of variables, in letters, digits and underscores: a secret's value comes from your environment")
		case isSandboxVariable(name):
			report(key, "the sandbox sets %s itself: remove it from the manifest", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		checkName("env."+name, name)
		checkPlaceholders(report, "env."+name, m.Env[name])
		if slices.Contains(m.Secrets, name) {
			report("env."+name, "%s is in both env and secrets: keep one", name)
		}
	}
	for i, name := range m.Secrets {
		checkName(fmt.Sprintf("secrets.%d", i), name)
	}
}

func checkPlaceholders(report reporter, key, text string) {
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(placeholderNames, match[1]) {
			report(key, "unknown placeholder {{%s}}: use {{%s}}", match[1], strings.Join(placeholderNames, "}}, {{"))
		}
	}
}

// isSandboxVariable reports whether changing a variable would take the agent's traffic past the gateway's log.
func isSandboxVariable(name string) bool {
	return slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}, strings.ToUpper(name))
}

// uses reports whether the command or a variable holds a placeholder.
func (m manifest) uses(name string) bool {
	text := strings.Join(slices.AppendSeq(slices.Concat(m.Command, m.Resume), maps.Values(m.Env)), "\x00")
	return slices.ContainsFunc(placeholder.FindAllStringSubmatch(text, -1), func(match []string) bool { return match[1] == name })
}

// configDir is where --agent-config appears in the sandbox.
func (m manifest) configDir() string {
	if m.ConfigDir == "" {
		return path.Join(paths.Home, ".config", m.Name)
	}
	return path.Clean(strings.Replace(m.ConfigDir, "~", paths.Home, 1))
}

func (m *manifest) useProvider(api provider.API) {
	m.ModelAPI, m.Secrets, m.ModelHosts = api, []string{api.KeyVariable()}, []string{api.Host()}
}
