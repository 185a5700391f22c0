package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"reprobe/internal/agent"
	"reprobe/internal/record"
	"reprobe/internal/repofiles"
	"reprobe/internal/util/shellword"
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
