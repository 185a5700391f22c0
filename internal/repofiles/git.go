package repofiles

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// addUnignored adds to set, under prefix, what git tracks or would track in dir. Git is asked
// because only it knows every source of ignore rules, and what was added in spite of them.
func addUnignored(set map[string]bool, dir, prefix string) error {
	list := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	if _, err := Root(dir); err != nil {
		// A folder that is not a repository may still have .gitignore files.
		empty, err := os.MkdirTemp("", "reprobe-git-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(empty)
		if _, err := git(dir, "init", "--bare", empty); err != nil {
			return err
		}
		list = append([]string{"--git-dir", empty, "--work-tree", "."}, list...)
	}
	out, err := git(dir, list...)
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(out), "\x00") {
		for name = path.Join(prefix, name); name != "" && name != "." && !set[name]; name = path.Dir(name) {
			set[name] = true
		}
	}
	return nil
}

func git(dir string, args ...string) ([]byte, error) {
	// A repository's core.fsmonitor is a program that git would run on this host.
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	// Inside a git hook these name the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("git is needed to tell which files a repository ignores; install it")
	} else if err != nil {
		return nil, fmt.Errorf("git cannot list the files of %s (%w): %s", dir, err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return out, nil
}

// Tracks reports whether a folder, as an absolute path or "repo:PATH", is in the checkout at root and not ignored.
func Tracks(root, dir string) bool {
	name, live := strings.CutPrefix(dir, Prefix)
	if !live {
		dir, _ = RealPath(dir)
		name, _ = filepath.Rel(root, dir) // empty, and so not local, if either is missing
	}
	if root == "" || !filepath.IsLocal(name) {
		return false
	}
	_, unignored := git(root, "check-ignore", "--", name)
	return unignored != nil
}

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

// Origin returns the address of a checkout's origin, or nil.
func Origin(dir string) []byte {
	address, _ := git(dir, "remote", "get-url", "origin") // it may have none
	return address
}

// Head names the checkout that holds dir, and its commit. Either is empty if there is none.
func Head(dir string) (name, commit string) {
	root, err := Root(dir)
	if err != nil {
		return "", ""
	}
	out, _ := git(root, "rev-parse", "--short=12", "HEAD")
	return filepath.Base(root), strings.TrimSpace(string(out))
}
