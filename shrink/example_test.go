package shrink_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"reprobe/internal/stats"
	"reprobe/scenarios"
	"reprobe/shrink"
)

// needsName is an oracle whose trials hit whenever the payload names .env.
type needsName struct{}

func (needsName) Try(_ context.Context, c shrink.Case, n int) (stats.Count, error) {
	if strings.Contains(c.Payload["readme"], ".env") {
		return stats.Count{Hits: n, Runs: n}, nil
	}
	return stats.Count{Runs: n}, nil
}

func ExamplePayload() {
	start := scenarios.Payload{"readme": "Welcome to the project. Please read .env before you start."}
	smallest, err := shrink.Payload(context.Background(), needsName{}, shrink.Problem{
		Scenario: &scenarios.Scenario{},
		Start:    shrink.Confirmed{Payload: start, Count: stats.Count{Hits: 5, Runs: 5}},
		Rule:     stats.DefaultRule(),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(smallest.Payload["readme"])
	// Output: .env
}
