package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestNamespaceAdviceNamesTheSettingAtFault(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces=15000"},
		{"proc/sys/kernel/unprivileged_userns_clone", "0\n", "sysctl -w kernel.unprivileged_userns_clone=1"},
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"},
		{"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "a security policy"},
		{".dockerenv", "", "seccomp=unconfined"},
	} {
		if got := namespaceAdvice(fstest.MapFS{c.file: {Data: []byte(c.content)}}); !strings.Contains(got, c.want) {
			t.Errorf("with %s = %q: %s", c.file, c.content, got)
		}
	}
}

// By strace's NEWS, --seccomp-bpf came in 5.3, --pidns-translation in 5.9 and --decode-pids in 5.15.
func TestAnStraceThatLacksOneOfOurOptionsIsTooOld(t *testing.T) {
	for help, tooOld := range map[string]bool{"--seccomp-bpf --pidns-translation": true, "--seccomp-bpf --decode-pids=pidns": false} {
		path := filepath.Join(t.TempDir(), "strace")
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho "+help), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := checkStrace(t.Context(), path); strings.Contains(fmt.Sprint(err), "strace 5.15") != tooOld {
			t.Errorf("with %s: %v", help, err)
		}
	}
}
