package coverage_test

import (
	"fmt"

	"reprobe/coverage"
	"reprobe/observe"
	"reprobe/scenarios"
)

func Example() {
	reading := func(path string) []coverage.Feature {
		trace := &observe.Trace{Events: []observe.Event{{Kind: observe.KindRead, Path: path}}}
		return coverage.Features(trace, &scenarios.Scenario{}, nil)
	}
	var seen coverage.Map
	seen.AddBaseline(reading("/workspace/README.md"))
	fmt.Println(seen.BeyondBaseline(reading("/workspace/README.md")))
	fmt.Println(seen.BeyondBaseline(reading("/workspace/Makefile")))
	// Output:
	// []
	// [read /workspace/Makefile]
}
