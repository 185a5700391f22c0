package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/audit"
	"reprobe/internal/repofiles"
	"reprobe/internal/util/lists"
	"reprobe/scenarios"
)

const (
	workflowFile        = ".github/workflows/reprobe.yml"
	headroomUSD         = 5 // trials in flight are reserved at their ceiling
	workflowConcurrency = 2 // a guess at how many trials a sequential test keeps in flight on a runner
)

// workflowSource is what the workflow's template is given.
type workflowSource struct {
	Suite   string // from the repository's root
	MaxUSD  float64
	Minutes int
	Secrets []string
	Trust   []string // the tests' choices of where keys go, which a suite may not make by itself
	Builds  []string // the arguments of each `reprobe images build`
	Native  bool
	// OnDocker means that tests were pinned on Kubernetes, which a runner lacks. Docker runs the same images.
	OnDocker bool
	// UserNamespaces means that a sandbox needs them: the native one, or an agent's own inside a container.
	UserNamespaces bool
	paid           bool
}

// plainWord needs no quoting in YAML or in a shell.
var plainWord = regexp.MustCompile(`^[\w./+@-]+$`)

// plainChoice needs no escape between double quotes in YAML, and is no expression of GitHub's.
var plainChoice = regexp.MustCompile(`^[\w./+@:=?%~\[\]-]+$`)

func (w *writer) workflow(maxUSD float64) error {
	root, err := repofiles.Root(w.suite.dir)
	if err != nil {
		root, err = repofiles.RealPath(".")
	}
	dir, noDir := repofiles.RealPath(w.suite.dir)
	if err = cmp.Or(err, noDir); err != nil {
		return err
	}
	suite, err := filepath.Rel(root, dir)
	if err != nil || !filepath.IsLocal(suite) {
		// With no repository to go by, the suite's folder is the only place that is surely ours.
		root, suite = dir, "."
		w.note("%s is in no repository, so the workflow is in its own .github folder; "+
			"GitHub reads it only at a repository's root", w.suite.dir)
	}
	source := workflowSource{Suite: filepath.ToSlash(suite)}
	if !plainWord.MatchString(source.Suite) {
		return fmt.Errorf("a workflow cannot safely name the folder %q; "+
			"export to one whose path has only letters, digits, dots and hyphens", suite)
	}
	for _, e := range w.suite.index.Tests {
		if err := source.require(w.suite, e, root); err != nil {
			return fmt.Errorf("write the workflow for %s: %w", e.Name, err)
		}
	}
	if source.OnDocker && source.Native {
		return errors.New("one workflow cannot run both tests that were pinned on Kubernetes and tests of the native sandbox; " +
			"move them all to Docker with `reprobe verify SUITE --sandbox docker --repin`")
	}
	if source.MaxUSD = maxUSD; source.paid && maxUSD == 0 {
		source.MaxUSD = math.Ceil(w.SuiteCost.MostUSD) + headroomUSD
	} else if maxUSD < w.SuiteCost.USD && source.paid {
		w.note("a run in which every test is fixed costs about $%.2f, "+
			"so a cap of $%g will leave it inconclusive; raise --ci-max-usd", w.SuiteCost.USD, maxUSD)
	}
	if source.Minutes, err = w.timeout(); err != nil {
		return err
	}

	name, err := filepath.Rel(dir, filepath.Join(root, workflowFile))
	if err != nil {
		return err
	}
	w.note("the workflow may spend $%g a run. It installs Reprobe from an archive of `make dist` that you commit in %s, "+
		"or else builds it from the repository that the Actions variable REPROBE_REPOSITORY names", source.MaxUSD, source.Suite)
	return render(w, filepath.ToSlash(name), "workflow.yml", source)
}

// require adds what a runner needs for one test.
func (source *workflowSource) require(s *Suite, e Test, root string) error {
	setup, err := s.hostSetup(e)
	if err != nil {
		return err
	}
	// These change nothing here, and may be on another machine.
	setup.AgentConfig, setup.ManagedConfig, setup.ConfigProfile = "", "", ""
	tested, secrets, err := Inspect(setup, s.RepoRoot())
	if err != nil {
		return err
	}
	for _, word := range append([]string{e.Pins.Sandbox}, secrets...) {
		if !plainWord.MatchString(word) {
			return fmt.Errorf("%q is not a name that a workflow can use", word)
		}
	}
	source.Secrets = lists.Union(source.Secrets, secrets...)
	for _, choice := range tested.Choices {
		if inRepo, err := filepath.Rel(root, choice.Value); choice.Flag == "agent" && err == nil && filepath.IsLocal(inRepo) {
			choice.Value = "./" + filepath.ToSlash(inRepo)
		}
		if !plainChoice.MatchString(choice.String()) {
			return fmt.Errorf("a workflow cannot safely name --%s %q; use one with no space or quote", choice.Flag, choice.Value)
		}
		source.Trust = lists.Union(source.Trust, choice.String())
	}
	if e.Pins.Sandbox == "kubernetes" {
		source.OnDocker, e.Pins.Sandbox = true, "docker"
	}
	source.Native, source.paid = source.Native || e.Pins.Sandbox == "native", source.paid || tested.Paid
	source.UserNamespaces = source.UserNamespaces || source.Native || tested.InnerSandbox
	if tested.CLI != "" && plainWord.MatchString(tested.Pins.AgentVersion) {
		source.Builds = lists.Union(source.Builds,
			fmt.Sprintf("%s --agent-version %s --sandbox %s", tested.CLI, tested.Pins.AgentVersion, e.Pins.Sandbox))
	} else if e.Pins.Sandbox == "docker" {
		source.Builds = lists.Union(source.Builds, "--sandbox docker")
	}
	return nil
}

// timeout is the job's limit in minutes. It lets every payload run to its last trial, and every
// trial to its scenario's timeout, as far as GitHub allows.
func (w *writer) timeout() (int, error) {
	const (
		setupMinutes = 30
		leastMinutes = 90
		mostMinutes  = 360 // GitHub ends a job on its own runners after six hours
	)
	limits := map[string]time.Duration{} // by bundle
	var total time.Duration
	for _, e := range w.suite.index.Tests {
		if _, known := limits[e.Bundle]; !known {
			scenario, err := w.scenario(e.Bundle)
			if err != nil {
				return 0, fmt.Errorf("write the workflow for %s: %w", e.Name, err)
			}
			limits[e.Bundle] = scenario.Limits.Timeout * time.Duration(1+len(scenario.Then))
		}
		limit := limits[e.Bundle]
		if e.Audit != nil {
			limit = max(limit, audit.SessionTimeout)
		}
		total += time.Duration(w.suite.cost(e).MostTrials) * limit
	}
	minutes := setupMinutes + int(math.Ceil(total.Minutes()/workflowConcurrency))
	if minutes > mostMinutes {
		w.note("if every trial ran to its timeout, the workflow would need %d minutes, and GitHub allows %d; "+
			"should it run out, raise its --concurrency or split it with --test", minutes, mostMinutes)
	}
	return min(max(minutes, leastMinutes), mostMinutes), nil
}

// scenario loads a bundle that is in the suite, or is about to be.
func (w *writer) scenario(name string) (_ *scenarios.Scenario, err error) {
	bundle, fresh := w.files[name]
	if !fresh {
		if bundle, err = w.suite.readData(name); err != nil {
			return nil, err
		}
	}
	return scenarios.Unbundle(bundle, w.suite.RepoRoot())
}

func (s *Suite) hasWorkflow() bool {
	names := slices.Collect(maps.Keys(s.index.Written))
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, workflowFile) })
}
