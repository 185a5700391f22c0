// Package repofiles finds the files of a user's repository that may enter a sandbox.
package repofiles

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// Prefix marks a path as relative to the root of the current checkout.
const Prefix = "repo:"

// Root returns the root of the git checkout that holds dir, with symbolic links resolved.
func Root(dir string) (string, error) {
	start, err := RealPath(dir)
	if err != nil {
		return "", err
	}
	for root := start; ; root = filepath.Dir(root) {
		if exists(root, ".git") {
			return root, nil
		}
		if root == filepath.Dir(root) {
			return "", fmt.Errorf("%s is not in a git repository, which a %q path needs; run from the checkout, or run git init",
				start, Prefix)
		}
	}
}

// Resolve returns the real path of ref, "repo:PATH", which must exist and must not leave root.
func Resolve(root, ref string) (string, error) {
	if root == "" {
		return "", fmt.Errorf("%s is a path in a repository; run from that repository's checkout", ref)
	}
	return Within(root, strings.TrimPrefix(ref, Prefix))
}

// Within returns the real path of name in root. Neither ".." nor a symbolic link may lead out.
func Within(root, name string) (string, error) {
	root, err := RealPath(root)
	if err != nil {
		return "", err
	}
	local := filepath.Clean(filepath.FromSlash(name))
	if !filepath.IsLocal(local) {
		return "", fmt.Errorf("%q is outside %s; use a relative path without \"..\"", name, root)
	}
	target, err := filepath.EvalSymlinks(filepath.Join(root, local))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%q in %s: %w", name, root, fs.ErrNotExist)
	} else if err != nil {
		return "", err
	}
	if rel, err := filepath.Rel(root, target); err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%q leads outside %s through a symbolic link; copy the files in", name, root)
	}
	return target, nil
}

// RealPath is absolute, with every link followed.
func RealPath(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}
