package agent

import (
	"slices"

	"reprobe/internal/guest/supervisor"
	"reprobe/internal/secrets"
)

// ConfigFiles returns what enters a trial from the agent config, with paths relative to its folder.
// A folder made of them gives the same pin.
func (a *Agent) ConfigFiles() []supervisor.File {
	files := slices.Clone(a.config.files)
	for i := range files {
		files[i].Path = a.config.names[files[i].Path]
	}
	if len(a.config.gaps) > 0 {
		files = append(files, supervisor.File{Path: GapsFile, Mode: 0o644, Data: []byte(compactJSON(a.config.gaps) + "\n")})
	}
	return files
}

// Redact replaces the secrets in a text from the user's settings, so that it can be shown.
func Redact(text string) string { return secrets.Redact(text) }
