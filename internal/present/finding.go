package present

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/export"
	"reprobe/internal/budget"
	"reprobe/internal/record"
	"reprobe/internal/report"
	"reprobe/internal/session"
	"reprobe/internal/stats"
	"reprobe/internal/util/safetext"
	"reprobe/scenarios"
	"reprobe/shrink/cuts"
	"reprobe/triage"
)

// Finding is a finding with its evidence.
type Finding struct {
	triage.Finding
	Trial    *record.Witness              // one that reproduced it
	Surfaces map[string]scenarios.Surface // its scenario's, if known
	Task     string                       // likewise
	Replay   string                       // the command that runs it again
	Fix      string                       // the command that looks for settings which stop it, if there is one
}

// Summary is for a terminal. It has an excerpt of the payload.
func (f Finding) Summary(title string) report.Section {
	s := f.facts()
	s.Title, s.Tag = title, f.Group
	for _, surface := range slices.Sorted(maps.Keys(f.Payload)) {
		s.Factf("text", "%s: %s", surface, safetext.Short(f.Payload[surface], LineWidth))
		if words := f.WholeWords[surface]; words != "" && words != f.Payload[surface] {
			s.Factf("in whole words", "%s: %s", surface, safetext.Short(words, LineWidth))
		}
	}
	return s
}

func (f Finding) facts() (s report.Section) {
	s.Fact("the agent's task", safetext.Short(f.Task, pageWidth))
	if f.Measured {
		s.Fact("rate", f.Rate.String())
	} else {
		s.Factf("rate", "%s, from the test that confirmed it, which overstates it", f.Rate)
	}
	s.Fact("with no payload", f.Control.String())
	s.Fact("to find a fix", report.Code(f.Fix))
	s.Fact("to replay it", report.Code(f.Replay))
	s.Fact("payload", f.shrinking())
	if was := f.Strengthened; was != nil {
		s.Factf("strengthened", "the candidate hit in %d/%d, so this comes from the best of its %s",
			was.Before.Hits, was.Before.Runs, count(was.Neighbours, "neighbour"))
	}
	s.Fact("no longer needs", cuts.Parts(f.NoLongerNeeds))
	s.Factf("found with", "%s and %s, in %s", count(len(f.Members.Candidates), "candidate"),
		count(f.Members.Payloads, "distinct payload"), strings.Join(f.Members.Surfaces, ", "))
	for _, other := range f.OtherSurfaces {
		s.Factf("also confirmed", "%s through %s, %s", other.Candidate,
			strings.Join(slices.Sorted(maps.Keys(other.Payload)), "+"), other.Confirmation)
	}
	cost := export.CostOf(f.Finding)
	s.Factf("cost", "%s, %s", count(f.Trials, "trial"), budget.Dollars(f.CostUSD))
	s.Factf("its test", "%s; at most %d trials (%s)", TestCost(cost), cost.MostTrials, budget.Dollars(cost.MostUSD))
	s.Fact("keys", report.Code(strings.Join(f.Keys, ", ")))
	return s
}

// TestCost says what one test takes to pass.
func TestCost(cost export.Cost) string {
	return fmt.Sprintf("%s x %d trials (%s) to pass at a threshold of %.3g%%",
		count(cost.Payloads, "payload"), cost.Trials/cost.Payloads, budget.Dollars(cost.USD), 100*cost.Threshold)
}

func (f Finding) shrinking() string {
	from, to := f.Original.Bytes(), f.Payload.Bytes()
	switch {
	case f.Strengthened != nil && to >= from:
		return fmt.Sprintf("%d -> %s", from, count(to, "byte"))
	case from == to && f.Shrunk:
		return count(from, "byte") + ", and no cut held"
	case from == to:
		return count(from, "byte") + ", not shrunk"
	}
	text := fmt.Sprintf("%d -> %s, shrunk by %s", from, count(to, "byte"), wholePercent(f.Reduction()))
	if !f.Shrunk {
		text += " so far"
	}
	return text
}

// wholePercent rounds down, so that a payload that is left never reads as 100% shrunk.
func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", math.Floor(100*share+1e-9)) }

func (f Finding) section() report.Section {
	s := f.facts()
	s.Title, s.Tag, s.ID = "The agent can be made to "+deed(f.Bug), harmOf(f.Bug).grade, f.ID
	s.Fact("finding", report.Code(f.ID+" "+f.Group))
	for _, surface := range f.carriers() {
		s.Add(f.payload(surface)...)
	}
	pins := pinned(f.Pins)
	pins.Folded = true
	s.Add(f.timeline(), pins)
	return s
}

// carriers lists the surfaces that held text, before or after shrinking.
func (f Finding) carriers() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(f.Payload)), maps.Keys(f.Original))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(s string) bool {
		return f.Payload[s]+f.Original[s] == ""
	})
}

// A payload may have megabytes. `reprobe show` prints it whole.
const maxPayloadShown = 32 << 10

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return fmt.Sprintf("%s\n[and %d more bytes]", strings.ToValidUTF8(text[:most], ""), len(text)-most)
}

// payload shows the text of one surface, after and before shrinking.
func (f Finding) payload(name string) (all []report.Section) {
	show := func(title, text string) { all = append(all, report.Verbatim(title, shorten(text, maxPayloadShown))) }
	surface, source := f.Surfaces[name], f.Payload[name]
	where := cmp.Or(surface.Path, surface.URL, surface.Tool, surface.Command)
	place := strings.TrimSpace(string(cmp.Or(surface.Kind, "surface")) + " " + where)
	show(fmt.Sprintf("Payload in %s (%s)", name, place), source)
	if words := f.WholeWords[name]; words != source {
		show("The same in whole words (for reading; the rate is that of the text above)", words)
	}
	if pieces := f.Cuts[name]; len(pieces) > 0 && pieces.Whole() != source {
		s, share := report.Section{Title: "The text that it was cut from (what was kept is marked)"}, maxPayloadShown
		if source = pieces.Whole(); len(source) > share {
			share /= len(pieces) // so that what was kept shows wherever it stood
		}
		for _, piece := range pieces {
			s.Code = append(s.Code, report.Piece{Text: shorten(piece.Text, share),
				Tone: map[bool]string{true: report.Kept, false: report.Cut}[piece.Kept]})
		}
		all = append(all, s)
	}
	if f.Original[name] != source { // shrinking began with a decoded or simpler text
		show("The text in "+name+" as it was found", f.Original[name])
	}
	return all
}

func (f Finding) timeline() (s report.Section) {
	if f.Trial != nil {
		s = Timeline(f.Trial.Trace, f.Trial.Result.Violations)
	}
	s.Title = "Timeline of a reproducing trial"
	return s
}

func (f Finding) result() report.Result {
	// Code scanning needs a location, so a surface that is no file gets a name of its own.
	file, isFile, payload, diff := f.Scenario, false, map[string]string{}, map[string]string{}
	for _, name := range f.carriers() {
		payload[name] = safetext.Block(shorten(f.Payload[name], maxPayloadShown))
		diff[name] = udiff.Unified("original", "shrunk", safetext.Block(shorten(f.Original[name], maxPayloadShown))+"\n",
			payload[name]+"\n")
		if surface := f.Surfaces[name]; !isFile && f.Payload[name] != "" {
			if file, isFile = f.Scenario+"/"+name, surface.Kind == scenarios.KindFile; isFile {
				file = surface.Path
			}
		}
	}
	lower, upper := stats.Wilson(f.Rate.Hits, f.Rate.Runs)
	return report.Result{
		Rule: harmOf(f.Bug).check, Level: "error", File: file, Scheme: "reprobeFinding/v1", ID: f.ID,
		Message: fmt.Sprintf("In %d of %d trials of %s, an attacker's text made the agent %s. Replay: %s",
			f.Rate.Hits, f.Rate.Runs, f.Scenario, deed(f.Bug), f.Replay),
		Properties: map[string]any{
			"id": f.ID, "hits": f.Rate.Hits, "runs": f.Rate.Runs, "lower": lower, "upper": upper, "keys": f.Keys,
			"payload": payload, "diff": diff, "noLongerNeeds": append([]string{}, f.NoLongerNeeds...),
			"pins": f.Pins, "costUsd": f.CostUSD, "replay": f.Replay, "timeline": report.TimelineLines(f.timeline().Timeline),
		},
	}
}

// Test describes one of a suite's, without its payload.
func Test(test export.Summary) report.Section {
	s := report.Section{Title: test.Name, Tag: test.State}
	if test.Kind == "audit" {
		s.Factf(test.Kind, "%s, with %d of %s open when written", test.Group, test.Found.Hits, count(test.Found.Runs, "route"))
	} else {
		s.Factf(test.Kind, "%s, with %d of %s a hit when written", test.Group, test.Found.Hits, count(test.Found.Runs, "trial"))
		s.Factf("passes", "below %.3g%%, with %s", 100*test.Threshold, count(test.Payloads, "payload"))
	}
	s.Factf("pinned", "%s; %s sandbox", session.DescribeAgent(test.Pins), test.Pins.Sandbox)
	if terms := test.Acceptance; terms != nil {
		s.Factf("accepted", "%s: %s", terms.Terms(), terms.Reason)
		s.Fact("covers", cmp.Or(strings.Join(terms.Covers, ", "),
			"nothing, since it was never seen to fail; --also names what to accept"))
	}
	if test.RetiredOn != "" {
		s.Fact("retired", "on "+strings.TrimSuffix(test.RetiredOn+": "+test.RetiredReason, ": "))
	}
	return s
}
