package engine

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"reprobe/internal/supervisor"
)

// Job is a container that does one step of a build, as root and with the network. No trial runs in one.
type Job struct {
	engine *Engine
	id     string
}

// NewJob creates a job, which the caller must Remove. It need not be run to be read.
func (e *Engine) NewJob(ctx context.Context, image string, argv []string) (*Job, error) {
	network, err := e.buildNetwork(ctx)
	if err != nil {
		return nil, err
	}
	created, err := e.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name: ContainerName(),
		Config: &container.Config{
			Image: image, Entrypoint: argv, User: "0:0", WorkingDir: "/",
			OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		},
		HostConfig: &container.HostConfig{
			NetworkMode: container.NetworkMode(network),
			SecurityOpt: []string{"no-new-privileges"},
			LogConfig:   container.LogConfig{Type: "none"},
			Resources:   container.Resources{Ulimits: e.Ulimits()},
		},
	})
	if err != nil {
		return nil, err
	}
	return &Job{e, created.ID}, nil
}

// Add unpacks a tar archive in a folder of the container.
func (j *Job) Add(ctx context.Context, folder string, write func(io.Writer) error) error {
	archive := Stream(write)
	defer archive.Close()
	_, err := j.engine.CopyToContainer(ctx, j.id, client.CopyToContainerOptions{DestinationPath: folder, Content: archive})
	return err
}

// Run runs the command to its end. Unlike the environment, its input is recorded nowhere. An error
// ends with the last of its output.
func (j *Job) Run(ctx context.Context, input []byte) error {
	stream, err := j.engine.StartAttached(ctx, j.id)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	go func() {
		// A command that leaves its input unread is judged by its exit code.
		_, _ = stream.Conn.Write(input)
		_ = stream.CloseWrite()
	}()
	var output supervisor.Tail
	_, _ = stdcopy.StdCopy(&output, &output, stream.Reader) // the wait reports a lost engine
	wait := j.engine.ContainerWait(ctx, j.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return err
	case exit := <-wait.Result:
		if exit.StatusCode != 0 {
			return fmt.Errorf("exit status %d\n%s", exit.StatusCode, output.Text())
		}
		return nil
	}
}

// Commit keeps the container's files as an image.
func (j *Job) Commit(ctx context.Context, tag string) (Image, error) {
	committed, err := j.engine.ContainerCommit(ctx, j.id, client.ContainerCommitOptions{Reference: tag, Config: &container.Config{}})
	if err != nil {
		return Image{}, err
	}
	return j.engine.Find(ctx, committed.ID)
}

// Walk calls visit for a path in the container and all that is below it, until visit returns an
// error. Names start at the path's last element.
func (j *Job) Walk(ctx context.Context, path string, visit func(*tar.Header, io.Reader) error) error {
	copied, err := j.engine.CopyFromContainer(ctx, j.id, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	return WalkTar(copied.Content, visit)
}

// WalkTar calls visit for each entry of an archive, until visit returns an error.
func WalkTar(r io.Reader, visit func(*tar.Header, io.Reader) error) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

// HasFiles reports whether there is anything but folders below a path in the container.
func (j *Job) HasFiles(ctx context.Context, path string) (bool, error) {
	found := errors.New("found a file")
	err := j.Walk(ctx, path, func(header *tar.Header, _ io.Reader) error {
		if header.Typeflag != tar.TypeDir {
			return found
		}
		return nil
	})
	if errors.Is(err, found) || errdefs.IsNotFound(err) {
		return errors.Is(err, found), nil
	}
	return false, err
}

// Remove ends and removes the container. What it fails to remove, a later Sweep does.
func (j *Job) Remove() { _ = j.engine.Discard(j.id) }
