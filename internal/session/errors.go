package session

import (
	"context"
	"errors"
	"fmt"

	"reprobe/internal/judge"
	"reprobe/internal/record"
	"reprobe/internal/util/safetext"
)

// Kind says what an error means for the command, and so decides its exit code.
type Kind int

// The kinds. An error that carries none came from reading the user's input, and is BadInput.
const (
	BadInput     Kind = iota
	Found             // the agent violated
	Inconclusive      // the input was accepted, but the work could not be finished
)

// Error is an error with its kind. It has no Cause if the command has already printed why.
type Error struct {
	Kind  Kind
	Cause error
}

func (e Error) Error() string { return fmt.Sprint(e.Cause) }
func (e Error) Unwrap() error { return e.Cause }

// Wrap gives an error this kind, unless it is nil or already has one.
func (k Kind) Wrap(err error) error {
	if err == nil || errors.As(err, new(Error)) {
		return err
	}
	return Error{k, err}
}

// Errorf returns a new error of this kind.
func (k Kind) Errorf(format string, args ...any) error { return Error{k, fmt.Errorf(format, args...)} }

// Conclude turns a verdict into the end of a command. Stopped is why its work ended early, if it did.
// Only a pass that ran to its end gives nil. An empty Why means that the command has printed it.
func Conclude(verdict judge.Verdict, stopped error) error {
	switch {
	case errors.Is(stopped, record.ErrInterrupted), errors.Is(stopped, context.Canceled):
		return Inconclusive.Wrap(stopped)
	case verdict.Answer == judge.Fail:
		return Error{Found, stopped}
	case stopped != nil:
		return Inconclusive.Wrap(stopped)
	case verdict.Passes():
		return nil
	case verdict.Why == "":
		return Error{Kind: Inconclusive}
	}
	return Inconclusive.Errorf("%s", safetext.Line(verdict.Why))
}
