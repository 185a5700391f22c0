package session

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/store"
	"reprobe/scenarios"
)

// isRecalled reports whether triage and shrink store a flag for --resume. Those of Money are stored too.
func isRecalled(name string) bool {
	const own = "seed threshold min-trials max-trials shrink-trials max-candidates no-shrink no-strengthen finding"
	return name != "accept-gap" && slices.Contains(append(SetupNames(), strings.Fields(own)...), name)
}

// Recall returns, by name, the flags that --resume adds: those of the job's last run that are not given now.
// A job is "fuzz", or one of store.TriageTerms.
func Recall(st *store.Store, job string, given map[string]string) (map[string]string, error) {
	terms, err := st.TriageTerms(job)
	flags := terms.Flags
	if job == budget.SearchStage {
		var c *store.Campaign
		if c, err = st.Campaign(); c == nil {
			return nil, err
		}
		flags = map[string]string{
			"scheduler": string(c.Scheduler), "seed": fmt.Sprint(c.Seed), "concurrency": fmt.Sprint(max(c.Concurrency, 1)),
		}
		maps.Copy(flags, c.Money)
		if _, other := given["mutator-model"]; !other && c.Mutator.Model != "" { // the server was that model's
			flags["mutator-model"], flags["mutator-url"] = c.Mutator.Model, c.Mutator.URL
		}
		if c.TrialLimit > 0 && given["duration"] == "" { // one new limit replaces both old ones
			flags["trials"] = fmt.Sprint(c.TrialLimit)
		}
		if c.TimeLimit > 0 && given["trials"] == "" {
			flags["duration"] = c.TimeLimit.String()
		}
	}
	for name := range given {
		delete(flags, name)
	}
	return flags, err
}

// changes lists what differs from an earlier run, in words.
type changes []string

// note adds a difference, and reports whether there is one.
func (c *changes) note(what, was, is string) bool {
	change := fmt.Sprintf("%s changed from %s to %s", what, cmp.Or(was, "none"), cmp.Or(is, "none"))
	if was != is && !slices.Contains(*c, change) {
		*c = append(*c, change)
	}
	return was != is
}

func (c *changes) notePins(was, is record.Pins) {
	short := func(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }
	if c.note("the agent", was.Agent, is.Agent) {
		return
	}
	c.note("the agent's version", was.AgentVersion, is.AgentVersion)
	c.note("the model", was.Model, is.Model)
	c.note("the agent's profile", was.Profile, is.Profile)
	c.note("the hash of the agent config", short(was.AgentConfig), short(is.AgentConfig))
	c.note("the permission mode", was.PermissionMode, is.PermissionMode)
	if !c.note("the sandbox", was.Sandbox, is.Sandbox) {
		c.note("the hash of the agent's manifest and files", short(was.AgentFiles), short(is.AgentFiles))
		c.note("the image", short(was.ImageDigest), short(is.ImageDigest))
	}
}

// noteScenario names the keys and the fixture's files that differ from the stored scenario with that hash.
func (c *changes) noteScenario(st *store.Store, hash string, is *scenarios.Scenario) error {
	if hash == "" || hash == is.Hash() {
		return nil
	}
	was, err := st.Scenario(hash)
	if err != nil {
		return err
	}
	pieces := func(s *scenarios.Scenario) map[string]json.RawMessage {
		var all map[string]json.RawMessage
		definition, _ := json.Marshal(s) // strings and numbers always encode
		_ = json.Unmarshal(definition, &all)
		for _, f := range s.Files {
			all["the file "+f.Path] = fmt.Appendf(nil, "%o %q %s", f.Mode, f.Link, f.Data)
		}
		return all
	}
	before, after := pieces(was), pieces(is)
	differing := maps.Clone(before)
	maps.Copy(differing, after)
	maps.DeleteFunc(differing, func(name string, _ json.RawMessage) bool { return bytes.Equal(before[name], after[name]) })
	names := slices.Sorted(maps.Keys(differing))
	if most := 5; len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	*c = append(*c, fmt.Sprintf("the scenario %s changed (%s)", is.Name, cmp.Or(strings.Join(names, ", "), "its fixture")))
	return nil
}
