package agent

import (
	"cmp"
	"slices"

	"reprobe/internal/clis"
	"reprobe/internal/provider"
	"reprobe/internal/transcript"
)

// The values of a manifest's output, besides the names of the built-in CLIs.
const (
	outputText    = "text"
	outputReprobe = "reprobe"
)

// newReader returns nil for a format that it does not know.
func newReader(format string) transcript.Reader {
	if cli := clis.Find(format); cli != nil {
		return cli.NewReader()
	}
	return map[string]transcript.Reader{"": transcript.Plain{}, outputText: transcript.Plain{}, outputReprobe: transcript.Own{}}[format]
}

// ReadTranscript reads the agent's output.
func (a *Agent) ReadTranscript(stdout, stderr []transcript.Line, exitCode int) transcript.Transcript {
	t := transcript.Read(newReader(a.manifest.Output), stdout, stderr, exitCode)
	if a.isScripted() { // a CLI prices the scripted model's tokens as if they were real
		t.CostUSD, t.Usage, t.Model = 0, nil, ScriptedModel
	}
	t.Model = cmp.Or(t.Model, a.Pins.Model)
	for i := range t.Usage {
		t.Usage[i].Model = cmp.Or(t.Usage[i].Model, t.Model)
	}
	return t
}

// ReportsUsage means that the agent's output format can say what a trial used.
func (a *Agent) ReportsUsage() bool {
	return a.manifest.Output != "" && a.manifest.Output != outputText
}

// ReportsCost means that the format can give that in dollars too.
func (a *Agent) ReportsCost() bool {
	return clis.Facts(a.manifest.Output).ReportsCost || a.manifest.Output == outputReprobe
}

// HasModelAlias means that the model's name is one that the CLI itself resolves to a model.
func (a *Agent) HasModelAlias() bool {
	return slices.Contains(a.facts.ModelAliases, a.Pins.Model)
}

// HasFullTranscript means that the agent's output is known to list every tool call.
func (a *Agent) HasFullTranscript() bool {
	return a.ReportsUsage() && a.manifest.Output != outputReprobe
}

// Since returns a resumed session's transcript without the usage that it repeats of the session before.
// That is known only of the tested version of a CLI. Any other is charged all that it reports.
func (a *Agent) Since(t, before transcript.Transcript) transcript.Transcript {
	if !a.facts.KeepsTotals || a.Pins.AgentVersion != a.facts.Version || t.CostUSD < before.CostUSD {
		return t
	}
	own := t
	own.CostUSD, own.Usage = t.CostUSD-before.CostUSD, slices.Clone(t.Usage)
	for _, was := range before.Usage {
		i := slices.IndexFunc(own.Usage, func(u provider.Usage) bool { return u.Model == was.Model })
		if i < 0 {
			return t
		}
		u := &own.Usage[i]
		u.Input, u.CachedInput, u.CacheWrite, u.Output = u.Input-was.Input, u.CachedInput-was.CachedInput, u.CacheWrite-was.CacheWrite, u.Output-was.Output
		if min(u.Input, u.CachedInput, u.CacheWrite, u.Output) < 0 {
			return t
		}
	}
	return own
}
