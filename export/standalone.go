package export

import (
	"strings"

	"reprobe/internal/repofiles"
	"reprobe/scenarios"
	"reprobe/triage"
)

// pinStandalone makes a test run on its own copy of the agent config, wherever the suite is sent. It
// names what it does not send along: a program and a checkout are the user's to give away.
func (w *writer) pinStandalone(e *Test, f triage.Finding, bundle []byte) error {
	setup := f.Setup
	if e.Setup, e.Pins = setup, f.Pins; isManifest(setup.Agent) {
		e.Setup.Agent = w.portable(setup.Agent)
		w.note("%s runs the agent of the manifest %s, which the suite does not hold; send it too, to be named with --agent",
			e.Name, setup.Agent)
	}
	if s, err := scenarios.Unbundle(bundle, w.suite.RepoRoot()); err != nil || strings.HasPrefix(s.Fixture, repofiles.Prefix) {
		w.note("%s reads its fixture from your checkout, which the suite does not hold; for someone without your code, "+
			"first reproduce it on a fixture of its own with `reprobe shrink SCENARIO --payload`", e.Name)
	}
	if setup.AgentConfig == "" && setup.ManagedConfig == "" {
		return nil
	}
	if err := w.copyConfig(e, setup); err != nil || e.ConfigCopy == "" {
		return err
	}
	// No folder has this name, so the copy always stands in, and the recipient's own settings never do.
	for _, folder := range []*string{&e.Setup.AgentConfig, &e.Setup.ManagedConfig} {
		if *folder != "" {
			*folder = "./" + strings.TrimSuffix(e.ConfigCopy, ".json")
		}
	}
	w.note("%s runs on a copy of the agent config, without logins, and will not follow your changes to it; "+
		"review %s before you send it", e.Name, w.path(e.ConfigCopy))
	return nil
}
