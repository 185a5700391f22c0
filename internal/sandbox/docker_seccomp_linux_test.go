package sandbox

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

var updateSeccomp = flag.Bool("update-seccomp", false, "rewrite docker_seccomp.json from the library")

func TestSeccompProfileIsDockersDefault(t *testing.T) {
	want, err := json.Marshal(seccomp.DefaultProfile())
	if err == nil && *updateSeccomp {
		err = os.WriteFile("docker_seccomp.json", append(want, '\n'), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !*updateSeccomp && !bytes.Equal(bytes.TrimSpace(dockerSeccomp), want) {
		t.Error("docker_seccomp.json differs from the library's profile; run this test with -update-seccomp")
	}
}

func TestSeccompProfileAddsNamespacesAndRefusesByDefault(t *testing.T) {
	var got seccomp.Seccomp
	if err := json.Unmarshal([]byte(seccompProfile()), &got); err != nil {
		t.Fatal(err)
	}
	if got.DefaultAction != specs.ActErrno || len(got.Syscalls) < 2 || !slices.Equal(got.Syscalls[len(got.Syscalls)-1].Names, namespaceCalls) {
		t.Errorf("the profile is %s", seccompProfile())
	}
}
