package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/guestbin"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
)

// podRepository names no registry that a node could be tricked into pulling from.
const podRepository = "localhost/reprobe-pod"

// podDockerfile lets an image tell a run that has no engine what Prepare found out.
const podDockerfile = `ARG PARENT
FROM ${PARENT}
ARG RECIPE
ARG HAS_WORKSPACE
ENV ` + supervisor.RecipeVariable + `=${RECIPE} ` + supervisor.WorkspaceVariable + `=${HAS_WORKSPACE}
`

// HasOwnFiles reports whether the image may hold files in the workspace or the home folder.
func (s Spec) HasOwnFiles() bool { return s.Image != "" || s.buildsOnWorkspace() }

func (s Spec) buildsOnWorkspace() bool { return s.Dockerfile != "" || len(s.Setup) > 0 }

// forPod leaves the workspace out where it can be sent, so that an edit needs no new image.
func (s Spec) forPod() (_ Spec, err error) {
	if !s.buildsOnWorkspace() {
		s.Workspace, err = workspace.New(nil, false)
	}
	return s, err
}

var notInTag = regexp.MustCompile(`[^\w.-]`)

// PodImageName is the name of BuildForPod's image in a repository, or on a node for an empty one. It
// follows from the inputs alone, so a run on any system finds what another one built.
func PodImageName(spec Spec, repository string) (string, error) {
	spec, err := spec.forPod()
	if err != nil {
		return "", err
	}
	kit, err := images.Tag(spec.CLI, spec.CLIVersion)
	if err != nil {
		return "", err
	}
	what := "base"
	if spec.CLI != "" {
		what = notInTag.ReplaceAllString(spec.CLI+"-"+spec.CLIVersion, "-")
	}
	inputs := images.HashOf(kit, spec.Image, spec.Dockerfile, spec.Setup, spec.Workspace.Hash,
		toolsDockerfile, setupScript, trialDockerfile, adoptScript, podDockerfile, guestbin.SourceHash())
	return fmt.Sprintf("%s:%s-%.16s", cmp.Or(repository, podRepository), what, inputs), nil
}

// BuildForPod builds the image of a pod, and returns its name on the engine.
func BuildForPod(ctx context.Context, e *engine.Engine, spec Spec, progress io.Writer) (string, error) {
	name, err := PodImageName(spec, "")
	if err == nil {
		spec, err = spec.forPod()
	}
	if err != nil {
		return "", err
	}
	image, err := Prepare(ctx, e, spec, progress)
	if err != nil {
		return "", err
	}
	// The base under a name can change, so the engine's cache decides whether there is work to do.
	_, err = e.Build(ctx, engine.Build{Tags: []string{name}, Dockerfile: podDockerfile, Offline: true, Args: map[string]string{
		"PARENT": image.ID, "RECIPE": image.Recipe, "HAS_WORKSPACE": fmt.Sprint(image.HasWorkspace && spec.buildsOnWorkspace()),
	}})
	return name, err
}
