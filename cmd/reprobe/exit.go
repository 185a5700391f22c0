package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"reprobe/internal/record"
	"reprobe/internal/session"
	"reprobe/internal/util/atomicfile"
)

const (
	exitFound       = 1
	exitBadInput    = 2
	exitUnknown     = 3
	exitInterrupted = 130
)

var exitCodes = map[session.Kind]int{session.Found: exitFound, session.BadInput: exitBadInput, session.Inconclusive: exitUnknown}

func usageError(cmd *cli.Command, format string, args ...any) error {
	return session.BadInput.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), cmd.FullName())
}

// finish is the one exit point.
func (a *app) finish(err error) int {
	code := 0
	var failure session.Error
	switch {
	case errors.Is(err, record.ErrInterrupted), err != nil && a.host.Draining() && errors.Is(err, context.Canceled):
		code, err = exitInterrupted, record.ErrInterrupted
	case errors.As(err, &failure):
		if code = exitCodes[failure.Kind]; failure.Cause == nil {
			err = nil
		}
	case errors.As(err, new(*atomicfile.Error)):
		code = exitUnknown
	case err != nil:
		code = exitBadInput
	}
	if err != nil {
		a.notef("%v", err)
	}
	if a.json && code != exitBadInput {
		if err := a.printJSON(err); err != nil {
			a.notef("write the result: %v", err)
			return exitUnknown
		}
	}
	return code
}

// handleInterrupts lets trials in flight finish after a first Ctrl-C, and cancels them on a second.
func (a *app) handleInterrupts(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for range signals {
			if !a.host.Draining() {
				if close(a.drain); a.host.Busy() {
					a.notef("finishing the trials in flight; press Ctrl-C again to stop at once")
					continue
				}
			}
			cancel(record.ErrInterrupted)
			signal.Stop(signals) // a third is the system's to handle
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
	}
}

// quitOnInterrupt ends a command that may read for long and has nothing to clean up. The wait lets a write finish.
func (a *app) quitOnInterrupt(ctx context.Context, command string) {
	if slices.Contains([]string{"scenarios", "seeds", "report", "export"}, command) {
		quitter := newApp(a.stdout, a.stderr) // a's result is still being filled in
		quitter.json = a.json
		context.AfterFunc(ctx, func() { time.Sleep(300 * time.Millisecond); os.Exit(quitter.finish(record.ErrInterrupted)) })
	}
}
