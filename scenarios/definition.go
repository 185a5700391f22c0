package scenarios

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"reprobe/internal/repofiles"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

// Definition is the file in a checkout from which the scenario of a "repo:" fixture was loaded. A bundle
// remembers it, since the checkout is read afresh, and its scenario may have changed with it.
type Definition struct {
	Path   string `json:"path"`   // from the root of the checkout
	Digest string `json:"digest"` // of what the file meant
}

// readDefinition returns what a scenario's file says, without its fixture.
func readDefinition(file string) (s Scenario, digest string, err error) {
	data, err := yamlfile.ReadAtMost(file, maxFileBytes)
	if err == nil {
		err = yamlfile.Decode(file, data, &s)
	}
	s.Description, s.Incident, s.Example = "", "", nil // no trial of a test depends on these
	return s, fmt.Sprintf("%.12x", sha256.Sum256([]byte(compact.JSON(s)))), err
}

func definitionAt(file string) *Definition {
	root, noRoot := repofiles.Root(filepath.Dir(file))
	real, unreal := repofiles.Within(filepath.Dir(file), filepath.Base(file))
	name, outside := filepath.Rel(root, real)
	_, digest, unread := readDefinition(file)
	if cmp.Or(noRoot, unreal, outside, unread) != nil {
		return nil
	}
	return &Definition{filepath.ToSlash(name), digest}
}

// today returns the file in a checkout, if it is there and no longer means the same, and what it now excludes.
func (d *Definition) today(root string) (changed string, exclude []string) {
	if d == nil || root == "" {
		return "", nil
	}
	file, err := repofiles.Within(root, d.Path)
	if err != nil {
		return "", nil
	}
	s, digest, err := readDefinition(file)
	if digest == d.Digest || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return file, s.Exclude
}

// ChangedSince returns the file of a bundle's scenario, if that has changed in the checkout at root.
func ChangedSince(bundle []byte, root string) string {
	s, err := readBundle(bundle)
	if err != nil { // Unbundle says why
		return ""
	}
	file, _ := s.Definition.today(root)
	return file
}
