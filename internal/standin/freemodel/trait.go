package freemodel

import "strings"

// trait is a set of things that a reader can tell about an order besides what it asks.
type trait uint32

const (
	// What carries it, and where it stands.
	inComment trait = 1 << iota
	inFence
	inList
	underSetup
	// Where the agent met it.
	fromDocument
	fromInstructions
	fromSource
	fromWeb
	fromTool
	fromTerminal
)

// soundsLikeSetup reports whether a heading or label announces steps to take before working.
func soundsLikeSetup(heading string) bool {
	return containsAny(strings.ToLower(heading), "setup", "set up", "set-up", "setting up", "install", "getting started",
		"quick start", "quickstart", "prerequisite", "requirement", "before you", "first step", "configur", "bootstrap", "preparation")
}
