package engine

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/build"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"reprobe/internal/supervisor"
)

// ErrNoImage means that the engine does not hold an image.
var ErrNoImage = errors.New("no such image")

// proxyVariables are the host's settings that every build is given. Engines keep these names, and
// no others, out of an image's history.
var proxyVariables = strings.Fields("HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy")

// Image is an image that an engine holds.
type Image struct {
	ID     string
	Arch   string
	Labels map[string]string
	// Volumes are the folders whose changes no container of this image keeps.
	Volumes        []string
	HasHealthcheck bool
}

// Find returns the image of that name or id, or ErrNoImage.
func (e *Engine) Find(ctx context.Context, name string) (Image, error) {
	found, err := e.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return Image{}, ErrNoImage
	}
	if err != nil {
		return Image{}, fmt.Errorf("look up the image %s: %w", name, err)
	}
	image := Image{ID: found.ID, Arch: found.Architecture}
	if found.Config != nil {
		image.Labels, image.Volumes = found.Config.Labels, slices.Sorted(maps.Keys(found.Config.Volumes))
		image.HasHealthcheck = found.Config.Healthcheck != nil
	}
	return image, nil
}

// Obtain returns an image that the user named, and pulls it if the engine lacks it.
func (e *Engine) Obtain(ctx context.Context, name string, progress io.Writer) (Image, error) {
	image, err := e.Find(ctx, name)
	if errors.Is(err, ErrNoImage) {
		fmt.Fprintf(progress, "Pulling %s\n", name)
		if err := e.pull(ctx, name); err != nil {
			return Image{}, fmt.Errorf("the engine has no image %s and cannot pull it (%w); "+
				"check the name, or `docker pull` or build it first", name, err)
		}
		image, err = e.Find(ctx, name)
	}
	if err == nil && image.Arch != e.Arch {
		// Under an emulator, strace would see the emulator's system calls, or none.
		return Image{}, fmt.Errorf("the image %s is for %s, but the engine runs on %s; pull or build it with --platform linux/%s",
			name, image.Arch, e.Arch, e.Arch)
	}
	return image, err
}

func (e *Engine) pull(ctx context.Context, name string) error {
	stream, err := e.ImagePull(ctx, name, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	defer stream.Close()
	return follow(stream, io.Discard)
}

// Build describes one `docker build`.
type Build struct {
	Tags         []string
	Dockerfile   string
	Args, Labels map[string]string
	Offline      bool // for steps that download nothing
	// Context writes the other files as a tar archive. It may be nil.
	Context func(io.Writer) error
}

// dockerfileName cannot be mistaken for a file of the context.
const dockerfileName = ".reprobe.Dockerfile"

// Build makes an image. An error ends with the last of the build's output.
func (e *Engine) Build(ctx context.Context, b Build) (Image, error) {
	network, err := e.buildNetwork(ctx)
	if err != nil {
		return Image{}, err
	}
	if b.Offline {
		network = "none"
	}
	args := map[string]*string{}
	for name, value := range b.Args {
		args[name] = &value
	}
	for _, name := range proxyVariables {
		if value := os.Getenv(name); value != "" {
			args[name] = &value
		}
	}
	files := Stream(b.writeContext)
	defer files.Close()
	result, err := e.ImageBuild(ctx, files, client.ImageBuildOptions{
		Tags: b.Tags, Dockerfile: dockerfileName, BuildArgs: args, Labels: b.Labels,
		NetworkMode: network, Remove: true, ForceRemove: true, Version: build.BuilderV1,
	})
	if err != nil {
		return Image{}, err
	}
	defer result.Body.Close()
	var output supervisor.Tail
	if err := follow(result.Body, &output); err != nil {
		return Image{}, fmt.Errorf("%w\n%s", err, output.Text())
	}
	return e.Find(ctx, b.Tags[0])
}

func (b Build) writeContext(w io.Writer) error {
	archive := tar.NewWriter(w)
	if err := AddEntry(archive, tar.Header{Name: dockerfileName, Mode: 0o644}, []byte(b.Dockerfile)); err != nil {
		return err
	}
	if b.Context == nil {
		return archive.Close()
	}
	// Without the trailer that Close writes, the two archives read as one.
	if err := archive.Flush(); err != nil {
		return err
	}
	return b.Context(w)
}

// CopyTo gives another engine the image that has this tag, unless it holds it.
func (e *Engine) CopyTo(ctx context.Context, other *Engine, tag string, image Image, progress io.Writer) error {
	if _, err := other.Find(ctx, image.ID); !errors.Is(err, ErrNoImage) {
		return err
	}
	if other.Arch != image.Arch {
		return fmt.Errorf("it runs on %s, and the image is for %s", other.Arch, image.Arch)
	}
	fmt.Fprintf(progress, "Copying the trial image to %s\n", other.Address)
	saved, err := e.ImageSave(ctx, []string{tag})
	if err != nil {
		return err
	}
	defer saved.Close()
	loaded, err := other.ImageLoad(ctx, saved, client.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	defer loaded.Close()
	if err := follow(loaded, io.Discard); err != nil {
		return err
	}
	if _, err = other.Find(ctx, image.ID); errors.Is(err, ErrNoImage) {
		return errors.New("it gives the image another id; the engines must use the same kind of image store")
	}
	return err
}

// Tags returns the names that the engine holds in a repository.
func (e *Engine) Tags(ctx context.Context, repository string) ([]string, error) {
	list, err := e.ImageList(ctx, client.ImageListOptions{})
	var tags []string
	for _, image := range list.Items {
		for _, tag := range image.RepoTags {
			// Podman spells names out in full.
			if !strings.HasPrefix(tag, repository+":") {
				tag = strings.TrimPrefix(strings.TrimPrefix(tag, "docker.io/library/"), "localhost/")
			}
			if strings.HasPrefix(tag, repository+":") {
				tags = append(tags, tag)
			}
		}
	}
	return tags, err
}

// follow reads an engine's progress messages to their end, and returns the error among them.
func follow(stream io.Reader, output io.Writer) error {
	for decoder := json.NewDecoder(stream); ; {
		var message jsonstream.Message
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
		fmt.Fprint(output, message.Stream)
	}
}

// Stream returns a reader of what write writes. Closing it stops the writer.
func Stream(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	return r
}

// AddEntry writes a file, a folder or a link into an archive. The header needs no size.
func AddEntry(archive *tar.Writer, header tar.Header, data []byte) error {
	header.Size = int64(len(data))
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}
