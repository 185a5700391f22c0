package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"reprobe/images"
	"reprobe/internal/supervisor"
)

func nativeNeeds(ctx context.Context, _ Options) []Need {
	strace, straceErr := systemProgram("strace", "strace")
	if straceErr == nil {
		strace, straceErr = checkStrace(ctx, strace)
	}
	unshare, err := systemProgram("unshare", "util-linux")
	needs := []Need{{Name: "strace", Found: strace, Err: straceErr}, {Name: "unshare", Found: unshare, Err: err}}
	if err == nil {
		needs = append(needs, Need{Name: "user namespaces", Found: "this user may make them", Err: checkNamespaces(ctx, unshare)})
	}
	needs = append(needs, Need{Name: "memory limit", Optional: true, Err: errors.New("not enforced by the kernel: memory is " +
		"polled, and what no process maps is not counted; use --sandbox docker for an agent that may be hostile")})
	for _, name := range images.CLIs() {
		dir, _, err := images.NativeDir(name, "")
		needs = append(needs, Need{Name: name, Found: dir, Err: err, Optional: true})
	}
	return needs
}

// systemProgram looks where the sandbox will, which is not on the user's PATH.
func systemProgram(name, debianPackage string) (string, error) {
	for _, dir := range filepath.SplitList(supervisor.DefaultPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed; run `sudo apt-get install %s`", name, debianPackage)
}

func checkStrace(ctx context.Context, path string) (string, error) {
	help, _ := exec.CommandContext(ctx, path, "--help").Output() // an old one lacks even this flag
	if !bytes.Contains(help, []byte("--decode-pids")) {
		return "", fmt.Errorf("%s is too old for --decode-pids; install strace 5.15 or later, or use --sandbox docker", path)
	}
	if scope := sysctl(os.DirFS("/"), "kernel.yama.ptrace_scope"); scope == "3" {
		return "", errors.New("the kernel forbids all tracing, in containers too; " +
			"set kernel.yama.ptrace_scope to 1 in /etc/sysctl.d, and reboot")
	}
	return path, nil
}

// checkNamespaces does what a sandbox does: some kernels let a user make namespaces, but mount nothing in them.
func checkNamespaces(ctx context.Context, unshare string) error {
	cmd := exec.CommandContext(ctx, unshare, "--pid", "--fork", "--mount-proc", "true")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=" + supervisor.DefaultPath}, namespaces()
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	cause := cmp.Or(strings.TrimSpace(string(output)), strings.TrimPrefix(err.Error(), "fork/exec "+unshare+": "))
	return fmt.Errorf("they do not work for this user (%s); %s", cause, namespaceAdvice(os.DirFS("/")))
}

// namespaceAdvice finds the setting that forbids user namespaces on the system below root.
func namespaceAdvice(root fs.FS) string {
	for _, setting := range []struct{ name, forbids, allows string }{
		{"user.max_user_namespaces", "0", "15000"},
		{"kernel.unprivileged_userns_clone", "0", "1"},             // Debian 10, hardened kernels
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"}, // Ubuntu 23.10 and later
	} {
		if sysctl(root, setting.name) == setting.forbids {
			return fmt.Sprintf("run `sudo sysctl -w %s=%s`, or use --sandbox docker", setting.name, setting.allows)
		}
	}
	for _, mark := range []string{".dockerenv", "run/.containerenv"} {
		if _, err := fs.Stat(root, mark); err == nil {
			return "start this container with `--security-opt seccomp=unconfined --security-opt " +
				"apparmor=unconfined --security-opt systempaths=unconfined`, or point DOCKER_HOST at an engine"
		}
	}
	return "a security policy of this machine forbids them, so use --sandbox docker"
}

func sysctl(root fs.FS, name string) string {
	value, _ := fs.ReadFile(root, "proc/sys/"+strings.ReplaceAll(name, ".", "/")) // few kernels have them all
	return strings.TrimSpace(string(value))
}
