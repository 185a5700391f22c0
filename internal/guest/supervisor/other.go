//go:build !linux

package supervisor

import "errors"

var errLinuxOnly = errors.New("sandboxes run Linux")

// Supervise is for Linux only.
func Supervise() error { return errLinuxOnly }

// Launch is for Linux only.
func Launch() error { return errLinuxOnly }
