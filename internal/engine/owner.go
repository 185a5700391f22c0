package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// A container's name says which process on which machine made it. A label would not do: it would
// pass into a committed image, and from there to other processes' containers.
var ownedName = regexp.MustCompile(`^/?reprobe-([0-9a-f]{12})-(\d+)-[a-z2-7]{10}$`)

// The ages at which another machine's container that is not running is taken for a leftover. A live
// run starts a trial's within minutes, and leaves a job's stopped only while it commits the result.
const (
	trialAbandonedAfter = time.Hour
	jobAbandonedAfter   = 24 * time.Hour
)

// RoleLabel has the value TrialRole on the container of a trial.
const (
	RoleLabel = "reprobe.role"
	TrialRole = "trial"
)

// machine identifies the space in which process ids mean something.
var machine = sync.OnceValue(func() string {
	// Each part that a system lacks is left empty.
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(host+string(boot)+namespace)))
})

// ContainerName returns a new name that marks a container as this process's.
func ContainerName() string {
	return fmt.Sprintf("reprobe-%s-%d-%s", machine(), os.Getpid(), strings.ToLower(rand.Text()[:10]))
}

// Sweep removes the containers of runs that have died.
func (e *Engine) Sweep(ctx context.Context) error {
	list, err := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("name", "reprobe-")})
	for _, c := range list.Items {
		if abandoned(c, time.Now()) {
			err = errors.Join(err, e.Discard(c.ID))
		}
	}
	return err
}

// Leftover reports whether ContainerName made a name for a process that has died. For one on another
// machine that cannot be told from here, so stale decides.
func Leftover(name string, stale bool) bool {
	owner := ownedName.FindStringSubmatch(name)
	if owner == nil {
		return false
	} else if owner[1] != machine() {
		return stale
	}
	pid, err := strconv.Atoi(owner[2])
	return err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func abandoned(c container.Summary, now time.Time) bool {
	age := now.Sub(time.Unix(c.Created, 0))
	old := age > jobAbandonedAfter || age > trialAbandonedAfter && c.Labels[RoleLabel] == TrialRole
	return slices.ContainsFunc(c.Names, func(name string) bool { return Leftover(name, old && c.State != container.StateRunning) })
}

// Discard ends a container and returns once it is gone. It is for clearing up, so it takes no
// context that could have been cancelled.
func (e *Engine) Discard(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	for {
		_, err := e.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case err == nil || errdefs.IsNotFound(err):
			return nil
		case !errdefs.IsConflict(err): // a conflict means that the engine is removing it already
			return fmt.Errorf("remove a container from %s: %w", e.Address, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
