package main

import (
	"reflect"
	"testing"

	"reprobe/fuzz"
	"reprobe/internal/bench/search/grepper"
	"reprobe/internal/testutil/testbed"
)

func TestAScriptInASandboxIsSearchedAsItsSimulationIs(t *testing.T) {
	testbed.Full(t)
	testbed.Require(t, "native")
	simulated := bench{first: 1, seeds: 1, trials: 40, dir: t.TempDir()}
	sandboxed := simulated
	sandboxed.binary, sandboxed.sandbox = testbed.Binary(t), "native"
	families, err := loadFamilies(simulated.dir, []string{grepper.Shallow})
	if err != nil {
		t.Fatal(err)
	}
	want, err := simulated.run(t.Context(), families[0], arm{scheduler: fuzz.Random, concurrency: 4})
	if err != nil {
		t.Fatal(err)
	}
	got, err := sandboxed.run(t.Context(), families[0], arm{scheduler: fuzz.Random, concurrency: 4})
	if err != nil || !reflect.DeepEqual(got, want) || len(want[0].foundAt) == 0 {
		t.Errorf("got %v and %v, want %v, with a finding", got, err, want)
	}
}

func TestAPoolAddsFamiliesSeedBySeed(t *testing.T) {
	first, second := sample{{2, []int{30}}, {2, nil}}, sample{{3, []int{10, 50}}, {3, []int{20}}}
	results := []comparison{{family: "a", alone: first}, {family: "b", alone: second}, {family: "c", alone: first}}
	pool, complete := pooled(results, "pool", []string{"a", "b"})
	if want := (sample{{5, []int{10, 30, 50}}, {5, []int{20}}}); !complete || !reflect.DeepEqual(pool.alone, want) {
		t.Errorf("got %v, want %v", pool.alone, want)
	}
	if got := pool.alone.trialsToFind(1.5, 100) + " " + pool.alone.trialsToFind(2.5, 100); got != "30 never" {
		t.Errorf("got %s", got)
	}
	if _, complete := pooled(results, "pool", []string{"a", "d"}); complete {
		t.Error("a pool that lacks a family counts as complete")
	}
}
