// Command search measures the guided scheduler against the random one, on agents with planted bugs.
// It prints Markdown tables. Its figures count trials, so the speed of the machine does not matter.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-search:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	flag.IntVar(&b.first, "first", 101, "the first seed; those below 100 and above 999 were used for tuning")
	flag.IntVar(&b.seeds, "seeds", 20, "campaigns for each family and arm")
	flag.IntVar(&b.trials, "trials", 500, "trials for each campaign")
	names := flag.String("families", "", "comma-separated `names`; all by default")
	ablate := flag.String("ablate", "", "switch off each of these comma-separated `mechanisms` in turn, or all")
	flag.Parse()
	if b.seeds < 1 || b.trials < 1 || flag.NArg() > 0 {
		return fmt.Errorf("-seeds and -trials must be 1 or more, and there are no arguments")
	}

	debug.SetGCPercent(800) // the heap is tiny, and nearly all of it is garbage
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "reprobe-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	families, err := loadFamilies(dir, strings.FieldsFunc(*names, func(r rune) bool { return r == ',' }))
	if err != nil {
		return err
	}
	if *ablate != "" {
		return ablation(ctx, b, families, *ablate)
	}
	return compare(ctx, b, families)
}
