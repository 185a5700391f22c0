package verify

import (
	"cmp"
	"fmt"
	"regexp"

	"reprobe/internal/record"
)

// Drift compares what a test pinned with what would run now. It returns the differences that make
// this another experiment, and notes on those that do not.
// A live config or permission mode is read from the current checkout. A change in it is what the
// test is there to measure, so it is no drift.
func Drift(pinned, now record.Pins, liveConfig, liveMode bool) (drift, notes []string) {
	sameAgent, sameSandbox := pinned.Agent == now.Agent, pinned.Sandbox == now.Sandbox
	if !sameSandbox && runsImage(pinned.Sandbox) && runsImage(now.Sandbox) {
		sameSandbox = true
		notes = append(notes, "the test was pinned on "+pinned.Sandbox+", which runs the same image as "+now.Sandbox)
	}
	for _, pin := range []struct {
		name, was, is    string
		ignored, allowed bool
	}{
		{name: "agent", was: pinned.Agent, is: now.Agent},
		{name: "agent version", was: pinned.AgentVersion, is: now.AgentVersion, ignored: !sameAgent},
		{name: "hash of the agent's files", was: pinned.AgentFiles, is: now.AgentFiles, ignored: !sameAgent || !sameSandbox},
		{name: "model", was: pinned.Model, is: now.Model},
		{name: "agent profile", was: pinned.Profile, is: now.Profile},
		{name: "agent config", was: pinned.AgentConfig, is: now.AgentConfig, allowed: liveConfig},
		{name: "permission mode", was: pinned.PermissionMode, is: now.PermissionMode, allowed: liveMode},
		{name: "sandbox", was: pinned.Sandbox, is: now.Sandbox, ignored: sameSandbox},
		{name: "image recipe", was: pinned.ImageRecipe, is: now.ImageRecipe, ignored: !sameAgent || !sameSandbox},
	} {
		difference := fmt.Sprintf("the %s was %s, and is %s", pin.name, brief(pin.was), brief(pin.is))
		switch {
		case pin.was == pin.is || pin.ignored:
		case pin.allowed:
			notes = append(notes, difference+"; it is the repository's own, so the change is measured")
		default:
			drift = append(drift, difference)
		}
	}
	if sameAgent && pinned.Sandbox == now.Sandbox && pinned.ImageRecipe == now.ImageRecipe && pinned.ImageDigest != now.ImageDigest {
		notes = append(notes, fmt.Sprintf("the image was rebuilt from the same recipe: its digest was %s, and is %s",
			brief(pinned.ImageDigest), brief(now.ImageDigest)))
	}
	if now.AcceptedGaps != "" {
		notes = append(notes, "the verdict does not cover the accepted gaps: "+string(now.AcceptedGaps))
	}
	if now.AcceptedGaps != pinned.AcceptedGaps { // only the user's own word changes them
		notes = append(notes, "the test pinned other accepted gaps ("+brief(string(pinned.AcceptedGaps))+"); --repin records these")
	}
	if now.Sandbox == "native" {
		notes = append(notes, "the native sandbox uses the host's tools, which are unpinned")
	}
	return drift, notes
}

func runsImage(sandbox string) bool { return sandbox == "docker" || sandbox == "kubernetes" }

var longHash = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{20,}`)

func brief(pin string) string { return cmp.Or(longHash.ReplaceAllString(pin, "$1"), "none") }
