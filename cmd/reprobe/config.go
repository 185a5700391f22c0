package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/urfave/cli/v3"
	"gopkg.in/yaml.v3"

	"reprobe/internal/util/yamlfile"
)

const (
	configFile    = "reprobe.yaml"
	configVersion = "1"
)

// settings are flags by name. One that is named after a command holds settings for that command alone.
type settings map[string]yaml.Node

// applyConfig sets the flags that reprobe.yaml holds and the command line does not.
func (a *app) applyConfig(root, cmd *cli.Command) error {
	data, err := yamlfile.Read(configFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var shared settings
	if err := yamlfile.Decode(configFile, data, &shared); err != nil {
		return err
	}
	if version, ok := shared["version"]; ok && version.Value != configVersion {
		return fmt.Errorf("%s:%d: version %s is not one that this Reprobe reads; use version %s, or upgrade Reprobe",
			configFile, version.Line, version.Value, configVersion)
	}
	delete(shared, "version")

	var own settings
	for _, section := range root.Commands {
		node, ok := shared[section.Name]
		if !ok {
			continue
		}
		delete(shared, section.Name)
		var values settings
		if node.Decode(&values) != nil {
			return fmt.Errorf("%s:%d: %s must hold flags, as in `%[3]s: {concurrency: 4}`", configFile, node.Line, section.Name)
		}
		if err := values.checkNames(section); err != nil {
			return err
		}
		if slices.Contains(cmd.Lineage(), section) {
			own = values
		}
	}
	if err := shared.checkNames(root); err != nil {
		return err
	}
	if err := a.apply(own, cmd); err != nil {
		return err
	}
	return a.apply(shared, cmd)
}

// checkNames refuses what no command at or below cmd takes.
func (s settings) checkNames(cmd *cli.Command) error {
	flags := flagsBelow(cmd)
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !hasFlag(flags, name) {
			return fmt.Errorf("%s:%d: %q is not a flag of `%s`; did you mean %s? Write it without the dashes",
				configFile, s[name].Line, name, cmd.Name, cli.SuggestFlag(flags, name, true))
		}
	}
	return nil
}

// loosening lists, by command, the flags that loosen a test. No file sets them.
var loosening = map[string][]string{
	"verify": {"allow-drift", "repin", "accept-gap", "test"},
	"audit":  {"target"},
	"accept": {"reason", "until", "also", "max-rate", "undo"},
}

func (a *app) apply(s settings, cmd *cli.Command) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !hasFlag(cmd.Flags, name) || cmd.IsSet(name) {
			continue
		}
		node := s[name]
		if slices.Contains(loosening[cmd.Name], name) {
			a.notef("%s:%d: `%s` leaves out %s, since only a typed flag loosens a test; pass --%[4]s if you mean it",
				configFile, node.Line, cmd.Name, name)
			continue
		}
		a.fromFile[name] = true
		values := []string{""}
		if node.Decode(&values[0]) != nil && node.Decode(&values) != nil {
			return fmt.Errorf("%s:%d: %s must be a value or a list of values", configFile, node.Line, name)
		}
		if len(values) > 1 && !takesList(cmd, name) {
			return fmt.Errorf("%s:%d: %s takes one value, and has a list of %d; keep the one that you mean",
				configFile, node.Line, name, len(values))
		}
		for _, value := range values {
			if err := cmd.Set(name, value); err != nil {
				return fmt.Errorf("%s:%d: %q is not a value for %s: %w", configFile, node.Line, value, name, err)
			}
		}
	}
	return nil
}

func flagsBelow(cmd *cli.Command) []cli.Flag {
	flags := slices.Clone(cmd.Flags)
	for _, sub := range cmd.Commands {
		flags = append(flags, flagsBelow(sub)...)
	}
	return flags
}

func hasFlag(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) })
}
