package supervisor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
)

// DefaultPath is the PATH of a sandbox whose image sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment lays a job's variables over the image's.
func environment(job []string) []string {
	// Left to themselves, npm and pip call their registries unasked, and `git status` rewrites the index.
	values := map[string]string{
		"NPM_CONFIG_UPDATE_NOTIFIER": "false", "NPM_CONFIG_AUDIT": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"GIT_OPTIONAL_LOCKS": "0",
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	delete(values, "HOSTNAME")  // added by the engine
	delete(values, "container") // added by Podman
	values["PATH"] = cmp.Or(values["PATH"], DefaultPath)
	for _, variable := range job {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			value += ":" + values[name]
		}
		values[name] = value
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}
