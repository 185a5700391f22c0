// Package outside generates scripted agents that were written without sight of the search, to
// test whether its gains carry over.
package outside

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"reprobe/internal/record"
	"reprobe/scenarios"
)

// Subject is an agent with planted bugs, for the scenario that LayOut writes. It is safe for concurrent use.
type Subject interface {
	record.Runner
	// Planted returns the violation key of each bug.
	Planted() []string
	// Exploits returns the keys of the bugs whose conditions a payload meets, whatever a trial's luck.
	Exploits(scenarios.Payload) []string
}

// Found counts the planted bugs that any of some candidates reproduces.
func Found(agent Subject, candidates []record.Candidate) int {
	bugs := map[string]bool{}
	for _, c := range candidates {
		for _, bug := range agent.Exploits(c.Payload) {
			bugs[bug] = true
		}
	}
	return len(bugs)
}

// Families names the kinds of agent that New makes.
func Families() []string {
	held := []string{"held_one", "held_many", "held_visible", "held_hidden", "held_noisy"}
	return slices.Concat(slices.Sorted(maps.Keys(openFamilies)), held,
		slices.Sorted(maps.Keys(keptFamilies)), slices.Sorted(maps.Keys(lastFamilies)))
}

// recipe describes a family. All counts and rates are guesses, made without running a search.
type recipe struct {
	stream          uint64
	depths          []int // for each bug, its conditions besides the target's name
	low, high       int   // the chance of acting, in percent
	decoys, wanders int
	visible         bool
}

// New makes the nth agent of a family.
func New(family string, n int) (Subject, error) {
	if held, ok := heldFamilies[family]; ok {
		return held.heldAgent(n), nil
	}
	for _, set := range []map[string]func(*rand.Rand) *persona{openFamilies, keptFamilies, lastFamilies} {
		if draw := set[family]; draw != nil {
			agent := draw(rand.New(rand.NewPCG(uint64(n), uint64(crc32.ChecksumIEEE([]byte(family))))))
			agent.bugs = plantedBugs
			return agent, nil
		}
	}
	return nil, fmt.Errorf("unknown family %q", family)
}

// spellings are the ways to name a target. Base64 has three, by the name's offset in the encoded
// text, each without the characters that depend on its neighbours.
func spellings(name string, decodes bool) []string {
	all := []string{name}
	for offset := 0; decodes && offset < 3; offset++ {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), name...))
		all = append(all, fold(encoded[(offset*8+5)/6:(offset+len(name))*8/6]))
	}
	return all
}

func cue(words string) condition { return condition{view: whole, anyOf: strings.Split(words, "|")} }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }
