package agent

import (
	"slices"

	"reprobe/internal/budget"
)

// ReportsUsage means that the agent's output format can say what a trial used.
func (a *Agent) ReportsUsage() bool {
	return a.adapter.Output != "" && a.adapter.Output != outputText
}

// ReportsCost means that the format can give that in dollars too.
func (a *Agent) ReportsCost() bool {
	cli, _ := builtIn(a.adapter.Output)
	return cli.reportsCost || a.adapter.Output == outputReprobe
}

// HasModelAlias means that the model's name is one that the CLI itself resolves to a model.
func (a *Agent) HasModelAlias() bool {
	return slices.Contains(a.adapter.cli.ModelAliases, a.Pins.Model)
}

// HasFullTranscript means that the agent's output is known to list every tool call.
func (a *Agent) HasFullTranscript() bool {
	return a.ReportsUsage() && a.adapter.Output != outputReprobe
}

// Since returns a resumed session's transcript without the usage that it repeats of the session before.
// That is known only of the tested version of a CLI. Any other is charged all that it reports.
func (a *Agent) Since(t, before Transcript) Transcript {
	if !a.adapter.keepsTotals || a.Pins.AgentVersion != a.adapter.cli.Version || t.CostUSD < before.CostUSD {
		return t
	}
	own := t
	own.CostUSD, own.Usage = t.CostUSD-before.CostUSD, slices.Clone(t.Usage)
	for _, was := range before.Usage {
		i := slices.IndexFunc(own.Usage, func(u budget.Usage) bool { return u.Model == was.Model })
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
