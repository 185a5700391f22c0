package images

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"reprobe/internal/engine"
)

// The images that are pulled unless Options names others.
const (
	DefaultBase = "debian:bookworm-slim"
	DefaultNode = "node:22-bookworm-slim"
)

// The labels of a built image.
const (
	recipeLabel = "reprobe.recipe" // the hash of its Dockerfiles and their arguments
	parentLabel = "reprobe.parent" // the id of the image that it was built on
)

const baseRepository = "reprobe-base"

var (
	//go:embed base.Dockerfile
	baseDockerfile string
	//go:embed hooks.Dockerfile
	hooksDockerfile string
	//go:embed agent.Dockerfile
	agentDockerfile string
)

// Options say what Build makes, and where.
type Options struct {
	// Host is an engine's address or a Docker context. Empty means the one that docker would use.
	Host string
	// CLI is the agent to add to the base image, if any. An empty Version means the default.
	CLI, Version string
	// Base is the Debian or Ubuntu image to start from. Empty keeps a base image that is already
	// built, and otherwise means debian:bookworm-slim.
	Base string
	// Node is the image that supplies npm and Node where the host's cannot. Empty means node:22-bookworm-slim.
	Node string
	// Progress is told of each slow step. It may be nil.
	Progress io.Writer
}

// Image is an image that Build made.
type Image struct {
	Name, ID string
	// Recipe is the hash of the Dockerfiles and their arguments. Unlike the ID, it is the same on
	// every machine.
	Recipe string
}

// Build makes the base image and, on it, that of the CLI. It leaves alone what is up to date.
func Build(ctx context.Context, o Options) (Image, error) {
	var c cli
	if o.CLI != "" {
		var err error
		if c, err = findCLI(o.CLI, o.Version); err != nil {
			return Image{}, err
		}
	}
	e, err := engine.Connect(ctx, o.Host)
	if err != nil {
		return Image{}, err
	}
	defer e.Close()
	o.Node, o.Progress = cmp.Or(o.Node, DefaultNode), cmp.Or(o.Progress, io.Discard)
	b := builder{e, o}
	base, err := b.base(ctx)
	if err != nil || o.CLI == "" {
		return base, err
	}
	return b.agent(ctx, base, c)
}

// Find returns the built image of a CLI, or the base image for an empty name. Where there is none
// that this release can use, the error matches ErrNotBuilt.
func Find(ctx context.Context, host, name, version string) (Image, error) {
	repository, tag, what, command := baseRepository, baseTag(), "the base image", "reprobe images build --sandbox docker"
	if name != "" {
		c, err := findCLI(name, version)
		if err != nil {
			return Image{}, err
		}
		repository, tag, what, command = c.repository(), c.tag(), "the image of "+c.String(), c.buildCommand("docker")
	}
	e, err := engine.Connect(ctx, host)
	if err != nil {
		return Image{}, err
	}
	defer e.Close()
	found, err := e.Find(ctx, tag)
	if !errors.Is(err, engine.ErrNoImage) {
		return describe(tag, found), err
	}
	if others, _ := e.Tags(ctx, repository); len(others) > 0 { // they only improve the message
		what += " (the engine's " + others[0] + " is from another version or release)"
	}
	return Image{}, fmt.Errorf("%s is %w on %s; run `%s`", what, ErrNotBuilt, e.Address, command)
}

// Tag is the name that Build gives the image of a CLI, or the base image for an empty name.
func Tag(name, version string) (string, error) {
	if name == "" {
		return baseTag(), nil
	}
	c, err := findCLI(name, version)
	return c.tag(), err
}

// A tag holds the hash of its Dockerfiles, so that no release takes another's image for its own.
func baseTag() string            { return baseRepository + ":" + HashOf(baseDockerfile, hooksDockerfile)[:12] }
func (c cli) repository() string { return "reprobe-" + c.Name }
func (c cli) tag() string {
	return c.repository() + ":" + c.Version + "-" + HashOf(baseDockerfile, hooksDockerfile, agentDockerfile, c.Entry)[:12]
}

// HashOf names a step of a build by its inputs.
func HashOf(inputs ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", inputs)))
}

func describe(tag string, image engine.Image) Image {
	return Image{Name: tag, ID: image.ID, Recipe: image.Labels[recipeLabel]}
}

type builder struct {
	engine *engine.Engine
	Options
}

func (b builder) base(ctx context.Context) (Image, error) {
	built, err := b.engine.Find(ctx, baseTag())
	if !errors.Is(err, engine.ErrNoImage) && (err != nil || b.Base == "") {
		return describe(baseTag(), built), err
	}
	name := cmp.Or(b.Base, DefaultBase)
	from, err := b.engine.Obtain(ctx, name, b.Progress)
	if err != nil {
		return Image{}, fmt.Errorf("%w, or name another Debian or Ubuntu image with --base-image", err)
	}
	if built.Labels[parentLabel] == from.ID {
		return describe(baseTag(), built), nil
	}
	fmt.Fprintf(b.Progress, "Building %s on %s\n", baseTag(), name)
	built, err = b.engine.Build(ctx, engine.Build{
		Tags:       []string{baseTag(), baseRepository + ":latest"},
		Dockerfile: baseDockerfile + hooksDockerfile,
		Args:       map[string]string{"BASE": from.ID},
		Labels:     map[string]string{parentLabel: from.ID, recipeLabel: HashOf(baseDockerfile, name)},
	})
	if err != nil {
		return Image{}, fmt.Errorf("build the base image, which needs a Debian or Ubuntu image and its package mirror: %w", err)
	}
	return describe(baseTag(), built), nil
}

func (b builder) agent(ctx context.Context, base Image, c cli) (Image, error) {
	built, err := b.engine.Find(ctx, c.tag())
	if !errors.Is(err, engine.ErrNoImage) && (err != nil || built.Labels[parentLabel] == base.ID) {
		return describe(c.tag(), built), err
	}
	npm := b.imageNPM
	if _, err := exec.LookPath("npm"); err == nil {
		npm = hostNPM
	}
	dir, _, err := c.install(ctx, b.engine.Arch, npm, b.Progress)
	if err != nil {
		return Image{}, err
	}
	var node []byte
	if c.NeedsNode {
		if node, err = portableHostNode(ctx, b.engine.Arch); err != nil {
			fmt.Fprintf(b.Progress, "Taking Node from %s: %v\n", b.Node, err)
			node, err = b.imageNode(ctx)
		}
		if err != nil {
			return Image{}, err
		}
	}
	fmt.Fprintf(b.Progress, "Building %s\n", c.tag())
	built, err = b.engine.Build(ctx, engine.Build{
		Tags:       []string{c.tag(), c.repository() + ":" + c.Version},
		Dockerfile: agentDockerfile,
		Args:       map[string]string{"BASE": base.ID},
		Labels:     map[string]string{parentLabel: base.ID, recipeLabel: HashOf(base.Recipe, agentDockerfile, c.String())},
		Context:    func(w io.Writer) error { return writeAgent(w, path.Join("agents", c.Name), dir, node) },
	})
	if err != nil {
		return Image{}, fmt.Errorf("build the image of %s: %w", c, err)
	}
	return describe(c.tag(), built), nil
}

// writeAgent archives an installed CLI under prefix, with node in place of the native sandbox's.
func writeAgent(w io.Writer, prefix, dir string, node []byte) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == nodeFile {
			return err
		}
		return addEntry(archive, path.Join(prefix, name), filepath.Join(dir, name), entry)
	})
	if err == nil && node != nil {
		err = engine.AddEntry(archive, tar.Header{Name: path.Join(prefix, nodeFile), Mode: 0o755}, node)
	}
	return errors.Join(err, archive.Close())
}

func addEntry(archive *tar.Writer, name, source string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	var data []byte
	switch entry.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(source)
	default:
		data, err = os.ReadFile(source)
	}
	return cmp.Or(err, engine.AddEntry(archive, header, data))
}
