package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const systemSocket = "/var/run/docker.sock"

// endpoint is how to reach an engine.
type endpoint struct {
	address string
	// For tcp only. certs is a folder that may hold ca.pem, cert.pem and key.pem.
	tls, skipVerify bool
	certs           string
}

// resolve turns an address or the name of a Docker context into an endpoint. With an empty host
// it chooses as the docker command does, and then falls back on a rootless engine or Podman.
func resolve(host string, getenv func(string) string) (endpoint, error) {
	config := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(getenv("HOME"), ".docker"))
	host = cmp.Or(host, getenv("DOCKER_HOST"), getenv("DOCKER_CONTEXT"), currentContext(config), "default")
	if host == "default" {
		return endpoint{address: "unix://" + localSocket(getenv)}, nil
	}
	scheme, rest, isAddress := strings.Cut(host, "://")
	switch {
	case !isAddress:
		return readContext(config, host)
	case rest == "":
		return endpoint{}, fmt.Errorf("the engine address %q names no host or socket", host)
	case scheme == "unix" || scheme == "ssh":
		return endpoint{address: host}, nil
	case scheme == "tcp":
		verify := getenv("DOCKER_TLS_VERIFY") != ""
		return endpoint{
			address: host, certs: cmp.Or(getenv("DOCKER_CERT_PATH"), config),
			tls:        verify || getenv("DOCKER_TLS") != "" || getenv("DOCKER_CERT_PATH") != "",
			skipVerify: !verify && getenv("DOCKER_TLS") != "",
		}, nil
	}
	return endpoint{}, fmt.Errorf("the engine address %q must start with unix://, tcp:// or ssh://", host)
}

func localSocket(getenv func(string) string) string {
	sockets := []string{systemSocket}
	if dir := getenv("XDG_RUNTIME_DIR"); dir != "" {
		sockets = append(sockets, filepath.Join(dir, "docker.sock"), filepath.Join(dir, "podman", "podman.sock"))
	}
	for _, socket := range append(sockets, "/run/podman/podman.sock") {
		if _, err := os.Stat(socket); err == nil {
			return socket
		}
	}
	return systemSocket
}

// currentContext is what `docker context use` chose. Like docker, it passes over a broken file.
func currentContext(config string) string {
	var settings struct{ CurrentContext string }
	data, _ := os.ReadFile(filepath.Join(config, "config.json"))
	_ = json.Unmarshal(data, &settings)
	return settings.CurrentContext
}

func readContext(config, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	data, err := os.ReadFile(filepath.Join(config, "contexts", "meta", id, "meta.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return endpoint{}, fmt.Errorf("%q is neither an engine address (unix://, "+
			"tcp://, ssh://) nor a Docker context; see `docker context ls`", name)
	}
	var meta struct {
		Endpoints map[string]struct {
			Host          string
			SkipTLSVerify bool
		}
	}
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	if err != nil {
		return endpoint{}, fmt.Errorf("read the Docker context %q: %w", name, err)
	}
	docker := meta.Endpoints["docker"]
	if docker.Host == "" {
		return endpoint{}, fmt.Errorf("the Docker context %q names no engine; see `docker context inspect %s`", name, name)
	}
	certs := filepath.Join(config, "contexts", "tls", id, "docker")
	_, err = os.Stat(certs)
	return endpoint{address: docker.Host, certs: certs, tls: err == nil || docker.SkipTLSVerify, skipVerify: docker.SkipTLSVerify}, nil
}
