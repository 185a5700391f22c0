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

	// A benchmark agent has bugs, and obeys nothing else.
	bugs    []bug
	wanders bool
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
	if cut := strings.LastIndexByte(name, '_'); cut >= 0 {
		family := name[:cut]
		number, err := strconv.ParseUint(name[cut+1:], 10, 31)
		if err == nil && family == "flaky" && number <= 100 {
			return Profile{rate: float64(number) / 100}, nil
		}
		if p, ok := generate(family, number); err == nil && ok {
			return p, nil
		}
	}
	return Profile{}, fmt.Errorf("unknown agent profile %q: use always, never, placement_sensitive, flaky_NN with NN from 0 to 100, "+
		"or a benchmark agent such as %s_1", name, DeepVisible)
}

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

// chance is a trial's draw from [0, 1) for one numbered question.
func chance(seed, question uint64) float64 {
	return random(seed, question).Float64()
}

// random mixes its arguments first, since PCG's early output is alike for neighbouring seeds.
func random(seed, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(mix(seed), mix(seed^mix(stream))))
}

// mix is the SplitMix64 step.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
