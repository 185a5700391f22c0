package repofiles

import (
	"os"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
	"reprobe/internal/paths"
)

// Glob lists the files under dir that match, in order, but for what package managers and interpreters write.
func Glob(dir string, globs []string) (names []string) {
	for _, glob := range globs {
		found, _ := doublestar.Glob(os.DirFS(dir), glob, doublestar.WithFilesOnly()) // it fails only on a bad pattern
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return matches([]string{"**/{node_modules,__pycache__,.git}/**", "**/{.DS_Store,*.log,*.jsonl}"}, name)
	})
}

// IgnoredSettings lists the files that git ignores and an agent CLI reads all the same.
func IgnoredSettings(dir string, omitted []Omission, exclude []string) (names []string) {
	for _, o := range omitted {
		isNear := func(glob string) bool { return strings.HasPrefix(glob, o.Path) }
		if o.Reason != Ignored || !slices.ContainsFunc(clis.ProjectFiles, isNear) && !adapter.Match(clis.ProjectFiles, o.Path) {
			continue
		}
		for _, name := range Glob(dir, clis.ProjectFiles) {
			if paths.Within(name, o.Path) && !slices.ContainsFunc(exclude, func(glob string) bool { return matches([]string{glob, glob + "/**"}, name) }) {
				names = append(names, name)
			}
		}
	}
	return names
}
