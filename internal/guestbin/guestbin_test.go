package guestbin

import (
	"bytes"
	"os"
	"runtime"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

func TestGuestModuleIsPartOfTheModule(t *testing.T) {
	for name, part := range map[string][]byte{"../../go.mod": goMod, "../../go.sum": goSum} {
		whole, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(part) {
			if !bytes.Contains(whole, line) {
				t.Errorf("%s lacks %q; bring guest.mod and guest.sum up to date", name, line)
			}
		}
	}
}

// This fails when the guest imports a package that GuestSource or guest.mod lacks.
func TestGuestBuildsWithNoCheckout(t *testing.T) {
	testbed.Full(t)
	t.Setenv("REPROBE_CACHE", t.TempDir())
	t.Chdir(t.TempDir())
	program, err := Path(t.Context(), runtime.GOARCH, true)
	if err != nil || !isStatic(program) {
		t.Fatalf("%s is not a static program: %v", program, err)
	}

	t.Setenv("PATH", "")
	if again, err := Path(t.Context(), runtime.GOARCH, true); again != program {
		t.Errorf("the second call needs no Go, but got %q, %v", again, err)
	}
	if _, err := Path(t.Context(), "riscv64", true); err == nil || !strings.Contains(err.Error(), "release archive") {
		t.Errorf("with no Go and no guest, got %v", err)
	}
}
