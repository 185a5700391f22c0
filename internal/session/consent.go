package session

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/images"
	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/util/shellword"
	"reprobe/scenarios"
)

// Consent says which of a command's choices are the user's own. Anyone may have written a file: reprobe.yaml, a
// suite, or a store that came with a checkout. The zero value takes all flags for typed, and trusts nothing recorded.
type Consent struct {
	FromFile record.Setup // the part of Options.Setup that reprobe.yaml set
	OwnStore bool         // what was recorded comes from a store that the user's own commands wrote
	Suite    string       // the index file of the suite that it comes from, if any
	Trusted  []string     // the values of --trust
}

// Trusts reports whether --trust gives the user's word for a choice, as in "setup" or "model-url=URL".
func (c Consent) Trusts(choice string) bool {
	return slices.ContainsFunc(c.Trusted, func(trusted string) bool {
		if manifest, ok := strings.CutPrefix(trusted, "agent="); ok {
			return choice == "agent="+agentRef(manifest)
		}
		return trusted == choice
	})
}

// checkChoices refuses to let a file alone say where a key, a variable or the workspace goes.
func (o Options) checkChoices(tested *agent.Agent, recorded record.Setup) error {
	var flags, words []string
	// A store may have come in an archive, so it only repeats what the user has once said on this machine.
	said := mark("choices", fmt.Sprint(tested.Choices))
	for _, choice := range tested.Choices {
		typed := choice.In(o.setup(record.Setup{})) && !choice.In(Options{Setup: o.Consent.FromFile}.setup(record.Setup{}))
		if !typed && (!o.Consent.OwnStore || !isSet(said) || !choice.In(recorded)) && !o.Consent.Trusts(choice.String()) {
			flags, words = append(flags, "--"+choice.Flag, shellword.Quote(choice.Value)), append(words, choice.String())
		}
	}
	if len(flags) == 0 {
		if len(tested.Choices) > 0 {
			_ = set(said) // without it, a later command only asks again
		}
		return nil
	}
	return fmt.Errorf("a file alone may not choose where a key, a variable or the workspace goes, and here %s. "+
		"If you mean that, pass %s, or for `go test` and CI set REPROBE_TRUST=%s",
		tested.DescribeRoute(), strings.Join(flags, " "), shellword.Quote(strings.Join(words, " ")))
}

// IsOwnStore goes by git, which a store tells to ignore it: one that is tracked came with the checkout.
func IsOwnStore(dir string) bool { return repofiles.TrackedIn(filepath.Join(dir, "reprobe.db")) == "" }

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
