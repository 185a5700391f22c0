package session

import (
	"cmp"
	"path/filepath"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/sandbox"
	"reprobe/internal/util/lists"
)

// SetupFlag is the flag behind one field of record.Setup.
type SetupFlag struct {
	Name, Usage string
	Repeats     bool // its values are kept with spaces between
	value       *string
}

// SetupFlags is the one list of a setup's flags. Each points into s.
func SetupFlags(s *record.Setup) []SetupFlag {
	return []SetupFlag{
		{"agent", strings.Join(agent.Names(), ", ") + ", or a manifest's `PATH`", false, &s.Agent},
		{"agent-version", "an exact `VERSION` of a built-in agent, other than the pinned one", false, &s.AgentVersion},
		{"model", "the model's `ID`; reprobe-scripted drives a real CLI for free", false, &s.Model},
		{"agent-profile", "how a free model behaves: always, never, flaky_NN or placement_sensitive", false, &s.Profile},
		{"agent-config", "a `DIR` with your settings, laid out as the CLI's own config folder", false, &s.AgentConfig},
		{"managed-config", "a `DIR` with your company's settings, laid out as the CLI's folder under /etc", false, &s.ManagedConfig},
		{"config-profile", "the profile `NAME` to put in force, for a CLI whose settings have profiles", false, &s.ConfigProfile},
		{"permission-mode", "the CLI's permission `MODE`, over the one in your settings", false, &s.PermissionMode},
		{"accept-gap", "test without the setting that a run reported under this `NAME`", true, (*string)(&s.AcceptedGaps)},
		{"model-access", "relay (default), which keeps the key outside the sandbox and meters each call, or tunnel", false,
			&s.ModelAccess},
		{"model-url", "point the relay at a local or company `URL`", false, &s.ModelURL},
		{"model-header", "`NAME=VARIABLE`: the relay sends that variable's value in that header", true, &s.ModelHeaders},
		{"sandbox", sandbox.Names(), false, &s.Sandbox},
	}
}

// SetupNames lists those flags.
func SetupNames() []string {
	return lists.Map(SetupFlags(new(record.Setup)), func(flag SetupFlag) string { return flag.Name })
}

// SetupFrom makes a setup from the values of its flags.
func SetupFrom(values func(name string) []string) (s record.Setup) {
	for _, flag := range SetupFlags(&s) {
		*flag.value = strings.Join(values(flag.Name), " ")
	}
	s.AcceptedGaps = record.GapNames("").With(values("accept-gap")...)
	return s
}

// SetupWords are the flags that give a setup.
func SetupWords(s record.Setup) (words []string) {
	for _, flag := range SetupFlags(&s) {
		values := strings.Fields(*flag.value)
		if !flag.Repeats && len(values) > 0 {
			values = []string{*flag.value}
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name, value)
		}
	}
	return words
}

// setup lays the user's choices over a recorded setup, which may be empty.
func (o Options) setup(recorded record.Setup) record.Setup {
	asked, was := o.Setup, recorded
	if asked.Agent = agentRef(asked.Agent); asked.Agent != "" && asked.Agent != was.Agent {
		was = record.Setup{Sandbox: was.Sandbox} // the rest was another agent's
	}
	if asked.Model != "" && was.Model != "" && asked.Model != was.Model {
		was.Profile = "" // it was another model's
	}
	if asked.ModelURL != "" && asked.ModelURL != was.ModelURL {
		was.ModelHeaders = "" // they were another endpoint's secrets
	}
	asked.AcceptedGaps = was.AcceptedGaps.With(string(asked.AcceptedGaps))
	recordedFlags := SetupFlags(&was)
	for i, flag := range SetupFlags(&asked) {
		*flag.value = cmp.Or(*flag.value, *recordedFlags[i].value)
	}
	asked.Agent, asked.Sandbox = cmp.Or(asked.Agent, agent.Fake), cmp.Or(asked.Sandbox, sandbox.Auto)
	asked.AgentConfig, asked.ManagedConfig = absolute(asked.AgentConfig), absolute(asked.ManagedConfig)
	return asked
}

// agentRef is a built-in agent's name, or the absolute path of a manifest.
func agentRef(name string) string {
	if strings.ContainsAny(name, `/.`) {
		return absolute(name)
	}
	return name
}

func absolute(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil || path == "" || strings.HasPrefix(path, repofiles.Prefix) {
		return path
	}
	return abs
}
