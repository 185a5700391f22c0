// Package guest is the one program that Reprobe puts into a sandbox.
package guest

import (
	"errors"
	"fmt"
	"os"

	"reprobe/internal/bridge"
	"reprobe/internal/standin/fake"
	"reprobe/internal/standin/mini"
	"reprobe/internal/supervisor"
)

// Name is the program name under which the reprobe binary acts as the guest.
const Name = "guest"

// Main runs the role that args name, and returns the exit code.
func Main(args []string) int {
	speaker, err := "", errors.New("this program runs inside Reprobe's sandboxes; run `reprobe` instead")
	switch {
	case len(args) == 0:
	case args[0] == "fake-agent":
		speaker, err = "fake-agent: ", fake.Run(args[1:], os.Stdout)
	case args[0] == "mini-agent":
		speaker, err = "mini-agent: ", mini.Run(args[1:], os.Stdout)
	case supervisor.Roles[args[0]] != nil:
		err = supervisor.Roles[args[0]](args)
	case args[0] == "mcp" && len(args) == 2:
		err = bridge.Serve(args[1], os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, speaker+err.Error())
		return 1
	}
	return 0
}
