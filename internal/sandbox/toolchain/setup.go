package toolchain

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/moby/moby/client"

	"reprobe/internal/engine"
	"reprobe/internal/paths"
)

// nextWorkspace is a folder that setup.sh puts in the workspace's place.
const nextWorkspace = "/opt/reprobe/next"

// dependencyFile matches the names of files that say what a setup command will download. One that
// is missing here costs no correctness: the command runs again after any change.
var dependencyFile = regexp.MustCompile(`^(go\.(mod|sum|work)|package\.json|.*[.-]lock(\.json|\.yaml|b|file)?|` +
	`npm-shrinkwrap\.json|pnpm-workspace\.yaml|(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|` +
	`Pipfile|Cargo\.toml|Gemfile|pom\.xml|.*\.gradle(\.kts)?|composer\.json|.*\.csproj)$`)

// setUp returns parent with the workspace in it, after the setup command.
//
// The command may build as well as download, so it runs again whenever the workspace changes. While
// the dependency files stay the same, it does so on top of its first result, with a clean
// workspace, and finds its downloads in place.
func (b builder) setUp(ctx context.Context, parent string, ownWorkspace bool) (string, error) {
	tag := tagOf(setupRepository, setupScript, parent, b.spec.Setup, b.spec.Workspace.Hash)
	image, err := b.once(ctx, tag, func() (engine.Image, error) {
		if len(b.spec.Setup) == 0 {
			fmt.Fprintln(b.progress, "Copying the workspace into an image")
			return b.runSetup(ctx, parent, paths.Workspace, tag)
		}
		if ownWorkspace { // which a clean workspace would lose
			return b.runFirstSetup(ctx, parent, tag)
		}
		dependencies, err := b.dependencies()
		if err != nil {
			return engine.Image{}, err
		}
		firstTag := tagOf(setupRepository, setupScript, parent, b.spec.Setup, "first", dependencies)
		if first, err := b.engine.Find(ctx, firstTag); err == nil {
			fmt.Fprintln(b.progress, "The workspace has changed: running setup again, with its earlier downloads")
			if image, err := b.runSetup(ctx, first.ID, nextWorkspace, tag); err == nil || ctx.Err() != nil {
				return image, err
			}
			fmt.Fprintln(b.progress, "That failed; starting afresh, in case the command cannot run twice")
		}
		image, err := b.runFirstSetup(ctx, parent, tag)
		if err == nil {
			_, err = b.engine.ImageTag(ctx, client.ImageTagOptions{Source: image.ID, Target: firstTag})
		}
		return image, err
	})
	return image.ID, err
}

func (b builder) runFirstSetup(ctx context.Context, parent, tag string) (engine.Image, error) {
	command := strings.TrimPrefix(strings.Join(b.spec.Setup, " "), "sh -c ")
	fmt.Fprintf(b.progress, "Running setup, once and with the network: %q\n", command)
	image, err := b.runSetup(ctx, parent, paths.Workspace, tag)
	if err != nil {
		return image, fmt.Errorf("the scenario's setup command failed; correct it, or choose an image that has its tools: %w", err)
	}
	return image, nil
}

// runSetup copies the workspace to a folder, and runs setup.sh.
func (b builder) runSetup(ctx context.Context, parent, folder, tag string) (engine.Image, error) {
	argv := append([]string{"/opt/reprobe/tools/bash", "-c", engine.WithSettings + setupScript, "setup"}, b.spec.Setup...)
	job, err := b.engine.NewJob(ctx, parent, argv)
	if err != nil {
		return engine.Image{}, err
	}
	defer job.Remove()
	into, name := path.Split(folder)
	if err := job.Add(ctx, into, func(w io.Writer) error { return b.spec.Workspace.WriteTar(w, name) }); err != nil {
		return engine.Image{}, fmt.Errorf("copy the workspace: %w", err)
	}
	if err := job.Run(ctx, engine.Settings()); err != nil {
		return engine.Image{}, err
	}
	return job.Commit(ctx, tag)
}

// dependencies returns the hash of the workspace's dependency files.
func (b builder) dependencies() (string, error) {
	hash := sha256.New()
	for file, err := range b.spec.Workspace.Files() {
		if err != nil {
			return "", err
		}
		if dependencyFile.MatchString(path.Base(file.Path)) {
			fmt.Fprintf(hash, "%q %x\n", file.Path, sha256.Sum256(file.Data))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
