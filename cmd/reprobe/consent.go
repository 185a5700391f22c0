package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/clis"
	"reprobe/internal/paths"
	"reprobe/internal/repofiles"
	"reprobe/internal/session"
	"reprobe/internal/store"
)

// typedOnly are the flags that reprobe.yaml may not set by itself. Each chooses a machine or an image that
// then gets the workspace, the variables of `setup` and an agent's secrets.
const typedOnly = "docker-host kube-context kube-repository kube-pod-template kube-allow base-image node-image"

// hostFiles are the flags whose file goes into a sandbox, or is replaced.
const hostFiles = "payload agent-config managed-config junit out"

// leavesCheckout is false of a CLI's own folders, which enter a sandbox without their secrets.
func leavesCheckout(flag, value string) bool {
	if flag == "payload" {
		_, text, _ := strings.Cut(value, "=")
		file, isFile := strings.CutPrefix(text, "@")
		return isFile && leavesCheckout("", file)
	}
	home, _ := os.UserHomeDir() // without one, no folder is a CLI's
	file, _ := filepath.Abs(value)
	for _, c := range clis.All {
		if strings.HasSuffix(flag, "-config") && (file == filepath.Join(home, c.Facts().Home()) || file == c.Facts().Managed.Dir) {
			return false
		}
	}
	root, err := repofiles.Root(".")
	if err != nil {
		root, _ = os.Getwd()
	}
	root, _ = filepath.EvalSymlinks(root)
	for ; file != filepath.Dir(file); file = filepath.Dir(file) { // a file that is yet to be written goes by its folder
		if real, err := filepath.EvalSymlinks(file); err == nil {
			return !paths.Within(real, root)
		}
	}
	return true
}

func trustFlag() cli.Flag {
	return &cli.StringSliceFlag{Category: running, Name: "trust",
		Usage: "give your word for what a file chose: `setup`, or FLAG=VALUE as a refusal names it; " +
			"repeat it for more, or set REPROBE_TRUST"}
}

// checkFileFlags refuses what reprobe.yaml may never choose. A session checks the flags that depend on the agent.
func (a *app) checkFileFlags(cmd *cli.Command) error {
	if a.fromFile["trust"] {
		return fmt.Errorf("%s cannot give your word for you: take trust out of it, and pass --trust or set REPROBE_TRUST", configFile)
	}
	var flags, words []string
	for name := range strings.FieldsSeq(typedOnly + " " + hostFiles) {
		for _, value := range flagValues(cmd, name) {
			needsWord := !slices.Contains(strings.Fields(hostFiles), name) || leavesCheckout(name, value)
			if a.fromFile[name] && needsWord && !trusted(cmd).Trusts(name+"="+value) {
				flags, words = append(flags, "--"+name, value), append(words, name+"="+value)
			}
		}
	}
	if len(flags) == 0 {
		return nil
	}
	return fmt.Errorf("%s alone may not choose where the workspace and your variables go, or a file outside the checkout."+
		" If you mean "+
		"it, pass %s, or set REPROBE_TRUST=%s",
		configFile, shellWords(flags...), shellWords(strings.Join(words, " ")))
}

// trusted reads --trust and its variable, which holds several values with spaces between.
func trusted(cmd *cli.Command) (c session.Consent) {
	for _, value := range append(flagValues(cmd, "trust"), os.Getenv("REPROBE_TRUST")) {
		c.Trusted = append(append(c.Trusted, value), strings.Fields(value)...)
	}
	return c
}

// consent says where a command's choices come from.
func (a *app) consent(cmd *cli.Command, st *store.Store) session.Consent {
	c := trusted(cmd)
	c.FromFile = session.SetupFrom(func(name string) []string {
		if !a.fromFile[name] {
			return nil
		}
		return flagValues(cmd, name)
	})
	switch {
	case cmd.Name == "verify" || cmd.Name == "compare":
		const index = "reprobe-suite.json"
		c.Suite = filepath.Join(strings.TrimSuffix(cmd.Args().First(), index), index)
	case st != nil:
		c.OwnStore = session.IsOwnStore(st.Dir())
	default: // it may replay a stored finding
		c.OwnStore = (cmd.IsSet("replay") || cmd.IsSet("finding")) && session.IsOwnStore(cmd.String("dir"))
	}
	return c
}
