// Package engine connects to a Docker or Podman engine, and builds, runs and tidies up in it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// answerTimeout is how long an engine may take over a request that does no real work.
const answerTimeout = 20 * time.Second

// Engine is a client of one engine.
type Engine struct {
	*client.Client
	Host    string // as given to Connect
	Address string
	Version string
	Arch    string // as a GOARCH
	Podman  bool
}

// UnreachableError means that the address is well formed, but no engine answers there.
type UnreachableError struct {
	Address string
	Cause   error
}

var tlsTrouble = regexp.MustCompile(`(?i)tls|x509|https server|400 Bad Request`)

func (e *UnreachableError) Error() string {
	socket, local := strings.CutPrefix(e.Address, "unix://")
	switch _, err := os.Stat(socket); {
	case strings.HasPrefix(e.Address, "tcp://") && tlsTrouble.MatchString(e.Cause.Error()):
		return fmt.Sprintf("no secure connection could be made to the Docker engine at %s (%v); set DOCKER_TLS_VERIFY=1, "+
			"and DOCKER_CERT_PATH to the folder with its ca.pem and your cert.pem and key.pem", e.Address, e.Cause)
	case local && strings.Contains(e.Cause.Error(), "permission denied"): // the client drops the error's type
		return fmt.Sprintf("this user may not use the Docker engine at %s; join the docker group and log in again", e.Address)
	case local && err != nil:
		return fmt.Sprintf("no Docker engine is running at %s; start one, or point DOCKER_HOST at one", e.Address)
	}
	cause := e.Cause
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	if local && client.IsErrConnectionFailed(e.Cause) {
		cause = errors.New("it refuses connections")
	}
	return fmt.Sprintf("the Docker engine at %s does not answer (%v); start it, or point DOCKER_HOST at another", e.Address, cause)
}

// Connect reaches the engine at an address, or that of a Docker context. With an empty host it
// takes the one that the docker command would.
func Connect(ctx context.Context, host string) (*Engine, error) {
	at, err := resolve(host, os.Getenv)
	if err != nil {
		return nil, err
	}
	api, err := at.connect()
	if err != nil {
		return nil, err
	}
	e := &Engine{Client: api, Host: host, Address: at.address}
	if err := e.identify(ctx); err != nil {
		api.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return e, nil
}

// Check returns an UnreachableError unless the engine answers.
func (e *Engine) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_ = e.Close() // drops idle connections, on which an engine that is shutting down still answers
	if _, err := e.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		return &UnreachableError{e.Address, err}
	}
	return nil
}

func (e *Engine) identify(ctx context.Context) error {
	if err := e.Check(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	server, err := e.ServerVersion(ctx, client.ServerVersionOptions{})
	if err != nil {
		return &UnreachableError{e.Address, err}
	}
	if server.Os != "linux" {
		return fmt.Errorf("the engine at %s runs %s containers; switch it to Linux containers", e.Address, server.Os)
	}
	e.Version, e.Arch = server.Version, server.Arch
	isPodman := func(c system.ComponentVersion) bool { return strings.Contains(c.Name, "Podman") }
	e.Podman = slices.ContainsFunc(server.Components, isPodman)
	return nil
}

func (e *Engine) String() string {
	kind := "Docker"
	if e.Podman {
		kind = "Podman"
	}
	return fmt.Sprintf("%s %s on linux/%s, at %s", kind, e.Version, e.Arch, e.Address)
}

// Unenforced names the limits that the engine accepts but has no cgroup for.
func (e *Engine) Unenforced(ctx context.Context) []string {
	answer, err := e.Info(ctx, client.InfoOptions{})
	var limits []string
	if err == nil && !answer.Info.MemoryLimit {
		limits = append(limits, "memory")
	}
	if err == nil && !answer.Info.PidsLimit {
		limits = append(limits, "processes")
	}
	return limits
}

// buildNetwork is the network of builds and setup commands, never of trials: the engine's default,
// or the host's where the engine has no bridge.
func (e *Engine) buildNetwork(ctx context.Context) (string, error) {
	if name := os.Getenv("REPROBE_BUILD_NETWORK"); name != "" {
		return name, nil
	}
	networks, err := e.NetworkList(ctx, client.NetworkListOptions{})
	if err != nil {
		return "", err
	}
	if e.Podman || slices.ContainsFunc(networks.Items, func(n network.Summary) bool { return n.Name == network.NetworkBridge }) {
		return "", nil
	}
	return network.NetworkHost, nil
}
