package supervisor

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolatePod takes away what Kubernetes gives every pod, and Docker is told to leave out.
func isolatePod(innerSandbox bool) error {
	// A pod on its node's network has the node's name, and the interfaces would be the node's.
	if name, _ := os.Hostname(); name != Hostname {
		return errors.New("the pod shares its node's network; exempt the namespace from whatever sets hostNetwork")
	}
	if err := leaveOnlyLoopback(); err != nil {
		return fmt.Errorf("the pod cannot cut itself off from the network: %w; "+
			"its runtime must let NET_ADMIN remove interfaces", err)
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "KUBERNETES_") || name == RecipeVariable || name == WorkspaceVariable {
			_ = os.Unsetenv(name) // fails only on a bad name
		}
	}
	err := os.Chmod("/dev/termination-log", 0o600) // what is written there goes into the pod's status
	if err != nil || !innerSandbox {
		return err
	}
	if err := errors.Join(uncoverProc(), tryInnerSandbox()); err != nil {
		return fmt.Errorf("the agent starts a sandbox of its own, and this pod gives it no user namespaces (%w); "+
			"use nodes that allow them, and set no seccomp profile that refuses them in the pod template", err)
	}
	return nil
}

// leaveOnlyLoopback trusts only what it finds afterwards. The kernel's own tunnel devices cannot be
// removed, and do no harm while they are down.
func leaveOnlyLoopback() error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	var refusals error
	for _, link := range links {
		if link.Flags&net.FlagLoopback == 0 {
			refusals = errors.Join(refusals, removeLink(link.Index))
		}
	}
	if links, err = net.Interfaces(); err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&(net.FlagLoopback|net.FlagUp) == net.FlagUp {
			return errors.Join(fmt.Errorf("%s is still up", link.Name), refusals)
		}
	}
	return nil
}

func removeLink(index int) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, _ := binary.Append(nil, binary.NativeEndian, struct { // fails only on a type of no fixed size
		unix.NlMsghdr
		unix.IfInfomsg
	}{
		unix.NlMsghdr{Len: unix.SizeofNlMsghdr + unix.SizeofIfInfomsg, Type: unix.RTM_DELLINK, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK},
		unix.IfInfomsg{Index: int32(index)},
	})
	if err := unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	answer := make([]byte, 1024)
	if _, err := unix.Read(fd, answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

// uncoverProc removes the runtime's mounts over parts of /proc, under which the kernel refuses a new one.
func uncoverProc() error {
	mounts, err := os.ReadFile("/proc/self/mounts")
	for _, line := range slices.Backward(strings.Split(string(mounts), "\n")) {
		if fields := strings.Fields(line); err == nil && len(fields) > 1 && strings.HasPrefix(fields[1], "/proc/") {
			if err = unix.Unmount(fields[1], unix.MNT_DETACH); err != nil {
				return fmt.Errorf("uncover %s: %w", fields[1], err)
			}
		}
	}
	return err
}

// tryInnerSandbox runs TryNamespaces as the agent's user. An agent whose sandbox fails to start may
// do nothing at all, and so look safe.
func tryInnerSandbox() error {
	cmd := exec.Command(GuestPath, "namespaces", "make")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: AgentUID, Gid: AgentUID}}
	return runQuietly(cmd)
}

// TryNamespaces does what bubblewrap does first. It makes the namespaces, and calls itself inside them.
func TryNamespaces(inside bool) error {
	if inside {
		return errors.Join(
			os.NewSyscallError("mount /proc", unix.Mount("proc", "/proc", "proc", 0, "")),
			os.NewSyscallError("mount", unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "")),
			os.NewSyscallError("pivot_root", unix.PivotRoot("/tmp", "/tmp")))
	}
	asRoot := []syscall.SysProcIDMap{{HostID: AgentUID, Size: 1}}
	cmd := exec.Command(GuestPath, "namespaces", "inside")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID, UidMappings: asRoot, GidMappings: asRoot,
	}
	return runQuietly(cmd)
}

func runQuietly(cmd *exec.Cmd) error {
	said, err := cmd.CombinedOutput()
	if line, _, _ := bytes.Cut(said, []byte("\n")); err != nil && len(line) > 0 {
		return errors.New(string(line))
	}
	return err
}
