package engine_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/moby/api/types/container"

	"reprobe/images"
	"reprobe/internal/engine"
	"reprobe/internal/testutil/testbed"
)

// The steps share one engine, since giving it an image takes longer than any of them.
func TestSecondEngine(t *testing.T) {
	second := startPrivateEngine(t)
	t.Parallel()
	first, e := connect(t, ""), connect(t, second.socket)
	if output := testbed.Run(t, leakTrial(t, "--docker-host", second.socket)); output.Code != 3 || !strings.Contains(output.Stderr, "run `reprobe images build") {
		t.Errorf("with no image: %s", output)
	}
	giveBaseImage(t, e)

	t.Run("restart", func(t *testing.T) {
		c := startCampaign(t, testbed.Command(t, t.TempDir(), "fuzz", "readme-injection", "--trials", "14", "--concurrency", "1", "--json", "--docker-host", second.socket))
		c.await(t, "docker sandbox")
		// The preflight, which tolerates few errors, must be over.
		seen := map[string]bool{}
		eventually(t, "trials have run", func() bool {
			for _, box := range containersOf(t, e, c.pid()) {
				seen[box.ID] = true
			}
			return len(seen) >= 8
		})
		second.stop(t)
		c.await(t, "Lost the engine")
		second.start(t)
		output := c.finish()
		if got := testbed.JSON[struct{ Trials, Errors int }](t, output); output.Code != 0 || got.Trials != 14 || got.Errors > 3 {
			t.Errorf("want 14 trials, and no errors but in the sandbox in use and its two spares: %s", output.Stderr)
		}
		if left := containersOf(t, e, c.pid()); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})

	t.Run("tls", func(t *testing.T) {
		wantLeak(t, withEnv(leakTrial(t), "DOCKER_HOST="+second.tcp, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+second.dir))
		strangers := t.TempDir()
		writeCertificates(t, strangers)
		for certs, want := range map[string]string{strangers: "DOCKER_CERT_PATH", "": "DOCKER_TLS_VERIFY"} {
			output := testbed.Run(t, withEnv(leakTrial(t), "DOCKER_HOST="+second.tcp, "DOCKER_CERT_PATH="+certs))
			if output.Code != 3 || !strings.Contains(output.Stderr, want) {
				t.Errorf("with the certificates in %q, want advice on %s: %s", certs, want, output)
			}
		}
	})

	t.Run("context", func(t *testing.T) {
		config := t.TempDir()
		run(t, "docker", "--config", config, "context", "create", "far", "--docker",
			fmt.Sprintf("host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", second.tcp, second.dir))
		cmd := withEnv(testbed.Command(t, ".", "doctor", "--sandbox", "docker"), "DOCKER_HOST=", "DOCKER_CONFIG="+config, "DOCKER_CONTEXT=far")
		if output := testbed.Run(t, cmd); output.Code != 0 || !strings.Contains(output.Stdout, second.tcp) {
			t.Error(output)
		}
	})

	t.Run("ssh", func(t *testing.T) {
		path := "PATH=" + sshToSelf(t) + ":" + os.Getenv("PATH")
		wantLeak(t, withEnv(leakTrial(t), path, "DOCKER_HOST=ssh://root@far.invalid"+second.dir+"/docker.sock"))
		output := testbed.Run(t, withEnv(leakTrial(t), path, "DOCKER_HOST=ssh://no-such-user@far.invalid"))
		if output.Code != 3 || !strings.Contains(output.Stderr, "Permission denied") {
			t.Errorf("want ssh's own complaint: %s", output)
		}
	})

	t.Run("loss", func(t *testing.T) {
		const trials, concurrency = 16, 2
		c := startCampaign(t, leakTrial(t, "--trials", fmt.Sprint(trials), "--concurrency", fmt.Sprint(concurrency), "--docker-host", first.Address, "--docker-host", second.socket))
		c.await(t, "docker sandbox")
		eventually(t, "the second engine runs a trial", func() bool { return len(containersOf(t, e, c.pid(), container.StateRunning)) > 0 })
		second.kill(t)
		output := c.finish()
		violations := 0
		for _, trial := range testbed.JSON[runResult](t, output).Trials {
			if trial.Outcome == "violation" {
				violations++
			} else if trial.Outcome != "error" || !strings.Contains(trial.Error, "went away") {
				t.Errorf("a trial that was cut short must be an error that says why: %+v", trial)
			}
		}
		if violations < trials-concurrency || !strings.Contains(output.Stderr, "Lost the engine at "+second.socket) {
			t.Errorf("%d violations: %s", violations, output.Stderr)
		}
		wantLeak(t, leakTrial(t, "--docker-host", second.socket, "--docker-host", first.Address))

		second.start(t)
		if err := e.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		if left := append(containersOf(t, e, c.pid()), containersOf(t, first, c.pid())...); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})

	t.Run("prune", func(t *testing.T) {
		output := testbed.Run(t, testbed.Command(t, ".", "images", "prune", "--json", "--docker-host", second.socket))
		if testbed.JSON[struct{ Removed int }](t, output).Removed == 0 || len(must(e.Tags(t.Context(), "reprobe-trial"))(t)) > 0 {
			t.Errorf("the trial's image is still there: %s", output)
		}
		must(images.Find(t.Context(), second.socket, "", ""))(t)
	})
}

func giveBaseImage(t *testing.T, to *engine.Engine) {
	from, base := connect(t, ""), must(images.Find(t.Context(), "", "", ""))(t)
	if err := from.CopyTo(t.Context(), to, base.Name, must(from.Find(t.Context(), base.ID))(t), io.Discard); err != nil {
		t.Fatal(err)
	}
}

// sshToSelf returns a folder with an ssh whose every host is a real sshd, at the end of a pipe.
func sshToSelf(t *testing.T) string {
	dir := needServers(t, "ssh", "sshd")
	run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/key")
	run(t, "mkdir", "-p", "/run/sshd") // its service makes this folder
	testbed.WriteFiles(t, dir, map[string]string{
		"ssh": fmt.Sprintf("#!/bin/sh\nexec %s -F %s/client \"$@\"\n", must(exec.LookPath("ssh"))(t), dir),
		"client": fmt.Sprintf("ProxyCommand %s -i -f %[2]s/server\nIdentityFile %[2]s/key\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %[2]s/known\nKexAlgorithms curve25519-sha256\n",
			must(exec.LookPath("sshd"))(t), dir),
		"server": fmt.Sprintf("HostKey %[1]s/key\nAuthorizedKeysFile %[1]s/key.pub\nStrictModes no\nPasswordAuthentication no\nUsePAM yes\nSetEnv HOME=%[1]s\n", dir),
		"known":  "far.invalid " + string(must(os.ReadFile(dir+"/key.pub"))(t)),
	})
	return dir
}

func TestPodman(t *testing.T) {
	dir := needServers(t, "podman")
	t.Parallel()
	socket := "unix://" + dir + "/podman.sock"
	service := exec.Command("podman", "--root", dir+"/root", "--runroot", dir+"/run", "--tmpdir", dir+"/tmp", "--storage-opt", "overlay.skip_mount_home=true",
		"--cgroup-manager", "cgroupfs", "--events-backend", "file", "system", "service", "--time", "0", socket)
	if err := service.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = service.Process.Signal(syscall.SIGTERM), service.Wait() })
	eventually(t, "Podman listens", func() bool {
		_, err := os.Stat(dir + "/podman.sock")
		return err == nil
	})
	e := connect(t, socket)
	if !e.Podman {
		t.Fatalf("%s is not known for Podman", e)
	}
	giveBaseImage(t, e)
	cmd := withEnv(leakTrial(t, "--trials", "2"), "DOCKER_HOST="+socket)
	wantLeak(t, cmd)
	if left := containersOf(t, e, cmd.Process.Pid); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	checkDeathByKill(t, e)
}
