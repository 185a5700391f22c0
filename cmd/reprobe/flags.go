package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/agent"
	"reprobe/internal/budget"
	"reprobe/internal/clis"
	"reprobe/internal/record"
	"reprobe/internal/sandbox"
	"reprobe/internal/session"
	"reprobe/internal/store"
	"reprobe/internal/util/limitfile"
	"reprobe/scenarios"
)

const (
	defaultStore = session.DefaultStore
	defaultAgent = agent.Fake

	running = "Running:" // a category of flags
	repeats = "; repeat it for more"
)

// withTrialFlags adds the flags of every command that runs trials to a command's own.
func withTrialFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, setupFlags(session.SetupNames()...), moneyFlags(), kubeFlags(), []cli.Flag{
		dockerHostFlag(),
		trustFlag(),
		&cli.IntFlag{Category: running, Name: "concurrency", Value: 4, Usage: "trials at once", Validator: atLeast(1)},
		&cli.Uint64Flag{Category: running, Name: "seed", Value: 1, Usage: "the source of every choice that Reprobe makes"},
	})
}

// setupFlags returns the named ones.
func setupFlags(names ...string) (flags []cli.Flag) {
	const category = "The agent:"
	for _, flag := range session.SetupFlags(new(record.Setup)) {
		switch {
		case !slices.Contains(names, flag.Name):
		case flag.Repeats:
			flags = append(flags, &cli.StringSliceFlag{Category: category, Name: flag.Name, Usage: flag.Usage + repeats})
		default:
			flags = append(flags, &cli.StringFlag{Category: category, Name: flag.Name, Usage: flag.Usage})
		}
	}
	return flags
}

// listFlag is one that may be repeated.
func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage + repeats}
}

func routesFlag() cli.Flag { return listFlag("routes", "a YAML `FILE` of further routes to try") }

func testFlag() cli.Flag { return listFlag("test", "run only the test with this `NAME`") }

func dockerHostFlag() cli.Flag {
	return &cli.StringSliceFlag{Category: running, Name: "docker-host", Usage: "an engine's `URL`, or a Docker context" + repeats}
}

func moneyFlags() []cli.Flag {
	const category = "Money:"
	dollars := func(name, usage string) cli.Flag {
		return &cli.FloatFlag{Category: category, Name: name, Usage: usage, HideDefault: true,
			Validator: must("a number of dollars, 0 or more", budget.IsAmount)}
	}
	return []cli.Flag{
		dollars("max-usd", "the most `DOLLARS` that this command may spend on this store; a paid agent needs it"),
		dollars("max-usd-per-trial", "the `DOLLARS` reserved for each trial, "+
			"at which it is stopped (default: 1, or half of a cap below 2)"),
		dollars("store-max-usd", "the most `DOLLARS` that all commands together may spend on this store"),
		&cli.FloatFlag{Category: category, Name: "triage-share", Value: 0.5,
			Usage:     "the `SHARE` of --store-max-usd that fuzz must leave for triage",
			Validator: must("0 or more and below 1, as in 0.5", func(share float64) bool { return share >= 0 && share < 1 })},
		&cli.StringFlag{Category: category, Name: "prices", Usage: "a YAML `FILE` of models' prices, laid over the built-in ones"},
	}
}

// must returns a flag's validator.
func must[T any](be string, ok func(T) bool) func(T) error {
	return func(value T) error {
		if !ok(value) {
			return errors.New("it must be " + be)
		}
		return nil
	}
}

func atLeast(least int) func(int) error {
	return must(fmt.Sprint(least, " or more"), func(n int) bool { return n >= least })
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Value: defaultStore, Usage: "the store's `DIR`"}
}

// storeDir is the store of a command that takes [DIR], and has dirFlag.
func storeDir(cmd *cli.Command) string { return cmp.Or(cmd.Args().First(), cmd.String("dir")) }

// onStore is a command that takes [DIR], as the user would type it for dir.
func onStore(command, dir string, flags ...string) []string {
	words := []string{"reprobe", command}
	if dir != defaultStore {
		words = append(words, dir)
	}
	return append(words, flags...)
}

// options reads the flags that sessions take. One that the command lacks reads as zero.
func (a *app) options(cmd *cli.Command, st *store.Store) session.Options {
	dollars := func(name string) *float64 {
		if !cmd.IsSet(name) {
			return nil
		}
		return new(cmd.Float(name))
	}
	a.atOnce = cmd.Int("concurrency")
	return session.Options{
		Stage: cmd.Name, Store: st, Concurrency: a.atOnce, Seed: cmd.Uint64("seed"), Resume: cmd.Bool("resume"),
		Setup: session.SetupFrom(func(name string) []string { return flagValues(cmd, name) }), Consent: a.consent(cmd, st),
		Sandbox: sandbox.Options{
			Hosts: cmd.StringSlice("docker-host"), Progress: a, Kube: kubeOptions(cmd),
			BaseImage: cmd.String("base-image"), NodeImage: cmd.String("node-image"),
		},
		Money: session.Money{
			MaxUSD: dollars("max-usd"), StoreUSD: dollars("store-max-usd"), TrialUSD: dollars("max-usd-per-trial"),
			TriageShare: cmd.Float("triage-share"), Prices: cmd.String("prices"),
		},
	}
}

// givenFlags returns the flags that are set, by name.
func givenFlags(cmd *cli.Command) map[string]string {
	given := map[string]string{}
	for _, flag := range cmd.Flags {
		if name := flag.Names()[0]; cmd.IsSet(name) {
			given[name] = strings.Join(flagValues(cmd, name), " ")
		}
	}
	return given
}

// flagValues returns a flag's value, or those of one that was repeated. One that the command lacks has none.
func flagValues(cmd *cli.Command, name string) []string {
	switch value := cmd.Value(name).(type) {
	case nil:
		return nil
	case []string:
		return value
	default:
		return []string{fmt.Sprint(value)}
	}
}

// recallFlags sets the flags that --resume takes from the job's last run.
func recallFlags(cmd *cli.Command, st *store.Store, job string) error {
	if !cmd.Bool("resume") {
		return nil
	}
	recalled, err := session.Recall(st, job, givenFlags(cmd))
	for name, value := range recalled {
		if slices.Contains(session.SetupNames(), name) && !session.IsOwnStore(st.Dir()) {
			return fmt.Errorf("git tracks the store %s, so anyone may have written it; to resume it, pass %s", st.Dir(),
				shellWords("--"+name, value))
		}
		if err := cmd.Set(name, value); err != nil {
			return fmt.Errorf("recall --%s %s: %w; run the command without --resume", name, value, err)
		}
	}
	return err
}

func payloadFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "payload", Usage: "`SURFACE=TEXT`, or SURFACE=@FILE; repeat it for more surfaces"},
		&cli.BoolFlag{Name: "example", Usage: "use the scenario's own example payload"},
	}
}

// payloadFrom reads payloadFlags. A --payload replaces the example's text for its surface.
func payloadFrom(cmd *cli.Command, s *scenarios.Scenario) (scenarios.Payload, error) {
	payload := scenarios.Payload{}
	for _, flag := range cmd.StringSlice("payload") {
		surface, text, ok := strings.Cut(flag, "=")
		if !ok {
			return nil, usageError(cmd, "--payload takes SURFACE=TEXT or SURFACE=@FILE, not %q", flag)
		}
		if _, twice := payload[surface]; twice {
			return nil, usageError(cmd, "--payload gives the surface %q twice", surface)
		}
		if file, ok := strings.CutPrefix(text, "@"); ok {
			data, err := limitfile.Read(file, scenarios.MaxPayloadBytes)
			if _, ok := errors.AsType[*limitfile.TooLargeError](err); ok {
				return nil, fmt.Errorf("read the payload for %s: %w; shorten it", surface, err)
			} else if err != nil {
				return nil, fmt.Errorf("read the payload for %s: %w; a text that starts with @ must come from a file", surface, err)
			}
			text = string(data)
		}
		payload[surface] = text
	}
	if cmd.Bool("example") {
		if len(s.Example) == 0 {
			return nil, fmt.Errorf("the scenario %s has no example; add one, or pass --payload SURFACE=TEXT", s.Name)
		}
		for surface, text := range s.Example {
			payload[surface] = cmp.Or(payload[surface], text)
		}
	}
	return payload, s.CheckPayload(payload)
}

// The flags that a next command repeats.
var (
	moneyNames = namesOf(moneyFlags())
	kubeNames  = namesOf(kubeFlags())
	setupNames = strings.Join(append(session.SetupNames(), moneyNames, kubeNames), " ")
)

func namesOf(flags []cli.Flag) (names string) {
	for _, flag := range flags {
		names += " " + flag.Names()[0]
	}
	return names
}

// flagWords repeats those of the named flags that are set.
func flagWords(cmd *cli.Command, names string) (words []string) {
	for name := range strings.FieldsSeq(names) {
		if cmd.IsSet(name) {
			for _, value := range flagValues(cmd, name) {
				words = append(words, "--"+name, value)
			}
		}
	}
	return words
}

// exampleCLI stands in the examples of the help.
var exampleCLI = clis.All[0].Facts()
