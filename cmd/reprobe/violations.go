package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"reprobe/internal/util/safetext"
	"reprobe/triage"
	"reprobe/triage/violations"
)

// violationOutput is a violation with the command that takes it further.
type violationOutput struct {
	violations.Violation
	Next string `json:"next"`
}

// withNextSteps takes the command that triages the store in dir again.
func withNextSteps(all []violations.Violation, dir string, again []string) []violationOutput {
	out := []violationOutput{}
	for _, v := range all {
		out = append(out, violationOutput{v, shellWords(nextFor(v, dir, again)...)})
	}
	return out
}

func nextFor(v violations.Violation, dir string, again []string) []string {
	switch {
	case v.Confirmed:
		return exportWords(dir)
	case mayClearLower(v):
		return slices.Concat(again, []string{"--threshold", autoThreshold})
	case v.Rare() || v.Reason == triage.ReasonBaseline:
		return append([]string{"reprobe", "show", v.ID}, dirWords(dir)...)
	}
	return again
}

// mayClearLower reports whether --threshold auto has a lower threshold left to try.
func mayClearLower(v violations.Violation) bool {
	return v.Rare() && (v.Threshold == 0 || v.Threshold > triage.LowestThreshold) // a store of format 1 records none
}

func exportWords(dir string) []string { return onStore("export", dir, "--dest", "tests/reprobe") }

// printViolations leads a summary. What is not confirmed comes with its next command, once for each command.
func (a *app) printViolations(all []violationOutput) {
	if len(all) == 0 {
		return
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s seen:\n", count(len(all), "violation"))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	var commands []string
	const mostRows = 30 // of those with no hit to count; a long search can name hundreds of hosts
	hidden := 0
	for i, v := range all {
		if i < mostRows || v.Confirmed || v.Hits > 0 {
			fmt.Fprintf(table, "  %s\t%s\t%s; %s\n", v.ID, safetext.Short(v.Group, lineWidth), v.Seen(), v.Verdict())
		} else {
			hidden++
		}
		if !v.Confirmed && !slices.Contains(commands, v.Next) {
			commands = append(commands, v.Next)
		}
	}
	_ = table.Flush() // a Builder cannot fail
	if hidden > 0 {
		fmt.Fprintf(&text, "  and %d more; --json lists them all\n", hidden)
	}
	for _, command := range commands {
		fmt.Fprintf(&text, "For what is not confirmed: %s\n", command)
	}
	a.printf("%s", text.String())
}
