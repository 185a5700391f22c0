package supervisor

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rule refuses a call: always, or when a test on the low half of one argument holds.
type rule struct {
	call     uint32
	errno    unix.Errno
	test     uint16 // zero, BPF_JEQ or BPF_JSET
	argument uint32
	value    uint32
}

var rules = []rule{
	// Each of these would let the agent use a file with no line in the trace.
	{call: unix.SYS_IO_URING_SETUP, errno: unix.ENOSYS},
	{call: unix.SYS_SECCOMP, errno: unix.EPERM, test: unix.BPF_JSET, argument: 1, value: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
	{call: unix.SYS_CLONE, errno: unix.EPERM, test: unix.BPF_JSET, argument: 0, value: unix.CLONE_UNTRACED},
	{call: unix.SYS_CLONE3, errno: unix.ENOSYS}, // its flags are out of a filter's sight; callers fall back to clone
	{call: unix.SYS_PTRACE, errno: unix.EPERM},
	{call: unix.SYS_OPEN_BY_HANDLE_AT, errno: unix.EPERM},
	// It could hold a call still while its arguments are swapped.
	{call: unix.SYS_USERFAULTFD, errno: unix.EPERM},

	// No namespace keeps these from the host.
	{call: unix.SYS_SOCKET, errno: unix.EAFNOSUPPORT, test: unix.BPF_JEQ, argument: 0, value: unix.AF_VSOCK},
	{call: unix.SYS_KEYCTL, errno: unix.ENOSYS},
	{call: unix.SYS_ADD_KEY, errno: unix.ENOSYS},
	{call: unix.SYS_REQUEST_KEY, errno: unix.ENOSYS},
	{call: unix.SYS_SYSLOG, errno: unix.EPERM},
	{call: unix.SYS_BPF, errno: unix.EPERM},
	{call: unix.SYS_PERF_EVENT_OPEN, errno: unix.EPERM},

	// strace cannot read the paths of a process that is not dumpable. Programs that ask in order to
	// protect their memory exit on an error, so the call does nothing and succeeds.
	{call: unix.SYS_PRCTL, errno: 0, test: unix.BPF_JEQ, argument: 0, value: unix.PR_SET_DUMPABLE},
}

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	callOffset      = 0
	archOffset      = 4
	argumentsOffset = 16
)

func installFilter() error {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	const x32Calls = 0x40000000
	// Calls of another ABI have other numbers, which the rules would miss.
	program := []unix.SockFilter{
		load(archOffset), jump(unix.BPF_JEQ, arch, 1, 0), refuse(unix.ENOSYS),
		load(callOffset), jump(unix.BPF_JGE, x32Calls, 0, 1), refuse(unix.ENOSYS),
	}
	for _, r := range rules {
		if r.test == 0 {
			program = append(program, jump(unix.BPF_JEQ, r.call, 0, 1), refuse(r.errno))
			continue
		}
		program = append(program, jump(unix.BPF_JEQ, r.call, 0, 4),
			load(argumentsOffset+8*r.argument), jump(r.test, r.value, 0, 1), refuse(r.errno), allow)
	}
	program = append(program, allow)
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return errno
	}
	return nil
}
