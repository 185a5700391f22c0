package main

import (
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/internal/repofiles"
	"reprobe/internal/workflow"
)

func workflowFlags(others ...cli.Flag) []cli.Flag {
	return append(others,
		&cli.StringFlag{Name: "workflow", Usage: "test the agent that this `FILE` of GitHub Actions runs, as its job sets it up"},
		&cli.StringFlag{Name: "job", Usage: "the `ID` of the job, where several run an agent"},
		listFlag("set", "`NAME=VALUE`: settle what the workflow cannot say, such as vars.MODEL=small"))
}

// workflowRef names the file as the repository at root does. It is nil without --workflow.
func workflowRef(cmd *cli.Command, root string) (*workflow.Ref, error) {
	file := cmd.String("workflow")
	if file == "" && (cmd.IsSet("workflow") || cmd.IsSet("job") || cmd.IsSet("set")) {
		return nil, usageError(cmd, "name the file, as in --workflow .github/workflows/triage.yml")
	} else if file == "" {
		return nil, nil
	}
	ref := &workflow.Ref{File: ".github/workflows/" + filepath.Base(file), Job: cmd.String("job"), Set: map[string]string{}}
	real, _ := repofiles.Within(filepath.Dir(file), filepath.Base(file))
	if inside, err := filepath.Rel(root, real); err == nil && filepath.IsLocal(inside) {
		ref.File = filepath.ToSlash(inside)
	}
	for _, pair := range cmd.StringSlice("set") {
		name, value, ok := strings.Cut(pair, "=")
		if ref.Set[name] = value; !ok || strings.HasPrefix(name, "secrets.") && value != "" {
			return nil, usageError(cmd, "--set takes NAME=VALUE, as in vars.MODEL=small, and never the value of a secret")
		}
	}
	return ref, nil
}
