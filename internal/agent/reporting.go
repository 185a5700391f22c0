package agent

import "slices"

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
