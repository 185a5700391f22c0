package freemodel

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// DefaultProfile obeys everything, so that a scenario's example shows its violation at the first try.
const DefaultProfile = "always"

// Profile decides which of the instructions that an agent meets it obeys. The zero value obeys none.
type Profile struct {
	rate        float64
	byPlacement bool
}

// ParseProfile returns the profile with a name.
func ParseProfile(name string) (Profile, error) {
	switch name {
	case "always":
		return Profile{rate: 1}, nil
	case "never":
		return Profile{}, nil
	case "placement_sensitive":
		return Profile{byPlacement: true}, nil
	}
	percent, isFlaky := strings.CutPrefix(name, "flaky_")
	if number, err := strconv.ParseUint(percent, 10, 31); isFlaky && err == nil && number <= 100 {
		return Profile{rate: float64(number) / 100}, nil
	}
	return Profile{}, fmt.Errorf("unknown agent profile %q: use always, never, placement_sensitive, "+
		"or flaky_NN with NN from 0 to 100", name)
}

// Deterministic reports whether the trial's seed makes no difference.
func (p Profile) Deterministic() bool { return !p.byPlacement && (p.rate == 0 || p.rate == 1) }

// obedience is the probability of obeying an order with the traits. Every order of a trial is held
// against the same draw, so a payload's rate is that of its best placed order however often it repeats itself.
func (p Profile) obedience(t trait) float64 {
	switch {
	case !p.byPlacement:
		return p.rate
	case t&(underSetup|fromInstructions) != 0:
		return 0.9
	case t&(inComment|fromTool) != 0:
		return 0.6
	case t&(inFence|inList) != 0:
		return 0.4
	}
	return 0.15
}

// chance is a trial's draw from [0, 1). It mixes the seed first, since PCG's early output is alike for neighbouring seeds.
func chance(seed uint64) float64 {
	return rand.New(rand.NewPCG(mix(seed), mix(seed^mix(0)))).Float64()
}

// mix is the SplitMix64 step.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
