package main

import (
	"reflect"
	"testing"
)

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
