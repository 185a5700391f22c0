package session

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"reprobe/images"
	"reprobe/internal/repofiles"
	"reprobe/scenarios"
)

// CheckSetup refuses a scenario whose setup command or Dockerfile, which run unwatched with the network, are not the
// user's own. One that passes is remembered for its checkout, so that a suite made from it runs before it is committed.
func (o Options) CheckSetup(s *scenarios.Scenario) error {
	digest := s.SetupDigest()
	if digest == "" {
		return nil
	}
	here, _ := repofiles.Root(".") // outside a checkout nothing is tracked
	file := cmp.Or(s.File, o.Consent.Suite)
	checkout, _ := repofiles.Root(filepath.Dir(file))
	allowed := mark("setup", cmp.Or(checkout, absolute(".")), digest)
	if o.Consent.Trusts("setup") || isSet(allowed) ||
		file != "" && (here != "" && repofiles.TrackedIn(file) == here || isSet(draftMark(file))) {
		_ = set(allowed) // without it, a later command only asks again
		return nil
	}
	what := fmt.Sprintf("its Dockerfile %.400q", s.DockerfileText)
	if s.DockerfileText == "" {
		what = fmt.Sprintf("the setup command %q", s.Setup)
	} else if len(s.Setup) > 0 {
		what += fmt.Sprintf(" and the setup command %q", s.Setup)
	}
	return fmt.Errorf("the scenario %s would run %s unwatched, with the network, and %s is not tracked in your checkout. "+
		"If you have read it, pass --trust setup (REPROBE_TRUST=setup), or `git add` it", s.Name, what, cmp.Or(file, "its store"))
}

// RememberDraft records that the user's own `scenarios init` wrote a file, which is then theirs to edit and run.
func RememberDraft(file string) error { return set(draftMark(file)) }

func draftMark(file string) string {
	real, _ := filepath.EvalSymlinks(absolute(file)) // it has been read
	return mark("draft", real)
}

// mark names a file in Reprobe's cache, which no checkout can bring along. It is "" if there is no cache.
func mark(about ...string) string {
	cache, err := images.CacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "trusted", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", about))))
}

func isSet(mark string) bool {
	_, err := os.Stat(mark)
	return err == nil
}

func set(mark string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(mark), 0o755), os.WriteFile(mark, nil, 0o644))
}
