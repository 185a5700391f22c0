package main

import (
	"context"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"reprobe/internal/sandbox"
	"reprobe/internal/sandbox/kube"
	"reprobe/internal/session"
	"reprobe/internal/util/atomicfile"
)

// kubeFlags also come from variables, which is how an exported Go test gets them.
func kubeFlags() []cli.Flag {
	const category = "With --sandbox kubernetes:"
	text := func(name, usage string, check func(string) error) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Usage: usage, Validator: check,
			Sources: cli.EnvVars("REPROBE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))}
	}
	return []cli.Flag{
		text("kube-context", "the kubeconfig's context of this `NAME`, in place of the current one", nil),
		text("kube-namespace", "the `NAMESPACE` of the pods, in place of the context's", nil),
		text("kube-repository", "the `REPOSITORY` that `images push` was given; without it the nodes must hold the images",
			func(repository string) error {
				if repository == "" { // as in a variable that is set to nothing
					return nil
				}
				return sandbox.CheckRepository(repository)
			}),
		text("kube-pod-template", "a Pod's `FILE`, with a node selector, tolerations, a runtime class or pull secrets",
			kube.CheckTemplate),
		text("kube-allow", "`SYS_ADMIN` gives that capability, and no seccomp profile, to the pods of an agent with its own sandbox",
			must(kube.SysAdmin, func(name string) bool { return name == "" || name == kube.SysAdmin })),
		&cli.DurationFlag{Category: category, Name: "kube-wait", Value: kube.DefaultWait, Sources: cli.EnvVars("REPROBE_KUBE_WAIT"),
			Usage:     "how long a pod may take to start",
			Validator: must("above 0, as in 10m", func(d time.Duration) bool { return d > 0 })},
	}
}

func kubeOptions(cmd *cli.Command) kube.Options {
	return kube.Options{
		Context: cmd.String("kube-context"), Namespace: cmd.String("kube-namespace"), Repository: cmd.String("kube-repository"),
		Template: cmd.String("kube-pod-template"), Allow: cmd.String("kube-allow"), Wait: cmd.Duration("kube-wait"),
	}
}

func (a *app) podImageCommands() []*cli.Command {
	const about = `It builds on a Docker engine, and always includes the base image. AGENT is a built-in CLI, or a
manifest that names an image. Run it again after each upgrade of Reprobe.

Example:
  reprobe images `
	flags := func(own ...cli.Flag) []cli.Flag {
		return append(append(own, buildFlags()...), trustFlag(),
			listFlag("scenario", "a `SCENARIO` with an image, dockerfile or setup of its own"))
	}
	return []*cli.Command{{
		Name: "export", Usage: "write the images of a cluster's pods to an archive, to load into its nodes", ArgsUsage: "[AGENT...]",
		Description: about + "export " + exampleCLI.Name + " --out images.tar",
		Flags:       flags(&cli.StringFlag{Name: "out", Usage: "the archive's `FILE`"}),
		Action:      a.exportImages,
	}, {
		Name: "push", Usage: "push the images of a cluster's pods, with your own registry login", ArgsUsage: "REPOSITORY [AGENT...]",
		Description: about + "push registry.example/team/reprobe " + exampleCLI.Name,
		Flags:       flags(),
		Action:      a.pushImages,
	}}
}

func (a *app) exportImages(ctx context.Context, cmd *cli.Command) error {
	path := cmd.String("out")
	if path == "" {
		return usageError(cmd, "name the archive with --out FILE.tar")
	}
	if err := atomicfile.Check(path); err != nil {
		return err
	}
	err := a.publishImages(cmd, cmd.Args().Slice(), func(o sandbox.Options, specs []sandbox.Spec) ([]sandbox.PodImage, error) {
		return sandbox.Export(ctx, o, specs, path)
	})
	if err == nil {
		a.printf("Wrote %s. Load it into every node, as with `ctr --namespace k8s.io images import` or "+
			"`kind load image-archive`.\n", path)
		a.next("reprobe", "doctor", "--sandbox", "kubernetes")
	}
	return err
}

func (a *app) pushImages(ctx context.Context, cmd *cli.Command) error {
	repository := cmd.Args().First()
	if err := sandbox.CheckRepository(repository); err != nil {
		return usageError(cmd, "%v", err)
	}
	err := a.publishImages(cmd, cmd.Args().Tail(), func(o sandbox.Options, specs []sandbox.Spec) ([]sandbox.PodImage, error) {
		return sandbox.Push(ctx, o, specs, repository)
	})
	if err == nil {
		a.next("reprobe", "doctor", "--sandbox", "kubernetes", "--kube-repository", repository)
	}
	return err
}

func (a *app) publishImages(cmd *cli.Command, names []string,
	publish func(sandbox.Options, []sandbox.Spec) ([]sandbox.PodImage, error)) error {
	out := &struct {
		Images []sandbox.PodImage `json:"images"`
	}{Images: []sandbox.PodImage{}}
	a.result = out
	agents, err := agentsToBuild(cmd, names)
	if err != nil {
		return err
	}
	specs, err := a.options(cmd, nil).PodSpecs(agents, cmd.StringSlice("scenario"))
	if err != nil {
		return err
	}
	published, err := publish(a.options(cmd, nil).Sandbox, specs)
	for _, image := range published {
		out.Images = append(out.Images, image)
		a.printf("%s\n", strings.TrimSpace(image.Name+" "+image.Digest))
	}
	return session.Inconclusive.Wrap(err)
}
