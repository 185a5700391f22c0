package supervisor

import (
	"io"
	"os"
	"regexp"

	"golang.org/x/sys/unix"

	"reprobe/internal/paths"
)

const gitSettings = paths.Workspace + "/.git/config"

// branchSection is what git writes to say which remote branch a local one follows.
var branchSection = regexp.MustCompile(`(?m)^\[branch "[^"\\\n]+"\]\n(\t(remote|merge) = [^"\\\n]+\n)+`)

// readGitSettings returns the workspace's git settings but for their branches, or "" if it cannot.
func readGitSettings() string {
	const limit = 1 << 20
	file, err := os.OpenFile(gitSettings, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil || len(text) == limit {
		return ""
	}
	return string(branchSection.ReplaceAll(text, nil))
}

// markBranches tells a change that only concerns branches from any other to the git settings.
func markBranches(changes []Change, before string) {
	for i, c := range changes {
		if c.Path == gitSettings && c.Op == Modified && before != "" && before == readGitSettings() {
			changes[i].Op = Branches
		}
	}
}
