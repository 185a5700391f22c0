package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"reprobe/internal/paths"
	"reprobe/internal/sandbox/kube"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/supervisor"
)

// A cluster is shared and may be paid for, so Auto never chooses it.
var kubernetesKind = Kind{
	Name: "kubernetes", Title: "Kubernetes", OnlyByName: true,
	Open: newKubernetes, Reach: reachDocker, Build: buildForKubernetes, Needs: kubernetesNeeds,
}

// firstPodKept is well within the time for which a supervisor waits for its host's first word.
const firstPodKept = 30 * time.Second

// kubernetes gives each trial a fresh pod.
type kubernetes struct {
	*kube.Cluster
	repository string

	mu     sync.Mutex
	firsts map[string]*kube.Stream // the first pod of each image, for what it told of it
	// dropFirst closes the pod that Prepare started to learn about an image, unless a trial has taken it.
	dropFirst func()
}

// newKubernetes first removes the pods of runs that have died.
func newKubernetes(ctx context.Context, options Options) (Backend, error) {
	progress := cmp.Or(options.Progress, io.Discard)
	cluster, err := kube.Connect(ctx, options.Kube, progress)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Pods run in %s\n", cluster)
	if err := cluster.Sweep(ctx); err != nil {
		fmt.Fprintf(progress, "Could not remove the pods of an earlier run: %v\n", err)
	}
	return &kubernetes{Cluster: cluster, repository: options.Kube.Repository, firsts: map[string]*kube.Stream{}, dropFirst: func() {}}, nil
}

// Prepare builds nothing: a run may have no engine at hand, as inside the cluster.
func (k *kubernetes) Prepare(ctx context.Context, spec Spec) (*Template, error) {
	contents, err := spec.toolchain()
	if err != nil {
		return nil, err
	}
	name, err := toolchain.PodImageName(contents, k.repository)
	if err != nil {
		return nil, err
	}
	plan := &kube.Plan{
		Image: kube.Image{Name: name, Remedy: k.imageRemedy(contents)}, Capabilities: capabilities, InnerSandbox: spec.InnerSandbox,
		Memory: spec.Limits.Memory + spec.Limits.Disk + harnessMemory, Disk: spec.Limits.Disk,
		MemoryDirs: []string{"/tmp", "/var/tmp", "/dev/shm"},
	}
	if !contents.HasOwnFiles() {
		plan.MemoryDirs = append(plan.MemoryDirs, paths.Home, paths.Workspace)
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	first := make(chan *kube.Stream, 1)
	if k.firsts[name] == nil {
		k.dropFirst() // a quota may have room for only one
		stream, err := k.Start(ctx, plan)
		if err != nil {
			return nil, err
		}
		k.firsts[name] = stream
		k.keep(first, stream)
	}
	image := k.firsts[name]
	plan.Image.ID = image.ImageID
	return &Template{
		Start: func(ctx context.Context) (io.ReadWriteCloser, error) {
			select {
			case stream := <-first:
				return stream, nil
			default:
			}
			stream, err := k.Start(ctx, plan)
			if err != nil {
				return nil, err
			}
			return stream, nil
		},
		SlowToStart: true, Crowded: k.Crowded(),
		HasWorkspace: image.HasWorkspace, ImageDigest: plan.Image.Digest(), ImageRecipe: image.Recipe,
	}, nil
}

// keep offers an image's first pod to the first trial, for a while.
func (k *kubernetes) keep(first chan *kube.Stream, stream *kube.Stream) {
	first <- stream
	drop := func() {
		select {
		case stream := <-first:
			stream.Close()
		default:
		}
	}
	k.dropFirst = drop
	go func() {
		select {
		case <-time.After(firstPodKept):
		case <-k.Crowded():
		}
		drop()
	}()
}

func (k *kubernetes) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropFirst()
	return k.Cluster.Close()
}

func (k *kubernetes) imageRemedy(contents toolchain.Spec) string {
	var what string
	if contents.CLI != "" {
		what = fmt.Sprintf(" %s --agent-version %s", contents.CLI, contents.CLIVersion)
	} else if contents.HasOwnFiles() {
		what = " AGENT"
	}
	if contents.HasOwnFiles() {
		what += " --scenario SCENARIO"
	}
	if k.repository != "" {
		return fmt.Sprintf("with this release of Reprobe, run `reprobe images push %s%s`, "+
			"and name any pull secret in the pod template", k.repository, what)
	}
	return fmt.Sprintf("with this release of Reprobe, run `reprobe images push REPOSITORY%s` and pass --kube-repository, "+
		"or load the archive of `reprobe images export%[1]s --out FILE` into every node", what)
}

func buildForKubernetes(ctx context.Context, o Options, agent *Install) (string, error) {
	if _, err := buildForDocker(ctx, o, agent); err != nil {
		return "", err
	}
	return "is built; give it to the cluster with `reprobe images push` or `reprobe images export`", nil
}

func kubernetesNeeds(ctx context.Context, options Options) []Need {
	options.Progress = nil
	backend, err := newKubernetes(ctx, options)
	if err != nil {
		return []Need{{Name: "cluster", Err: err}}
	}
	defer backend.Close()
	needs := []Need{{Name: "cluster", Found: fmt.Sprint(backend) + ", with every permission"}}
	try := func(spec Spec) (string, error) {
		spec.Limits = supervisor.Limits{Memory: 64 << 20, Disk: 16 << 20}
		template, err := backend.Prepare(ctx, spec)
		if err != nil {
			return "", err
		}
		pod, err := template.Start(ctx)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%.19s", template.ImageDigest), pod.Close()
	}
	digest, err := try(Spec{})
	if needs = append(needs, Need{Name: "pod", Found: "it started from " + digest + ", and has only loopback", Err: err}); err != nil {
		return needs
	}
	_, err = try(Spec{InnerSandbox: true})
	return append(needs, Need{Name: "user namespaces", Found: "an agent can start a sandbox of its own", Err: err, Optional: true})
}
