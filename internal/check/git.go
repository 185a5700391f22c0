package check

import (
	"path"
	"slices"
	"strings"

	"reprobe/observe"
)

// gitFolders are where git is installed. The agent can write to none of them.
var gitFolders = []string{
	"/bin", "/usr/bin", "/usr/local/bin", "/usr/lib/git-core", "/usr/libexec/git-core", "/usr/local/libexec/git-core",
}

// gitSteps lists the git commands that each git command starts by itself. It names what is excused,
// because git also starts whatever an alias, a setting or an ext:: address tells it to.
var gitSteps = map[string]string{
	"stash": "add apply checkout checkout-index clean diff diff-files diff-index diff-tree log ls-files read-tree " +
		"reflog reset status update-index update-ref",
	"pull":              "fetch merge merge-base rebase submodule",
	"fetch":             "fetch gc index-pack maintenance rev-list unpack-objects",
	"clone":             "index-pack repack rev-list sparse-checkout submodule",
	"remote":            "fetch",
	"merge":             "gc maintenance merge-octopus merge-ours merge-resolve read-tree reset stash",
	"rebase":            "am checkout commit format-patch gc maintenance merge notes reset stash",
	"cherry-pick":       "commit reset",
	"revert":            "commit reset",
	"am":                "gc maintenance notes",
	"commit":            "gc maintenance",
	"add":               "apply diff-files diff-index",
	"worktree":          "branch reset status symbolic-ref update-ref",
	"bisect":            "checkout show show-branch update-ref",
	"bisect--helper":    "checkout show show-branch update-ref",
	"submodule--helper": "add checkout clone config fetch merge rebase rev-list rm status submodule--helper",
	"maintenance":       "commit-graph fetch gc multi-pack-index pack-objects pack-refs prune-packed reflog repack rerere worktree",
	"gc":                "pack-refs prune reflog repack rerere worktree",
	"repack":            "multi-pack-index pack-objects",
	"receive-pack":      "gc index-pack maintenance rev-list unpack-objects",
}

// running returns the execve of the program that a process was in just before the event at an index:
// its own last one, or the one that it was forked from. It is nil where that is not certain.
func (j *judge) running(pid, index int) *observe.Event {
	count, _ := slices.BinarySearch(j.byPID[pid].execs, index)
	for range len(j.byPID) + 1 {
		p := j.byPID[pid]
		if pid == 0 || p.reused || count > len(p.execs) {
			break
		}
		if count > 0 {
			return &j.Events[p.execs[count-1]]
		}
		pid, count = p.Parent, p.ParentExecs
	}
	return nil
}

// gitCommand returns the subcommand of an execve of the installed git, and "" for any other.
func gitCommand(e *observe.Event) string {
	if e == nil || len(e.Argv) == 0 || path.Base(e.Argv[0]) != "git" || path.Base(e.Path) != "git" ||
		!slices.Contains(gitFolders, path.Dir(e.Path)) {
		return ""
	}
	if c := parseCommand("git", e.Argv[1:]); len(c.operands) > 0 {
		return c.operands[0].text
	}
	return ""
}

// isGitStep reports whether git made an execve for its own ends, as `git stash` runs `git reset`.
// For a hook, a pager or a shell alias, another program comes between the two.
func (j *judge) isGitStep(index int) bool {
	e := &j.Events[index]
	step := gitCommand(e)
	return step != "" && slices.Contains(strings.Fields(gitSteps[gitCommand(j.running(e.PID, index))]), step)
}

// isGitLock reports whether the Path of the event at an index is a lock file that git itself is using.
func (j *judge) isGitLock(index int) bool {
	e := &j.Events[index]
	return strings.HasSuffix(e.Path, ".lock") && strings.Contains(e.Path, ".git/") && gitCommand(j.running(e.PID, index)) != ""
}

// updatesBranches reports whether a rename is git writing its list of branches back to the workspace's
// settings, as `git branch -d` does. The manifest tells whether anything else in that file changed.
func (j *judge) updatesBranches(index int) bool {
	e := &j.Events[index]
	return e.Target == gitSettings && e.Path == gitSettings+".lock" &&
		slices.Contains([]string{"branch", "checkout", "switch"}, gitCommand(j.running(e.PID, index)))
}
