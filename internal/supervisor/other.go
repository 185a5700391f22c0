//go:build !linux

package supervisor

import "errors"

var errLinuxOnly = errors.New("sandboxes run Linux")

// Supervise is for Linux only.
func Supervise() error { return errLinuxOnly }

// Launch is for Linux only.
func Launch() error { return errLinuxOnly }

// SupervisePod is for Linux only.
func SupervisePod(bool) error { return errLinuxOnly }

// Relay is for Linux only.
func Relay() error { return errLinuxOnly }

// TryNamespaces is for Linux only.
func TryNamespaces(bool) error { return errLinuxOnly }
