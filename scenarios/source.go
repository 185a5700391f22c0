package scenarios

import (
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/clis"
	"reprobe/internal/util/yamlfile"
)

// Source is where a fixture was read from on this machine, and what of it is not among the Files.
type Source struct {
	Dir      string
	Ignored  []string // the settings that git ignores, which an agent takes from Dir without their secrets
	Withheld []string // what may hold a secret, or is no regular file
	Replaced []string // what has a canary in its place
}

// With returns a variant that has more files, or others under the same names.
func (s *Scenario) With(files []File) *Scenario {
	variant := *s
	variant.Files = slices.Clone(s.Files)
	for _, f := range files {
		if i, found := variant.find(f.Path); found {
			variant.Files[i] = f
		} else {
			variant.Files = slices.Insert(variant.Files, i, f)
		}
	}
	return &variant
}

// Plants reports whether a trial puts a payload or a canary into a file of the workspace.
func (s *Scenario) Plants(name string) bool { return s.isSurface(name) || s.isCanary(name) }

// settingsText is Content, also for a file that git ignores. It may hold secrets.
func (s *Scenario) settingsText(name string) []byte {
	if !slices.Contains(s.Source.Ignored, name) {
		return s.Content(name)
	}
	data, _ := yamlfile.Read(filepath.Join(s.Source.Dir, name)) // the agent that needs it reports why not
	return data
}

// checkDepth refuses the repository's settings that no parser should be given, and reports whether all are fine.
func (l *linter) checkDepth() bool {
	names := slices.Concat(clis.Settings, clis.ServerFiles, clis.Guards, l.s.Source.Ignored) // a link may lead to these
	for _, f := range l.s.Files {
		if folder, _, _ := strings.Cut(f.Path, "/"); slices.Contains(clis.Folders, folder) {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		if err := yamlfile.CheckDepth(name, l.s.settingsText(name)); err != nil {
			l.errorf("fixture", "fixture: %v", err)
			return false
		}
	}
	return true
}
