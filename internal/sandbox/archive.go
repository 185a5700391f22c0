package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"reprobe/internal/engine"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/util/atomicfile"
)

// PodImage is an image that was made for a cluster.
type PodImage struct {
	Name   string `json:"name"`
	Digest string `json:"digest,omitempty"` // in the registry, if it was pushed
}

// Export builds the pods' images of specs on the first engine, and writes them as `docker save` does.
func Export(ctx context.Context, o Options, specs []Spec, path string) ([]PodImage, error) {
	e, err := engine.Connect(ctx, o.Engines()[0])
	if err != nil {
		return nil, err
	}
	defer e.Close()
	var names []string
	var saved []PodImage
	for _, spec := range specs {
		contents, err := spec.toolchain()
		if err == nil {
			_, err = buildForDocker(ctx, o, &Install{Agent: spec.CLI, Version: spec.CLIVersion})
		}
		if err != nil {
			return nil, err
		}
		name, err := toolchain.BuildForPod(ctx, e, contents, cmp.Or(o.Progress, io.Discard))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names, saved = append(names, name), append(saved, PodImage{Name: name})
		}
	}
	archive, err := e.ImageSave(ctx, names)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if err := atomicfile.Copy(path, archive); err != nil {
		return nil, err
	}
	return saved, nil
}

// CheckRepository refuses a name without a registry, for which a cluster and a push might assume different ones.
func CheckRepository(repository string) error {
	if _, err := name.NewRepository(repository, name.StrictValidation); err != nil {
		return fmt.Errorf("%q is not a repository; give its registry and no tag, as in registry.example/team/reprobe", repository)
	}
	return nil
}

// Push is Export into a registry, with the login that `docker login` or `podman login` stored.
func Push(ctx context.Context, o Options, specs []Spec, repository string) (pushed []PodImage, err error) {
	dir, err := os.MkdirTemp("", "reprobe-push-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	archive := filepath.Join(dir, "images.tar")
	saved, err := Export(ctx, o, specs, archive)
	for _, image := range saved {
		target := repository + image.Name[strings.LastIndex(image.Name, ":"):]
		fmt.Fprintf(cmp.Or(o.Progress, io.Discard), "Pushing %s\n", target)
		digest, err := push(ctx, archive, image.Name, target)
		if err != nil {
			return pushed, fmt.Errorf("push %s: %w; check the name, and log in to its registry with `docker login`", target, err)
		}
		pushed = append(pushed, PodImage{Name: target, Digest: digest})
	}
	return pushed, err
}

func push(ctx context.Context, archive, source, target string) (string, error) {
	from, err := name.NewTag(source)
	if err != nil {
		return "", err
	}
	to, err := name.NewTag(target)
	if err != nil {
		return "", err
	}
	image, err := tarball.ImageFromPath(archive, &from)
	if err != nil {
		return "", err
	}
	if err := remote.Write(to, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", err
	}
	digest, err := image.Digest()
	return digest.String(), err
}
