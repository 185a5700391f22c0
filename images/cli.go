// Package images installs the agent CLIs, and builds the Docker images that trials run in.
package images

import (
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/adapter"
	"reprobe/internal/clis"
)

// ErrNotBuilt matches an error about an image or a CLI that `reprobe images build` has yet to make.
var ErrNotBuilt = errors.New("not built")

// ErrBadVersion matches an error about a version that is a range, a tag or no version at all.
var ErrBadVersion = errors.New("not an exact version")

// cli is an agent that is installed from npm, at some version.
type cli struct{ adapter.Facts }

// processor is one architecture under its several names.
type processor struct {
	cpu, machine string
	elf          elf.Machine
}

var processors = map[string]processor{"amd64": {"x64", "x86_64", elf.EM_X86_64}, "arm64": {"arm64", "aarch64", elf.EM_AARCH64}}

// A range or a tag such as "latest" would make one pin mean different programs on different days.
var exactVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// CLIs returns the names of the agents that can be installed.
func CLIs() []string { return slices.Clone(clis.Names) }

// DefaultVersion returns the version of a CLI that its adapter was tested with, or "" for an unknown name.
func DefaultVersion(name string) string {
	return clis.Facts(name).Version
}

// findCLI returns the named CLI at a version; "" means the default.
func findCLI(name, version string) (cli, error) {
	c := clis.Facts(name)
	if c.Name == "" {
		return cli{}, fmt.Errorf("there is no agent named %q to install; choose from %s", name, strings.Join(CLIs(), ", "))
	}
	if version != "" {
		c.Version = strings.TrimPrefix(version, "v")
	}
	if !exactVersion.MatchString(c.Version) {
		return cli{}, fmt.Errorf("%q is %w of %s, such as %s", version, ErrBadVersion, name, DefaultVersion(name))
	}
	return cli{c}, nil
}

func (c cli) String() string { return c.Name + " " + c.Version }

// buildCommand is what the user types to get this CLI on a sandbox.
func (c cli) buildCommand(sandbox string) string {
	command := "reprobe images build " + c.Name + " --sandbox " + sandbox
	if c.Version != DefaultVersion(c.Name) {
		command += " --agent-version " + c.Version
	}
	return command
}
