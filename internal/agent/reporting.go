package agent

// ReportsUsage means that the agent's output format can say what a trial used.
func (a *Agent) ReportsUsage() bool {
	return a.adapter.Output != "" && a.adapter.Output != outputText
}

// ReportsCost means that the format can give that in dollars too.
func (a *Agent) ReportsCost() bool {
	return a.adapter.Output == claudeName || a.adapter.Output == outputReprobe
}

// HasModelAlias means that the model's name is one that the CLI itself resolves to a model.
func (a *Agent) HasModelAlias() bool {
	switch a.Pins.Model {
	case "default", "best", "fable", "opus", "opus[1m]", "opusplan", "sonnet", "sonnet[1m]", "haiku":
		return a.CLI == claudeName
	case "auto", "pro", "flash", "flash-lite":
		return a.CLI == geminiName
	}
	return false
}

// HasFullTranscript means that the agent's output is known to list every tool call.
func (a *Agent) HasFullTranscript() bool {
	return a.ReportsUsage() && a.adapter.Output != outputReprobe
}
