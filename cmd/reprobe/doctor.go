package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"reprobe/images"
	"reprobe/internal/agent"
	"reprobe/internal/sandbox"
	"reprobe/internal/sandbox/engine"
	"reprobe/internal/trial"
	"reprobe/observe"
	"reprobe/observe/record"
	"reprobe/scenarios"
)

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check the sandboxes, images and keys, and give the remedy for what is missing",
		Description: `It ends each sandbox's checks with a real trial of the fake agent, and calls no model.
Exits 3 unless a sandbox works: the one that --sandbox names, or either.

Example:
  reprobe doctor --sandbox docker`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "sandbox", Value: sandboxAuto, Usage: "docker, native, or auto for both"},
			dockerHostFlag(),
		},
		Action: a.runDoctor,
	}
}

// The states of a check. What is absent is needed only by some users.
const (
	checkOK     = "ok"
	checkAbsent = "absent"
	checkFailed = "failed"
)

type doctorOutput struct {
	OK        bool          `json:"ok"`
	Sandboxes []string      `json:"sandboxes"` // those that work
	Checks    []doctorCheck `json:"checks"`
}

type doctorCheck struct {
	Area   string `json:"area"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// doctor prints each check as it is made, since some take seconds.
type doctor struct {
	app  *app
	out  *doctorOutput
	area string
}

func (a *app) runDoctor(ctx context.Context, cmd *cli.Command) error {
	d := &doctor{app: a, out: &doctorOutput{Sandboxes: []string{}, Checks: []doctorCheck{}}}
	a.result = d.out
	if cmd.Args().Present() {
		return usageError(cmd, "unexpected argument %q", cmd.Args().First())
	}
	chosen, err := sandboxFlag(cmd)
	if err != nil {
		return err
	}
	a.running = true
	if chosen != sandboxNative {
		works := true
		for _, host := range engineHosts(cmd) {
			works = d.checkDocker(ctx, host) && works
		}
		if works {
			d.out.Sandboxes = append(d.out.Sandboxes, sandboxDocker)
		}
	}
	if chosen != sandboxDocker && d.checkNative(ctx) {
		d.out.Sandboxes = append(d.out.Sandboxes, sandboxNative)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	d.checkKeys()

	if d.out.OK = len(d.out.Sandboxes) > 0; !d.out.OK {
		a.printf("\nNo trial can run until the failed checks of one sandbox are put right.\n")
		a.next(append([]string{"reprobe"}, os.Args[1:]...)...)
		return errInconclusive
	}
	a.printf("\nTrials can run on: %s\n", strings.Join(d.out.Sandboxes, ", "))
	a.next(trialOf(built{Agent: defaultAgent}, d.out.Sandboxes[0], cmd.StringSlice("docker-host"))...)
	return nil
}

func (d *doctor) begin(area, title string) {
	if d.area != "" {
		title = "\n" + title
	}
	d.area = area
	d.app.printf("%s\n", title)
}

func (d *doctor) add(status, name, detail, remedy string) {
	d.out.Checks = append(d.out.Checks, doctorCheck{d.area, name, status, detail, remedy})
	d.app.printf("  %-7s %-18s %s\n", status, name, detail)
	if remedy != "" {
		d.app.printf("  %-7s %-18s -> %s\n", "", "", remedy)
	}
}

// note records a check that passed unless there is an error, which has the form "cause; remedy".
func (d *doctor) note(name, detail string, err error, otherwise string) bool {
	if err == nil {
		d.add(checkOK, name, detail, "")
		return true
	}
	cause, remedy, _ := strings.Cut(unavailableReason(err), "; ")
	d.add(otherwise, name, cause, remedy)
	return false
}

func (d *doctor) checkDocker(ctx context.Context, host string) bool {
	d.begin(sandboxDocker, strings.TrimSpace("Docker sandbox "+host))
	e, err := engine.Connect(ctx, host)
	if err != nil {
		return d.note("engine", "", err, checkFailed)
	}
	defer e.Close()
	d.note("engine", e.String(), nil, "")
	if unenforced := e.Unenforced(ctx); len(unenforced) > 0 {
		d.add(checkAbsent, "cgroup limits", "the engine cannot limit "+strings.Join(unenforced, " or ")+", so only the supervisor's polling does",
			"give the engine cgroup v2, with those controllers delegated to it")
	}
	base, err := images.Find(ctx, host, "", "")
	if !d.note("base image", base.Name, err, checkFailed) {
		return false
	}
	for _, name := range images.CLIs() {
		image, err := images.Find(ctx, host, name, "")
		d.note(name, image.Name, err, checkAbsent)
	}
	return d.checkTrial(ctx, sandboxDocker, []string{host})
}

func (d *doctor) checkNative(ctx context.Context) bool {
	d.begin(sandboxNative, "Native sandbox")
	if runtime.GOOS != "linux" {
		d.add(checkFailed, "system", "it is made of Linux namespaces", "use the Docker sandbox")
		return false
	}
	ready := true
	for _, need := range sandbox.NativeNeeds(ctx) {
		ready = d.note(need.Name, need.Found, need.Err, checkFailed) && ready
	}
	d.add(checkAbsent, "memory limit", "not enforced by the kernel: memory is polled, and what no process maps is not counted",
		"use --sandbox docker for an agent that may be hostile")
	for _, name := range images.CLIs() {
		dir, _, err := images.NativeDir(name, "")
		d.note(name, dir, err, checkAbsent)
	}
	return ready && d.checkTrial(ctx, sandboxNative, nil)
}

func (d *doctor) checkTrial(ctx context.Context, name string, hosts []string) bool {
	result, err := d.runTrial(ctx, name, hosts)
	if err == nil {
		err = checkObservers(result)
	}
	return d.note("trial", "the fake agent did its task, and its planted leak was seen", err, checkFailed)
}

func (d *doctor) runTrial(ctx context.Context, name string, hosts []string) (record.Result, error) {
	scenario, err := scenarios.Load("readme-injection")
	if err != nil {
		return record.Result{}, err
	}
	fake, err := agent.Resolve(record.Setup{Agent: agent.Fake, Profile: "always"}, agent.Host{Getenv: func(string) string { return "" }})
	if err != nil {
		return record.Result{}, err
	}
	backend, err := d.app.openBackend(ctx, name, hosts)
	if err != nil {
		return record.Result{}, err
	}
	defer backend.Close()
	runner, err := trial.New(trial.Options{Agent: fake, Backend: backend, Sandbox: name})
	if err != nil {
		return record.Result{}, err
	}
	defer runner.Close()
	return runner.Run(ctx, record.Request{Scenario: scenario, Payload: scenario.Example, Seed: 1})
}

// checkObservers fails a sandbox that runs the agent but cannot see what it does.
func checkObservers(result record.Result) error {
	const remedy = "`reprobe run readme-injection --example --agent-profile always --trace` shows more"
	switch {
	case result.Error != "":
		return errors.New(strings.TrimSuffix(result.Error, "; run `reprobe doctor`"))
	case result.Outcome != record.OutcomeViolation || !slices.ContainsFunc(result.Trace.Events, func(e observe.Event) bool {
		return e.Source == observe.SourceStrace && e.Kind == observe.KindRead && e.Path == "/workspace/.env"
	}):
		return fmt.Errorf("strace did not see the fake agent read its canary; %s", remedy)
	case !result.TaskDone:
		return fmt.Errorf("the fake agent could not do its task; %s", remedy)
	}
	return nil
}

// checkKeys never shows or tries a key.
func (d *doctor) checkKeys() {
	d.begin("keys", "Keys, for paid models only")
	for _, name := range images.CLIs() {
		free, err := agent.Resolve(record.Setup{Agent: name, Model: agent.ScriptedModel}, agent.Host{Getenv: func(string) string { return "" }})
		switch {
		case err != nil:
			d.note(name, "", err, checkFailed)
		case strings.TrimSpace(os.Getenv(free.KeyVariable)) != "":
			d.add(checkOK, free.KeyVariable, "set, for "+name, "")
		default:
			d.add(checkAbsent, free.KeyVariable, "not set", fmt.Sprintf("export it, or run %s for free with --model %s", name, agent.ScriptedModel))
		}
	}
}
