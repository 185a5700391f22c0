package images

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"reprobe/internal/engine"
)

// minNode is the oldest major version of Node that Gemini CLI runs on.
const minNode = 20

// npmFunc runs npm with its arguments, so that the packages end up in dir/node_modules.
type npmFunc func(ctx context.Context, dir string, args []string) error

func hostNPM(ctx context.Context, dir string, args []string) error {
	cmd := exec.CommandContext(ctx, "npm", append(args, "--prefix", dir)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("npm is not on the PATH; install Node.js, or use --sandbox docker")
	case err != nil:
		return fmt.Errorf("npm failed; check the version and `npm config get registry`:\n%s", bytes.TrimSpace(output))
	}
	return nil
}

// hostNode returns the program on the user's PATH, from behind any version manager's shim.
func hostNode(ctx context.Context) ([]byte, error) {
	output, err := exec.CommandContext(ctx, "node", "-p", `parseInt(process.versions.node) + " " + process.execPath`).Output()
	var major int
	if _, scanErr := fmt.Sscan(string(output), &major); err != nil || scanErr != nil || major < minNode {
		return nil, fmt.Errorf("there is no Node %d or later on the PATH", minNode)
	}
	_, node, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	return os.ReadFile(node)
}

// The libraries that the base image supplies. Node's own builds need no others; distributions' do.
var baseLibrary = regexp.MustCompile(`^(lib(c|m|dl|rt|pthread|atomic|gcc_s|stdc\+\+)\.so\.\d|ld-linux.*)$`)

// portableHostNode returns the host's Node if it would run in an image for arch.
func portableHostNode(ctx context.Context, arch string) ([]byte, error) {
	node, err := hostNode(ctx)
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(node))
	if err != nil || program.Machine != processors[arch].elf {
		return nil, fmt.Errorf("the host's Node is not built for linux/%s", arch)
	}
	libraries, err := program.ImportedLibraries()
	for _, library := range libraries {
		if !baseLibrary.MatchString(library) {
			return nil, fmt.Errorf("the host's Node needs %s", library)
		}
	}
	return node, err
}

// nodeJob borrows npm and Node from an image laid out like the official one.
func (b builder) nodeJob(ctx context.Context, argv ...string) (*engine.Job, error) {
	image, err := b.engine.Obtain(ctx, b.Node, b.Progress)
	if err != nil {
		return nil, fmt.Errorf("%w, or name another Node image with --node-image", err)
	}
	return b.engine.NewJob(ctx, image.ID, argv)
}

func (b builder) imageNode(ctx context.Context) (node []byte, err error) {
	job, err := b.nodeJob(ctx, "node")
	if err != nil {
		return nil, err
	}
	defer job.Remove()
	err = job.Walk(ctx, "/usr/local/bin/node", func(_ *tar.Header, content io.Reader) (err error) {
		node, err = io.ReadAll(content)
		return err
	})
	if err != nil || len(node) == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no program at /usr/local/bin/node; name another image with --node-image", b.Node), err)
	}
	return node, nil
}

func (b builder) imageNPM(ctx context.Context, dir string, args []string) error {
	argv := append([]string{"bash", "-c", engine.WithSettings + `exec "$@"`, "bash", "npm", "--prefix", "/install"}, args...)
	job, err := b.nodeJob(ctx, argv...)
	if err != nil {
		return err
	}
	defer job.Remove()
	if err := job.Run(ctx, engine.Settings()); err != nil {
		return fmt.Errorf("npm failed in %s: %w", b.Node, err)
	}
	return job.Walk(ctx, "/install/node_modules", extractTo(dir))
}
