//go:build !linux

package supervisor

// Roles is empty, as sandboxes run Linux.
var Roles map[string]func(args []string) error
