package sandbox

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// dockerSeccomp is Docker's default profile. Its library offers it only on Linux, so it is kept
// here as data, and a test holds it to the library's.
//
//go:embed docker_seccomp.json
var dockerSeccomp []byte

// namespaceCalls are what an agent needs to build a sandbox of its own, as Codex does. It has no
// capability, so the kernel grants them only inside a user namespace that it made.
var namespaceCalls = strings.Fields("chroot clone mount mount_setattr pivot_root sethostname setns umount umount2 unshare")

// seccompProfile returns Docker's default profile with namespaceCalls allowed.
func seccompProfile() (string, error) {
	var profile seccomp.Seccomp
	if err := json.Unmarshal(dockerSeccomp, &profile); err != nil {
		return "", err
	}
	// With no list, only the engine's own architecture is allowed. The supervisor's filter refuses
	// the others anyway, and the runtime compiles the profile anew for every container.
	profile.ArchMap = nil
	isClone := func(rule *seccomp.Syscall) bool { return slices.Equal(rule.Names, []string{"clone"}) }
	allowed := &seccomp.Syscall{LinuxSyscall: specs.LinuxSyscall{Names: namespaceCalls, Action: specs.ActAllow}}
	profile.Syscalls = append(slices.DeleteFunc(profile.Syscalls, isClone), allowed)
	text, err := json.Marshal(profile)
	return string(text), err
}
