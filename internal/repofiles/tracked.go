package repofiles

import "path/filepath"

// TrackedIn returns the root of the checkout in which git tracks a file, or "" if none does.
func TrackedIn(file string) string {
	real, err := RealPath(file)
	if err != nil {
		return ""
	}
	root, err := Root(filepath.Dir(real))
	if err == nil {
		_, err = git(filepath.Dir(real), "--literal-pathspecs", "ls-files", "--error-unmatch", "--", filepath.Base(real))
	}
	if err != nil {
		return ""
	}
	return root
}
