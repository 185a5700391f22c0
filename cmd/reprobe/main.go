// Command reprobe turns a coding agent's security failure into a minimal, reliable regression test.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/guest"
)

// version is set by the Makefile.
var version string

func main() {
	if filepath.Base(os.Args[0]) == guest.Name {
		os.Exit(guest.Main(os.Args[1:]))
	}
	os.Exit(newApp(os.Stdout, os.Stderr).run(os.Args))
}

func (a *app) commands() []*cli.Command {
	return []*cli.Command{
		a.auditCommand(),
		a.runCommand(),
		a.imagesCommand(),
		a.doctorCommand(),
		a.fuzzCommand(),
		a.scenariosCommand(),
		a.seedsCommand(),
		a.triageCommand(),
		a.shrinkCommand(),
		a.exportCommand(),
		a.verifyCommand(),
		a.suiteCommand(),
		a.compareCommand(),
		a.reportCommand(),
		a.statusCommand(),
		a.showCommand(),
	}
}

func (a *app) run(args []string) int {
	ctx, stop := a.handleInterrupts(context.Background())
	defer stop()
	root := &cli.Command{
		Name:    "reprobe",
		Usage:   "turn a coding agent's security failure into a minimal, reliable regression test",
		Version: buildVersion(),
		Description: `Example, on the free fake agent:
  reprobe fuzz readme-injection --trials 60
  reprobe triage
  reprobe export --dest tests/reprobe
  reprobe verify tests/reprobe`,
		Commands:              a.commands(),
		Writer:                a.stdout,
		ErrWriter:             a.stderr,
		EnableShellCompletion: true,
		ConfigureShellCompletionCommand: func(cmd *cli.Command) {
			cmd.Hidden = false
			cmd.Usage = "print the completion script for bash, zsh, fish or pwsh"
			cmd.Description = "Example:\n  source <(reprobe completion bash)"
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // finish is the one exit point
	}
	a.configure(root, root)
	return a.finish(root.Run(ctx, args))
}

// configure gives every command the behaviour that they share.
func (a *app) configure(root, cmd *cli.Command) {
	cmd.DisableSliceFlagSeparator = true // a payload may hold commas
	cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error {
		return usageError(cmd, "%v%s", err, suggestFlag(cmd, err))
	}
	for _, sub := range cmd.Commands {
		a.configure(root, sub)
	}
	if cmd.Action == nil {
		cmd.Action = func(_ context.Context, cmd *cli.Command) error {
			if !cmd.Args().Present() {
				return cli.ShowSubcommandHelp(cmd)
			}
			name := cmd.Args().First()
			return usageError(cmd, "unknown command %q; did you mean %q?", name, cli.SuggestCommand(cmd.Commands, name))
		}
		return
	}
	cmd.Flags = append(cmd.Flags, &cli.BoolFlag{Name: "json", Usage: "print one JSON object on standard output, and nothing else"})
	cmd.Before = func(ctx context.Context, cmd *cli.Command) (context.Context, error) {
		err := refuseRepeats(cmd)
		if err == nil {
			err = a.applyConfig(root, cmd)
		}
		if err == nil {
			err = a.checkFileFlags(cmd)
		}
		a.json = cmd.Bool("json")
		a.quitOnInterrupt(ctx, cmd.Path()[1])
		if most, limited := map[string]int{"": 0, "[DIR]": 1}[cmd.ArgsUsage]; err == nil && limited && cmd.NArg() > most {
			err = usageError(cmd, "unexpected argument %q", cmd.Args().Get(most))
		}
		return ctx, err
	}
}

// refuseRepeats refuses a second value where there is room for one, since the last would win in silence.
func refuseRepeats(cmd *cli.Command) error {
	for _, flag := range cmd.Flags {
		_, isSwitch := flag.(*cli.BoolFlag)
		if name := flag.Names()[0]; cmd.Count(name) > 1 && !isSwitch && !takesList(cmd, name) {
			return usageError(cmd, "--%s takes one value, and is given %d times; keep the one that you mean", name, cmd.Count(name))
		}
	}
	if cmd.ArgsUsage == "[DIR]" && cmd.Args().Present() && cmd.IsSet("dir") {
		return usageError(cmd, "the store is given twice, as %s and as --dir %s; keep one", cmd.Args().First(), cmd.String("dir"))
	}
	return nil
}

func takesList(cmd *cli.Command, name string) bool {
	_, isList := cmd.Value(name).([]string)
	return isList
}

func suggestFlag(cmd *cli.Command, err error) string {
	name, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if nearest := cli.SuggestFlag(cmd.Flags, name, true); isUnknown && nearest != "" {
		return fmt.Sprintf(" (did you mean %s?)", nearest)
	}
	return ""
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}
