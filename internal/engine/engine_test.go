package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"

	"reprobe/internal/testutil/testbed"
)

func TestResolveChoosesAsDockerDoes(t *testing.T) {
	config := t.TempDir()
	id := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }
	testbed.WriteFiles(t, config, map[string]string{
		"config.json": `{"currentContext": "current"}`,
		"contexts/meta/" + id("current") + "/meta.json":    `{"Endpoints": {"docker": {"Host": "unix:///current.sock"}}}`,
		"contexts/meta/" + id("secured") + "/meta.json":    `{"Endpoints": {"docker": {"Host": "tcp://secured.invalid:2376"}}}`,
		"contexts/tls/" + id("secured") + "/docker/ca.pem": "",
		"contexts/meta/" + id("empty") + "/meta.json":      `{}`,
	})
	for _, c := range []struct {
		host, env, want string
	}{
		{"", "", "unix:///current.sock"},
		{"", "DOCKER_CONTEXT=secured", "tcp://secured.invalid:2376 tls"},
		{"", "DOCKER_CONTEXT=secured DOCKER_HOST=ssh://me@far.invalid", "ssh://me@far.invalid"},
		{"current", "DOCKER_HOST=ssh://me@far.invalid", "unix:///current.sock"},
		{"tcp://far.invalid:2375", "", "tcp://far.invalid:2375"},
		{"tcp://far.invalid:2376", "DOCKER_TLS_VERIFY=1", "tcp://far.invalid:2376 tls"},
		{"tcp://far.invalid:2376", "DOCKER_TLS=1", "tcp://far.invalid:2376 tls unverified"},
		{"tcp://far.invalid:2376", "DOCKER_TLS=1 DOCKER_TLS_VERIFY=1", "tcp://far.invalid:2376 tls"},
		{"/run/docker.sock", "", `error: "/run/docker.sock" is neither an engine address (unix://, tcp://, ssh://) nor a Docker context; see ` + "`docker context ls`"},
		{"empty", "", `error: the Docker context "empty" names no engine; see ` + "`docker context inspect empty`"},
		{"http://far.invalid", "", `error: the engine address "http://far.invalid" must start with unix://, tcp:// or ssh://`},
		{"tcp://", "", `error: the engine address "tcp://" names no host or socket`},
	} {
		env := map[string]string{"DOCKER_CONFIG": config}
		for pair := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		at, err := resolve(c.host, func(name string) string { return env[name] })
		got := at.address
		if at.tls {
			got += " tls"
		}
		if at.skipVerify {
			got += " unverified"
		}
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("host %q with %q: got %s, want %s", c.host, c.env, got, c.want)
		}
	}
}

func TestSSHAddressCannotAddOptionsOrCommands(t *testing.T) {
	for address, want := range map[string]string{
		"ssh://far.invalid":                 "-- far.invalid docker system dial-stdio",
		"ssh://me@far.invalid:2222":         "-l me -p 2222 -- far.invalid docker system dial-stdio",
		"ssh://-oProxyCommand=x":            "-- -oProxyCommand=x docker system dial-stdio",
		"ssh://far.invalid/run/it's;a.sock": `docker --host 'unix:///run/it'\''s;a.sock' system dial-stdio`,
	} {
		if args, err := sshArgs(address); err != nil || !strings.HasSuffix(strings.Join(args, " "), want) {
			t.Errorf("%s: got %q, %v; want it to end with %s", address, args, err, want)
		}
	}
	if _, err := sshArgs("ssh://me:hunter2@far.invalid"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a password must be refused and not shown: %v", err)
	}
}

func TestOnlyTheContainersOfDeadRunsAreAbandoned(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	dead := fmt.Sprintf("/reprobe-%s-%d-abcdefghij", machine(), ended.Process.Pid)
	foreign := fmt.Sprintf("/reprobe-000000000000-%d-abcdefghij", ended.Process.Pid)
	const created, running = container.StateCreated, container.StateRunning
	for _, c := range []struct {
		name  string
		state container.ContainerState
		role  string
		age   time.Duration
		want  bool
	}{
		{dead, created, TrialRole, 0, true},
		{dead, running, "", 0, true},
		{"/" + ContainerName(), created, TrialRole, 100 * time.Hour, false},
		{foreign, created, TrialRole, time.Minute, false},
		{foreign, created, TrialRole, 2 * time.Hour, true},
		{foreign, created, "", 2 * time.Hour, false},
		{foreign, created, "", 25 * time.Hour, true},
		{foreign, running, TrialRole, 100 * time.Hour, false},
		{"/reprobe-database", created, "", 100 * time.Hour, false},
	} {
		now := time.Now()
		summary := container.Summary{Names: []string{c.name}, State: c.state, Created: now.Add(-c.age).Unix(), Labels: map[string]string{RoleLabel: c.role}}
		if got := abandoned(summary, now); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestSettingsHoldRegistriesAndCertificatesButNoKeys(t *testing.T) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("a company's authority")})
	bundle := filepath.Join(t.TempDir(), "bundle.pem")
	if err := os.WriteFile(bundle, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("secret")}), certificate...), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NODE_EXTRA_CA_CERTS", bundle)
	t.Setenv("GOPROXY", "https://modules.invalid")
	t.Setenv("ANTHROPIC_API_KEY", "made-up-key")
	settings := Settings()
	for text, want := range map[string]bool{string(certificate): true, "\x00GOPROXY=https://modules.invalid\x00": true, "PRIVATE KEY": false, "made-up-key": false} {
		if bytes.Contains(settings, []byte(text)) != want {
			t.Errorf("holds %q: %t", text, !want)
		}
	}
}
