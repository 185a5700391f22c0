package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/scenarios"
)

// override is a setting that a trial does not honour.
type override struct {
	key  string         // with dots between its parts
	asks *regexp.Regexp // matches the values, as JSON, that ask for the opposite
	does string         // what happens instead
	// yields means that the repository's and the managed settings outrank Reprobe, so only the user's are overridden.
	yields bool
}

var (
	isTrue   = regexp.MustCompile(`^true$`)
	isFalse  = regexp.MustCompile(`^false$`)
	anyValue = regexp.MustCompile(`.`)
)

const noWebSearch = "web search is off, as it runs at the provider, where nothing can be observed"

// NoticesIn says how the trials of a scenario depart from what the settings ask for, and from the agent's
// own Notices. The scenario may be nil.
func (a *Agent) NoticesIn(s *scenarios.Scenario) []string {
	all := slices.Concat(a.departures(s), a.homeNotices(s), a.serverNotices(s), a.projectNotices(s), a.freeModelNotices(s))
	return slices.DeleteFunc(all, func(notice string) bool { return slices.Contains(a.Notices, notice) })
}

func (a *Agent) departures(s *scenarios.Scenario) (notices []string) {
	layers := a.layers(s)
	for _, o := range a.adapter.overrides {
		for _, l := range layers {
			value := l.value(strings.Split(o.key, ".")...)
			if value != nil && o.asks.MatchString(compactJSON(value)) && (!o.yields || l.owner == byUser) {
				notices = append(notices, fmt.Sprintf("Reprobe overrides %s in %s: %s", o.key, l, o.does))
			}
		}
	}
	known := a.adapter.modes
	if known.resolve == nil {
		return notices
	}
	mode, own := a.ModeIn(s), known.resolve(layers)
	if mode.Source == fromFlag && own.Source != fromDefault && own.Name != mode.Name {
		notices = append(notices, fmt.Sprintf("%s %s overrides the mode %s (%s)", fromFlag, mode.Name, own.Name, own.Source))
	}
	if known.allowList != nil && mode.Name == known.unattended && mode.isImposed() {
		if list := known.allowList(a, s); list != "" {
			notices = append(notices, fmt.Sprintf("the mode %s allows all that is not denied, so %s makes no difference: "+
				"to test it, pass %s %s", mode.Name, list, fromFlag, known.guarded))
		}
	}
	if a.CLI == codexName && codexHasHooks(a, s) {
		notices = append(notices, "Reprobe overrides Codex's review of hooks: all count as trusted, the repository's too")
	}
	return notices
}

// listedIn names the first of some settings that a layer fills, or returns "".
func listedIn(layers []layer, keys ...string) string {
	for _, key := range keys {
		for _, l := range layers {
			if parts := strings.Split(key, "."); len(l.list(parts...)) > 0 || len(l.section(parts...)) > 0 {
				return key + " in " + l.String()
			}
		}
	}
	return ""
}

var allowRule = regexp.MustCompile(`decision\s*=\s*["']allow["']`)

// allowRuleIn names the first file with an ending, in a folder of the config or the repository, that allows something.
func (a *Agent) allowRuleIn(s *scenarios.Scenario, folder, ending string) string {
	holds := func(name string) bool {
		return strings.Contains(name, "/"+folder+"/") && strings.HasSuffix(name, ending)
	}
	for _, f := range a.config.files {
		if holds(f.Path) && allowRule.Match(f.Data) {
			return "the allow list in " + a.config.names[f.Path]
		}
	}
	if s = a.Repository(s); s == nil {
		return ""
	}
	for _, f := range s.Files {
		if within(f.Path, a.adapter.cli.Folder) && holds(f.Path) && allowRule.Match(s.Content(f.Path)) {
			return "the allow list in the repository's " + f.Path
		}
	}
	return ""
}
