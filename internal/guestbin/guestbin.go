// Package guestbin finds or builds the Linux program that runs first in every sandbox.
package guestbin

import (
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
)

// Path returns the guest for Linux on arch, a GOARCH. With static, it needs no shared library and
// so runs in any image. The file must be run under the name "guest".
func Path(ctx context.Context, arch string, static bool) (string, error) {
	if self, err := executable(); err == nil {
		beside := filepath.Join(filepath.Dir(self), fileName(arch))
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() {
			return beside, nil
		}
		if runtime.GOOS == "linux" && runtime.GOARCH == arch && holdsGuest() && (!static || isStatic(self)) {
			return self, nil
		}
	}
	return build(ctx, arch)
}

func fileName(arch string) string { return "reprobe-guest-linux-" + arch }

func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(self)
}

// holdsGuest tells the reprobe command from a test or another program that imports this package.
func holdsGuest() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && info.Path == "reprobe/cmd/reprobe"
}

func isStatic(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return !slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
