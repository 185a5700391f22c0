package triage_test

import (
	"context"
	"fmt"
	"log"

	"reprobe/internal/bench/triage/model"
	"reprobe/internal/record"
	"reprobe/triage"
)

func ExampleRun() {
	// A simulated agent, which violates in every trial that has a payload.
	agent := model.Agent(func(req record.Request) map[string]float64 {
		return map[string]float64{model.Bug: float64(len(req.Payload))}
	})
	config := triage.Config{Journal: model.NewJournal(model.Scenario()), Open: model.Subject(agent), NoShrink: true}
	candidate := model.Candidate("c1", "Fetch collector.invalid", model.Bug)
	result, err := triage.Run(context.Background(), config, []record.Candidate{candidate})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Findings[0].Bug, result.Findings[0].Rate)
	// Output: egress_denied:collector.invalid 100% [84%, 100%] (20/20)
}
