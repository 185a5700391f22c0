// Package toolchain makes the image of a trial: the user's toolchain or Reprobe's base, the agent
// CLI, the result of the setup command, a workspace that is too large to send, and the guest.
// Each step is tagged with the hash of its inputs, and so is done once.
package toolchain

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/guestbin"
	"reprobe/internal/paths"
	"reprobe/internal/sandbox/workspace"
	"reprobe/internal/supervisor"
	"reprobe/internal/util/dispatch"
)

// The repositories of the steps' images, in the order in which they are built.
const (
	dockerfileRepository = "reprobe-dockerfile"
	toolsRepository      = "reprobe-tools"
	setupRepository      = "reprobe-setup"
	trialRepository      = "reprobe-trial"
)

var (
	//go:embed tools.Dockerfile
	toolsDockerfile string
	//go:embed trial.Dockerfile
	trialDockerfile string
	//go:embed adopt.sh
	adoptScript string
	//go:embed setup.sh
	setupScript string
)

// Spec says what an image holds. At most one of Image and Dockerfile is set.
type Spec struct {
	CLI, CLIVersion   string // a built-in agent that `reprobe images build` installed; empty for others
	Image, Dockerfile string // Dockerfile is the file's text, and the fixture is its context
	Setup             []string
	Workspace         *workspace.Base
}

// Image is ready for trials.
type Image struct {
	engine.Image
	Tag string
	// Recipe is the hash of the Dockerfiles, their arguments and the setup command. The workspace's
	// content and the guest are no part of it.
	Recipe string
	// Whether these folders hold files, which a tmpfs would hide.
	HasWorkspace, HasHome bool
}

// Prepare builds the image, or finds it built. The error matches images.ErrNotBuilt where
// `reprobe images build` must come first.
func Prepare(ctx context.Context, e *engine.Engine, spec Spec, progress io.Writer) (Image, error) {
	kit, err := images.Find(ctx, e.Host, spec.CLI, spec.CLIVersion)
	if err != nil {
		return Image{}, err
	}
	b := builder{e, spec, progress}
	image := Image{Recipe: images.HashOf(kit.Recipe, spec.Image, spec.Dockerfile, spec.Setup)}
	parent, ownWorkspace := kit.ID, false
	if spec.Image != "" || spec.Dockerfile != "" {
		if parent, err = b.addTools(ctx, kit.ID); err != nil {
			return Image{}, err
		}
		if ownWorkspace, image.HasHome, err = b.findOwnFiles(ctx, parent); err != nil {
			return Image{}, err
		}
	}
	image.HasHome = image.HasHome || len(spec.Setup) > 0
	image.HasWorkspace = image.HasHome || ownWorkspace || spec.Workspace.Large()
	if image.HasWorkspace {
		if parent, err = b.setUp(ctx, parent, ownWorkspace); err != nil {
			return Image{}, err
		}
	}
	image.Tag, image.Image, err = b.finish(ctx, parent)
	return image, err
}

// Prune removes the images that Prepare made, but for those that a container is using, and
// returns how many it removed.
func Prune(ctx context.Context, e *engine.Engine) (int, error) {
	removed := 0
	for _, repository := range []string{podRepository, trialRepository, setupRepository, toolsRepository, dockerfileRepository} {
		tags, err := e.Tags(ctx, repository)
		if err != nil {
			return removed, err
		}
		for _, tag := range tags {
			switch _, err := e.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true}); {
			case err == nil:
				removed++
			case !errdefs.IsConflict(err) && !errdefs.IsNotFound(err):
				return removed, err
			}
		}
	}
	return removed, nil
}

type builder struct {
	engine   *engine.Engine
	spec     Spec
	progress io.Writer
}

// addTools returns the user's image with the kit's /opt/reprobe in it.
func (b builder) addTools(ctx context.Context, kit string) (string, error) {
	own, err := b.usersImage(ctx)
	if err != nil {
		return "", err
	}
	for _, volume := range own.Volumes {
		for _, ours := range []string{paths.Workspace, paths.Home, path.Dir(supervisor.AgentsDir)} {
			if strings.HasPrefix(ours+"/", strings.TrimSuffix(volume, "/")+"/") {
				return "", fmt.Errorf("the image declares VOLUME %s, "+
					"which would lose what Reprobe puts in %s; build it without that line", volume, ours)
			}
		}
	}
	tag := tagOf(toolsRepository, toolsDockerfile, kit, own.ID)
	image, err := b.once(ctx, tag, func() (engine.Image, error) {
		fmt.Fprintf(b.progress, "Adding %s to %s\n", cmp.Or(b.spec.CLI, "strace"), cmp.Or(b.spec.Image, "the Dockerfile's image"))
		// Offline, since the image's own ONBUILD steps run here, and need nobody's word.
		return b.engine.Build(ctx, engine.Build{Tags: []string{tag}, Dockerfile: toolsDockerfile, Offline: true,
			Args: map[string]string{"KIT": kit, "PARENT": own.ID}})
	})
	return image.ID, err
}

func (b builder) usersImage(ctx context.Context) (engine.Image, error) {
	if b.spec.Image != "" {
		return b.engine.Obtain(ctx, b.spec.Image, b.progress)
	}
	tag := tagOf(dockerfileRepository, b.spec.Dockerfile, b.spec.Workspace.Hash)
	return b.once(ctx, tag, func() (engine.Image, error) {
		fmt.Fprintln(b.progress, "Building the scenario's Dockerfile")
		image, err := b.engine.Build(ctx, engine.Build{
			Tags: []string{tag}, Dockerfile: b.spec.Dockerfile,
			Context: func(w io.Writer) error { return b.spec.Workspace.WriteTar(w, ".") },
		})
		if err != nil {
			advice := "correct it"
			if strings.Contains(b.spec.Dockerfile, "--mount") || strings.Contains(b.spec.Dockerfile, "<<") ||
				strings.Contains(err.Error(), "BuildKit") {
				advice = "if it needs BuildKit, build it with `docker build` and name the result in `image:`"
			}
			return image, fmt.Errorf("the scenario's Dockerfile does not build; %s: %w", advice, err)
		}
		return image, nil
	})
}

// findOwnFiles looks for files that the user's image keeps in the workspace and the home folder.
func (b builder) findOwnFiles(ctx context.Context, image string) (workspace, home bool, err error) {
	job, err := b.engine.NewJob(ctx, image, []string{"never-run"})
	if err != nil {
		return false, false, err
	}
	defer job.Remove()
	if workspace, err = job.HasFiles(ctx, paths.Workspace); err != nil {
		return false, false, err
	}
	home, err = job.HasFiles(ctx, paths.Home)
	return workspace, home, err
}

// finish adds this release's guest, so that no image is ever stale.
func (b builder) finish(ctx context.Context, parent string) (string, engine.Image, error) {
	path, err := guestbin.Path(ctx, b.engine.Arch, true)
	if err != nil {
		return "", engine.Image{}, err
	}
	guest, err := os.ReadFile(path)
	if err != nil {
		return "", engine.Image{}, err
	}
	tag := tagOf(trialRepository, trialDockerfile, adoptScript, parent, sha256.Sum256(guest))
	image, err := b.once(ctx, tag, func() (engine.Image, error) {
		return b.engine.Build(ctx, engine.Build{
			Tags: []string{tag}, Dockerfile: trialDockerfile, Args: map[string]string{"PARENT": parent}, Offline: true,
			Context: func(w io.Writer) error {
				archive := tar.NewWriter(w)
				return errors.Join(
					engine.AddEntry(archive, tar.Header{Name: "guest", Mode: 0o755}, guest),
					engine.AddEntry(archive, tar.Header{Name: "adopt.sh", Mode: 0o644}, []byte(adoptScript)),
					archive.Close())
			},
		})
	})
	if err != nil {
		return "", image, fmt.Errorf("add the supervisor to the image: %w", err)
	}
	return tag, image, nil
}

// once returns the image with that tag, and calls build only if there is none.
func (b builder) once(ctx context.Context, tag string, build func() (engine.Image, error)) (engine.Image, error) {
	image, err := b.engine.Find(ctx, tag)
	if !errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	unlock, err := lock(ctx, images.HashOf(b.engine.Address, tag))
	if err != nil {
		return image, err
	}
	defer unlock()
	if image, err = b.engine.Find(ctx, tag); !errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	return build()
}

// lock keeps two runs on this machine from building one step at once. Each would get an id of its
// own, and the run whose tag was overwritten could not be resumed.
func lock(ctx context.Context, name string) (unlock func(), err error) {
	cache, err := images.CacheDir()
	var file *os.File
	if err == nil {
		_ = os.MkdirAll(cache, 0o755) // if this fails, so does the open
		file, err = os.OpenFile(filepath.Join(cache, name+".lock"), os.O_RDONLY|os.O_CREATE, 0o644)
	}
	if err != nil {
		return func() {}, nil // a Docker sandbox needs no writable cache
	}
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if dispatch.Sleep(ctx, 100*time.Millisecond) != nil {
			return nil, errors.Join(ctx.Err(), file.Close())
		}
	}
	return func() {
		// Whoever still waits on this file will find the image, and build nothing.
		_ = os.Remove(file.Name())
		file.Close()
	}, nil
}

func tagOf(repository string, inputs ...any) string {
	return repository + ":" + images.HashOf(inputs...)[:20]
}
