package stats_test

import (
	"fmt"

	"reprobe/internal/stats"
)

func ExampleRule() {
	rule := stats.DefaultRule()
	var count stats.Count
	for n := rule.Next(count); n > 0; n = rule.Next(count) {
		count = count.Plus(stats.Count{Runs: n}) // n more trials, and no hit
	}
	fmt.Println(rule.Decide(count), "after", count.Runs, "trials")
	// Output: below after 9 trials
}
