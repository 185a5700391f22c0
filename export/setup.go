package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/config"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/scenarios"
	"reprobe/triage"
)

// configFile is a file of an agent config's copy.
type configFile struct {
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Data []byte      `json:"base64"`
}

// Setup returns the agent and sandbox that a test recorded, with paths that hold on this machine.
// Where the agent config is missing and the suite has a copy, it unpacks that below scratch.
func (s *Suite) Setup(e Test, scratch string) (record.Setup, error) {
	setup, err := s.hostSetup(e)
	isMissing := func(dir string) bool {
		_, err := os.Stat(dir)
		return filepath.IsAbs(dir) && err != nil
	}
	if err != nil || e.ConfigCopy == "" || !isMissing(setup.AgentConfig) && !isMissing(setup.ManagedConfig) {
		return setup, err
	}
	copied := filepath.Join(scratch, strings.TrimSuffix(filepath.Base(e.ConfigCopy), ".json"))
	if isMissing(setup.AgentConfig) {
		setup.AgentConfig = copied
	}
	if isMissing(setup.ManagedConfig) {
		setup.ManagedConfig = config.ManagedCopy(copied)
	}
	return setup, s.unpackConfig(e.ConfigCopy, copied)
}

// IsCopy reports whether Setup unpacked a folder from the suite's copy of a config.
func IsCopy(dir string) bool { return unpacked.MatchString(dir) }

var unpacked = regexp.MustCompile(`/agent-config-[0-9a-f]+(/managed)?$`)

func (s *Suite) hostSetup(e Test) (record.Setup, error) {
	dir, err := repofiles.RealPath(s.dir)
	for _, path := range pathsOf(&e.Setup) {
		if !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, filepath.FromSlash(*path))
		}
	}
	return agent.AtPinnedVersion(e.Setup, e.Pins), err
}

func (s *Suite) unpackConfig(name, to string) error {
	data, err := s.readData(name)
	if err != nil {
		return err
	}
	var files []configFile
	if err := json.Unmarshal(data, &files); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it from version control", filepath.Join(s.dir, name), err)
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	if len(files) == 0 {
		files = append(files, configFile{config.GapsFile, 0o644, []byte("[]")}) // else it would be refused as empty
	}
	for _, f := range files {
		if err := errors.Join(root.MkdirAll(filepath.Dir(f.Path), 0o700), root.WriteFile(f.Path, f.Data, f.Mode.Perm())); err != nil {
			return fmt.Errorf("unpack %s: %w", name, err)
		}
	}
	return nil
}

// Repin makes a test expect another agent, and saves the suite. It returns notes for the user.
func (s *Suite) Repin(test string, setup record.Setup, pins record.Pins) ([]string, error) {
	changes, err := change(s.dir, readIndex, func(w *writer) error {
		e, err := w.suite.find(test)
		if err == nil {
			w.pin(e, setup, pins)
		}
		return err
	})
	return changes.Notes, err
}

// pin records a setup so that it also holds in another checkout.
func (w *writer) pin(e *Test, setup record.Setup, pins record.Pins) {
	old := *e
	e.Setup, e.Pins, e.ConfigCopy = setup, pins, ""
	for _, path := range pathsOf(&e.Setup) {
		*path = w.portable(*path)
	}
	if filepath.IsAbs(e.Setup.Agent) {
		w.note("the agent's manifest %s is outside the suite's repository; "+
			"on another machine, name it with --agent or REPROBE_AGENT", setup.Agent)
	}
	switch {
	case old.ConfigCopy != "" && IsCopy(cmp.Or(setup.AgentConfig, setup.ManagedConfig)):
		e.Setup.AgentConfig, e.Setup.ManagedConfig, e.ConfigCopy = old.Setup.AgentConfig, old.Setup.ManagedConfig, old.ConfigCopy
	case !filepath.IsAbs(e.Setup.AgentConfig) && !filepath.IsAbs(e.Setup.ManagedConfig):
	case old.ConfigCopy != "" && old.Pins.AgentConfig == pins.AgentConfig:
		e.ConfigCopy = old.ConfigCopy
	default:
		w.noteOutside(setup)
	}
}

func (w *writer) noteOutside(setup record.Setup) {
	w.note("the agent config %s is outside the repository and may hold secrets, so the suite has only its hash; for other machines, "+
		"commit the settings under test in a folder of their own, and run `reprobe verify %s --agent-config repo:PATH --repin`",
		configFolders(setup), w.suite.dir)
}

func configFolders(setup record.Setup) string {
	return strings.Trim(setup.AgentConfig+", "+setup.ManagedConfig, ", ")
}

// copyConfig copies only a config that is part of the repository. Any other may hold secrets that no detector knows.
func (w *writer) copyConfig(e *Test, setup record.Setup) error {
	e.ConfigCopy = ""
	for _, folder := range []string{setup.AgentConfig, setup.ManagedConfig} {
		if folder != "" && !repofiles.Tracks(w.suite.RepoRoot(), folder) {
			w.noteOutside(setup)
			return nil
		}
	}
	tested, _, err := Inspect(setup, w.suite.RepoRoot())
	if err != nil || tested.Pins.AgentConfig != e.Pins.AgentConfig {
		w.note("the agent config %s is no longer as it was tested, so the suite has no copy of it; "+
			"pass --agent-config to verify, and --repin to adopt that", configFolders(setup))
		return nil
	}
	if tested.Config.OwnFolder { // a copy would make them the user's
		w.note("%s reads the settings of your checkout, which the suite does not hold", e.Name)
		return nil
	}
	files := []configFile{}
	for _, f := range tested.Config.Copy() {
		files = append(files, configFile{f.Path, f.Mode, f.Data})
	}
	data, err := json.MarshalIndent(files, "", "  ")
	if err != nil {
		return err
	}
	e.ConfigCopy = fmt.Sprintf("%s/agent-config-%.12s.json", dataDir, digest(data))
	w.files[e.ConfigCopy] = append(data, '\n')
	return nil
}

// Inspect resolves an agent without its secrets, and also returns their names.
func Inspect(setup record.Setup, repoRoot string) (tested *agent.Agent, secrets []string, err error) {
	tested, err = agent.Resolve(setup, agent.Host{RepoRoot: repoRoot, Getenv: func(name string) string {
		if strings.HasPrefix(name, "REPROBE_") {
			return ""
		}
		secrets = append(secrets, name)
		return "unused"
	}})
	return tested, secrets, err
}

func isManifest(agent string) bool { return strings.ContainsAny(agent, "/.") }

// pathsOf lists the fields of a setup that name a file on the host.
func pathsOf(setup *record.Setup) []*string {
	var paths []*string
	if isManifest(setup.Agent) {
		paths = append(paths, &setup.Agent)
	}
	for _, folder := range []*string{&setup.AgentConfig, &setup.ManagedConfig} {
		if *folder != "" && !strings.HasPrefix(*folder, repofiles.Prefix) {
			paths = append(paths, folder)
		}
	}
	return paths
}

// portable makes a path relative to the suite, if the two share a repository.
func (w *writer) portable(path string) string {
	root, noRoot := repofiles.Root(w.suite.dir)
	dir, noDir := repofiles.RealPath(w.suite.dir)
	parent, noParent := repofiles.RealPath(filepath.Dir(path))
	if errors.Join(noRoot, noDir, noParent) != nil {
		return path
	}
	target := filepath.Join(parent, filepath.Base(path))
	inRepo, outside := filepath.Rel(root, target)
	relative, err := filepath.Rel(dir, target)
	if outside != nil || err != nil || !filepath.IsLocal(inRepo) {
		return path
	}
	if filepath.IsLocal(relative) {
		relative = "./" + relative
	}
	return filepath.ToSlash(relative)
}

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
