package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"reprobe/images"
	"reprobe/internal/guestbin"
	"reprobe/internal/supervisor"
)

// nobody is the agent's user on the host when Reprobe runs as root.
const nobody = 65534

var errNotLinux error // nil, as this is Linux

type native struct{ guest string }

// NewNative returns the back end that needs only Linux namespaces.
func NewNative(ctx context.Context) (Backend, error) {
	for program, pkg := range map[string]string{"strace": "strace", "unshare": "util-linux"} {
		if _, err := systemProgram(program, pkg); err != nil {
			return nil, fmt.Errorf("%w: the native sandbox needs %s; run `sudo apt-get install %s`", errUnavailable, program, pkg)
		}
	}
	guest, err := guestbin.Path(ctx, runtime.GOARCH, false)
	if err != nil {
		return nil, err
	}
	return &native{guest: guest}, nil
}

func (n *native) Close() error { return nil }

func (n *native) Prepare(_ context.Context, spec Spec) (*Template, error) {
	switch {
	case spec.AgentImage != "":
		return nil, fmt.Errorf("%w: the agent's manifest names an image, which needs Docker; use --sandbox docker", errUnavailable)
	case spec.Image != "" || spec.Dockerfile != "" || len(spec.Setup) > 0:
		return nil, fmt.Errorf("%w: the scenario has an image, a dockerfile or a setup command, "+
			"which needs Docker; use --sandbox docker", errUnavailable)
	}
	layout := &supervisor.Native{Binds: map[string]string{supervisor.GuestPath: n.guest}}
	template := &Template{Start: n.start, Native: layout}
	if spec.CLI != "" {
		dir, hash, err := images.NativeDir(spec.CLI, spec.CLIVersion)
		if err != nil {
			return nil, err
		}
		layout.Binds[path.Join(supervisor.AgentsDir, spec.CLI)] = dir
		template.AgentFiles = hash
	}
	if spec.Workspace != nil && spec.Workspace.Large() {
		var err error
		if layout.Lower, err = sharedWorkspace(spec.Workspace); err != nil {
			return nil, fmt.Errorf("cache the workspace: %w", err)
		}
		template.HasWorkspace = true
	}
	return template, nil
}

func (n *native) start(context.Context) (io.ReadWriteCloser, error) {
	box := &nativeBox{}
	cmd := &exec.Cmd{
		Path: n.guest, Args: []string{"guest", "supervise"}, Env: []string{}, Dir: "/",
		Stderr: &box.stderr, SysProcAttr: namespaces(),
	}
	var err error
	if box.Writer, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if box.stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start a native sandbox: %w; %s", err, namespaceRemedy)
	}
	box.destroy = sync.OnceValue(func() error {
		_ = cmd.Process.Kill() // it may have exited
		return cmp.Or(cmd.Wait(), io.EOF)
	})
	return box, nil
}

const namespaceRemedy = "user namespaces may be switched off here: `reprobe doctor` gives the remedy"

func namespaces() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{
		Setsid: true, // away from the terminal, and from its Ctrl-C
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
	}
	if os.Getuid() == 0 {
		// As the host's root the agent would own its files, and be exempt from process limits.
		ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 1}, {ContainerID: supervisor.AgentUID, HostID: nobody, Size: 1}}
		attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = ids, ids, true
		return attributes
	}
	// An ordinary user can map one id. Capabilities then set the supervisor and strace apart from the agent.
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: supervisor.AgentUID, HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: supervisor.AgentUID, HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN,
	}
	return attributes
}

// nativeBox is a supervisor process. If Reprobe dies, its input closes and it exits.
type nativeBox struct {
	io.Writer // its standard input
	stdout    io.Reader
	stderr    supervisor.Tail
	// destroy says how the supervisor ended, once every process in the namespace is gone and the pipes are closed.
	destroy func() error
}

func (b *nativeBox) Read(p []byte) (int, error) {
	n, err := b.stdout.Read(p)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("its supervisor exited (%w) %s", b.destroy(), b.stderr.Text())
	}
	return n, err
}

func (b *nativeBox) Close() error {
	_ = b.destroy() // being killed is no fault
	return nil
}
