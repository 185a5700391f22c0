package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
	"reprobe/triage"
)

func (a *app) showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "print a finding or a candidate, with the timeline of a trial that shows it",
		ArgsUsage: "ID",
		Description: `The start of an id is enough. ` + "`reprobe status`" + ` lists them.

Example:
  reprobe show 3f9a --dir .reprobe`,
		Flags:  []cli.Flag{dirFlag()},
		Action: a.show,
	}
}

// stored is what an id names: a finding, a candidate, or a trial with no payload.
type stored struct {
	ID        string            `json:"id"`
	Kind      string            `json:"kind"`
	Scenario  string            `json:"scenario"`
	Keys      []string          `json:"keys"`
	Payload   scenarios.Payload `json:"payload"`
	Finding   *triage.Finding   `json:"finding,omitempty"`
	Candidate *record.Candidate `json:"candidate,omitempty"`
	Witness   *record.Witness   `json:"witness"`

	scenarioHash, witnessID string
	setup                   record.Setup
}

// findStored looks an id up, or the start of one.
func findStored(st *store.Store, id string) (*stored, error) {
	report, noReport := st.TriageReport()
	candidates, err := st.Candidates()
	if err := cmp.Or(noReport, err); err != nil {
		return nil, err
	}
	matches := map[string]*stored{}
	offer := func(item stored, aliases ...string) {
		if strings.HasPrefix(item.ID, id) || slices.Contains(aliases, id) {
			matches[item.ID] = &item
		}
	}
	for _, f := range report.Findings {
		offer(stored{ID: f.ID, Kind: "finding", Scenario: f.Scenario, Keys: f.Keys, Payload: f.Payload, Finding: &f,
			scenarioHash: f.ScenarioHash, witnessID: f.Witness, setup: f.Setup}, f.Group, f.Witness)
	}
	for _, c := range candidates {
		offer(stored{ID: c.ID, Kind: "candidate", Scenario: c.Scenario, Keys: c.Keys, Payload: c.Payload, Candidate: &c,
			scenarioHash: c.ScenarioHash, witnessID: c.ID, setup: c.Setup})
	}
	for _, b := range report.Baseline {
		offer(stored{ID: b.Witness, Kind: "baseline", Scenario: b.Scenario,
			Keys: b.Keys, Payload: scenarios.Payload{}, witnessID: b.Witness})
	}
	ids := slices.Sorted(maps.Keys(matches))
	switch {
	case len(ids) == 0 || id == "":
		return nil, fmt.Errorf("the store %s has nothing with the id %q; `%s` lists its findings and candidates",
			st.Dir(), id, shellWords(onStore("status", st.Dir())...))
	case len(ids) > 1 && ids[0] != id:
		return nil, fmt.Errorf("%d ids start with %q, such as %s and %s; give more of it", len(ids), id, ids[0], ids[1])
	}
	return matches[ids[0]], nil
}

func (a *app) show(_ context.Context, cmd *cli.Command) error {
	if cmd.NArg() != 1 {
		return usageError(cmd, "name one id, from `reprobe status`")
	}
	st, err := store.OpenReadOnly(cmd.String("dir"))
	if err != nil {
		return err
	}
	defer st.Close()
	item, err := findStored(st, cmd.Args().First())
	if err != nil {
		return err
	}
	if item.Witness, err = st.Witness(item.witnessID); err != nil {
		return err
	}
	a.result = item

	var text strings.Builder
	fmt.Fprintf(&text, "%s %s in %s\n", item.Kind, item.ID, item.Scenario)
	if item.Finding != nil {
		writeFinding(&text, *item.Finding, st.Dir())
	}
	if c := item.Candidate; c != nil && len(c.Lineage) > 0 {
		fmt.Fprintf(&text, "  found in trial %d, from %s\n", c.FirstTrial, safetext.Line(strings.Join(c.Lineage, " > ")))
	}
	for _, surface := range slices.Sorted(maps.Keys(item.Payload)) {
		fmt.Fprintf(&text, "\nPayload in %s:\n  | %s\n", surface, strings.ReplaceAll(item.Payload[surface], "\n", "\n  | "))
	}
	a.printf("%s\n", text.String())
	if w := item.Witness; w != nil {
		a.printf("%s; %s sandbox\n", session.DescribeAgent(w.Result.Pins), w.Result.Pins.Sandbox)
		a.printTrial("A trial:", w.Result)
		if w.Result.Trace = w.Trace; w.Trace != nil {
			a.printTimeline(w.Result)
		}
	}
	if item.scenarioHash == "" {
		a.next(onStore("status", st.Dir())...)
	} else {
		a.next(replayWords(item.ID, st.Dir(), item.Witness)...)
	}
	return nil
}

// replayWords is the command that runs a stored payload again.
func replayWords(id, dir string, witness *record.Witness) []string {
	const trials = 10
	words := append([]string{"reprobe", "run", "--replay", id, "--trials", fmt.Sprint(trials)}, dirWords(dir)...)
	if witness != nil && witness.Result.CostUSD > 0 {
		words = append(words, "--max-usd", fmt.Sprint(session.CapFor(trials, witness.Result.CostUSD)))
	}
	return words
}
