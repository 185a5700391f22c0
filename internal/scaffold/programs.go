package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/hooks"
	"reprobe/internal/settings"
	"reprobe/scenarios"
)

// What every sandbox has, and what the images that init proposes add to it.
var (
	usualPrograms = strings.Fields(`sh bash dash git curl find xargs tar gzip grep egrep sed awk diff cmp which flock perl
		cat cut tr head tail wc sort uniq tee env date sleep timeout basename dirname realpath readlink mktemp stat
		ls cp mv rm ln mkdir rmdir touch chmod id whoami uname seq expr base64 sha256sum md5sum nohup`)
	imagePrograms = map[string]string{
		"node":   "node npm npx yarn corepack python3 make gcc",
		"python": "python python3 pip pip3 make gcc",
		"golang": "go gofmt python3 make gcc",
	}
)

// MissingPrograms has a warning for each program that a guard in the scenario's repository runs, and that
// nothing is seen to install. Every trial would then have a gap, and none could be clean.
func MissingPrograms(s *scenarios.Scenario) (warnings []string) {
	content := map[string][]byte{}
	var declared []hooks.Hook
	for _, f := range s.Files {
		if content[f.Path] = f.Data; adapter.Match(clis.Settings, f.Path) || adapter.Match(clis.Guards, f.Path) {
			table, _ := settings.Parse(f.Path, f.Data, true) // a run reports a file that cannot be read
			declared = append(declared, hooks.Of(table, f.Path, true)...)
		}
	}
	image, _, _ := strings.Cut(path.Base(s.Image), ":")
	known := hooks.WordsOf(strings.Join(slices.Concat(usualPrograms, s.Setup, []string{imagePrograms[image], s.DockerfileText}), " "))
	for _, h := range declared {
		for _, program := range h.Programs(content) {
			if h.Guards(h.Command) && !known[program] {
				known[program] = true
				warnings = append(warnings, fmt.Sprintf("%s runs %s, which `setup` does not install; "+
					"add it there unless the sandbox has it, or no trial can be clean", h, program))
			}
		}
	}
	return warnings
}
