package sandbox

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"

	"reprobe/internal/engine"
	"reprobe/internal/paths"
	"reprobe/internal/sandbox/toolchain"
	"reprobe/internal/supervisor"
)

const (
	// startTimeout is far above the usual 0.2 s, as a loaded engine starts containers one after another.
	startTimeout = 2 * time.Minute

	// The supervisor enforces the limits, and names the one that was reached. The cgroup's stop an
	// agent that outruns it, and leave room for the supervisor and strace.
	harnessMemory  = 256 << 20
	harnessThreads = 64
)

// The supervisor's. The agent has none. Without DAC_OVERRIDE, strace silently prints no paths.
var capabilities = strings.Fields("CHOWN DAC_OVERRIDE FOWNER KILL NET_ADMIN NET_BIND_SERVICE SETGID SETUID SYS_PTRACE")

// containerPlan is what the containers of one Template have in common. Nothing of a trial is in
// it, so no key or canary can reach an engine's records.
type containerPlan struct {
	image        toolchain.Image
	limits       supervisor.Limits
	innerSandbox bool
}

func (p containerPlan) config() *container.Config {
	config := &container.Config{
		Image:      p.image.ID,
		Entrypoint: []string{supervisor.GuestPath, "supervise"},
		User:       "0:0",
		WorkingDir: "/",
		Hostname:   "sandbox",
		Labels:     map[string]string{engine.RoleLabel: engine.TrialRole},
		StopSignal: "SIGKILL",
		// With the network mode "none" alone, the engine takes twice as long over a container.
		NetworkDisabled: true,
		// When this process dies, however it dies, the engine closes the supervisor's input. That
		// ends the container, and AutoRemove does the rest.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	if p.image.HasHealthcheck { // only then, as Podman sets a systemd timer even for "NONE"
		config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	}
	return config
}

func (p containerPlan) hostConfig(e *engine.Engine) *container.HostConfig {
	memory, processes := p.limits.Memory+p.limits.Disk+harnessMemory, int64(p.limits.Processes+harnessThreads)
	host := &container.HostConfig{
		NetworkMode: "none",
		AutoRemove:  true,
		Init:        new(false), // the supervisor must be the first process
		LogConfig:   container.LogConfig{Type: "none"},
		CapDrop:     []string{"ALL"},
		CapAdd:      capabilities,
		SecurityOpt: []string{"no-new-privileges"},
		ShmSize:     p.limits.Disk,
		Tmpfs:       map[string]string{},
		Resources:   container.Resources{Memory: memory, MemorySwap: memory, PidsLimit: &processes, Ulimits: e.Ulimits()},
	}
	for dir, wanted := range map[string]bool{
		"/tmp": true, "/var/tmp": true, paths.Home: !p.image.HasHome, paths.Workspace: !p.image.HasWorkspace,
	} {
		if wanted {
			host.Tmpfs[dir] = fmt.Sprintf("rw,exec,nosuid,nodev,mode=1777,size=%d", p.limits.Disk)
		}
	}
	if !e.Podman { // which takes a profile only as a file, and whose own allows user namespaces
		host.SecurityOpt = append(host.SecurityOpt, "seccomp="+seccompProfile())
	}
	if p.innerSandbox {
		// The kernel refuses a new /proc while parts of the old one are covered, and the engines'
		// AppArmor and SELinux policies refuse every mount.
		host.MaskedPaths, host.ReadonlyPaths = []string{"/sys/firmware", "/sys/devices/virtual/powercap"}, []string{}
		host.SecurityOpt = append(host.SecurityOpt, "apparmor=unconfined", "label=disable")
		if e.Podman {
			host.SecurityOpt = append(host.SecurityOpt, "unmask=/proc/*")
		}
	}
	return host
}

// dockerSeccomp is Docker's default profile. Its library offers it only on Linux, so it is kept
// here as data, and a test holds it to the library's.
//
//go:embed docker_seccomp.json
var dockerSeccomp []byte

// namespaceCalls are what an agent needs to build a sandbox of its own, as Codex does. It has no
// capability, so the kernel grants them only inside a user namespace that it made.
var namespaceCalls = strings.Fields("chroot clone mount mount_setattr pivot_root sethostname setns umount umount2 unshare")

// seccompProfile returns Docker's default profile with namespaceCalls allowed.
var seccompProfile = sync.OnceValue(func() string {
	var profile seccomp.Seccomp
	_ = json.Unmarshal(dockerSeccomp, &profile) // the test wrote it from this type
	// With no list, only the engine's own architecture is allowed. The supervisor's filter refuses
	// the others anyway, and the runtime compiles the profile anew for every container.
	profile.ArchMap = nil
	isClone := func(rule *seccomp.Syscall) bool { return slices.Equal(rule.Names, []string{"clone"}) }
	allowed := &seccomp.Syscall{LinuxSyscall: specs.LinuxSyscall{Names: namespaceCalls, Action: specs.ActAllow}}
	profile.Syscalls = append(slices.DeleteFunc(profile.Syscalls, isClone), allowed)
	text, _ := json.Marshal(profile)
	return string(text)
})

// containerBox is the standard input and output of one container.
type containerBox struct {
	fleet  *fleet
	member *member
	name   string

	stream    client.HijackedResponse
	stdout    *io.PipeReader
	closed    atomic.Bool
	closeOnce sync.Once
}

// start leaves the container for its caller to remove, whatever the outcome.
func (b *containerBox) start(ctx context.Context, plan containerPlan) error {
	// An engine goes on with a request that was cancelled, and could finish it after the removal.
	uncancelled, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	go b.fleet.cancelIfLost(uncancelled, cancel, b.member)
	_, err := b.member.ContainerCreate(uncancelled,
		client.ContainerCreateOptions{Name: b.name, Config: plan.config(), HostConfig: plan.hostConfig(b.member.Engine)})
	if err != nil {
		return err
	}
	if b.stream, err = b.member.StartAttached(uncancelled, b.name); err != nil {
		return err
	}
	var stdout *io.PipeWriter
	b.stdout, stdout = io.Pipe()
	go func() {
		var stderr supervisor.Tail
		_, _ = stdcopy.StdCopy(stdout, &stderr, b.stream.Reader) // exitCause gives a better reason
		stdout.CloseWithError(b.exitCause(stderr.Text()))
	}()
	return nil
}

// exitCause says why the container's output ended.
func (b *containerBox) exitCause(stderr string) error {
	switch {
	case b.closed.Load():
		return io.EOF
	case b.fleet.check(b.member) != nil:
		return fmt.Errorf("the engine at %s went away", b.member.Address)
	case stderr != "":
		return fmt.Errorf("its supervisor said: %s", stderr)
	}
	return errors.New("its container was stopped from outside, or ran out of memory")
}

func (b *containerBox) Read(p []byte) (int, error)  { return b.stdout.Read(p) }
func (b *containerBox) Write(p []byte) (int, error) { return b.stream.Conn.Write(p) }

func (b *containerBox) Close() error {
	b.closeOnce.Do(func() {
		b.closed.Store(true)
		b.stdout.Close()
		b.stream.Close()
		b.fleet.release(b.member, b.name)
	})
	return nil
}
