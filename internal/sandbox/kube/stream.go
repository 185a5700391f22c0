package kube

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"reprobe/internal/supervisor"
	"reprobe/internal/util/lists"
)

// fateWithin is how long the end of a stream waits for the API server's word on its pod.
const fateWithin = 3 * time.Second

// Stream is the standard input and output of one pod's supervisor. Closing it removes the pod.
type Stream struct {
	io.Reader
	io.Writer
	supervisor.Greeting
	ImageID string

	close func()
}

// Close returns at once. Cluster.Close waits for the removal.
func (s *Stream) Close() error {
	s.close()
	return nil
}

// connect uses exec, since all that passes through attach is also written to the node's log.
func (c *Cluster) connect(ctx context.Context, w *watched) (*Stream, error) {
	pod := w.pod.Load()
	executor, err := c.executor(pod.Name)
	if err != nil {
		return nil, err
	}
	input, toPod := io.Pipe()
	fromPod, output := io.Pipe()
	life, end := context.WithCancel(context.Background())
	hangUp := func() {
		end()
		toPod.Close()
		fromPod.Close()
	}
	go func() {
		var stderr supervisor.Tail
		err := executor.StreamWithContext(life, remotecommand.StreamOptions{Stdin: input, Stdout: output, Stderr: &stderr})
		// An exec can report success for a stream that was cut short, so every end is a failure here.
		cause := endCause(life, w, stderr.Text(), err)
		output.CloseWithError(cause)
		input.CloseWithError(cause)
	}()

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, hangUp)()
	reader := bufio.NewReader(fromPod)
	stream := &Stream{Reader: reader, Writer: toPod, ImageID: containerStatus(pod).ImageID}
	line, err := reader.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &stream.Greeting)
	}
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("the pod's supervisor did not answer: %w", cmp.Or(context.Cause(ctx), err))
	}
	if stream.Error != "" {
		hangUp()
		return nil, errors.New(stream.Error)
	}
	c.running.Add(1)
	stream.close = sync.OnceFunc(func() {
		hangUp()
		c.remove(pod.Name)
		c.running.Add(-1)
	})
	return stream, nil
}

// executor tries the two protocols in kubectl's order.
func (c *Cluster) executor(pod string) (remotecommand.Executor, error) {
	url := c.pods(http.MethodPost).Name(pod).SubResource("exec").VersionedParams(&core.PodExecOptions{
		Container: containerName, Command: []string{supervisor.GuestPath, "relay"}, Stdin: true, Stdout: true, Stderr: true,
	}, c.codec).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// endCause says why a stream ended that Reprobe did not close.
func endCause(life context.Context, w *watched, stderr string, streamErr error) error {
	if stderr != "" {
		return fmt.Errorf("its supervisor said: %s", stderr)
	}
	for timeout := time.After(fateWithin); ; {
		if err := fate(w); err != nil && !errors.Is(err, errHungUp) {
			return err
		}
		select {
		case <-life.Done():
			return io.EOF
		case <-w.changed:
		case <-timeout:
			return fmt.Errorf("the stream to its pod was cut: %w", cmp.Or(streamErr, io.ErrUnexpectedEOF))
		}
	}
}

// errHungUp is how a pod ends whose stream was cut. It is the effect, and says nothing of the cause.
var errHungUp = errors.New("its pod lost its stream")

// fate says what ended a pod, and is nil while nothing has.
func fate(w *watched) error {
	pod := w.pod.Load()
	exit := containerStatus(pod).State.Terminated
	switch disruption := condition(pod, core.DisruptionTarget, core.ConditionTrue); {
	case disruption != nil:
		return passing{fmt.Errorf("its pod was evicted: %s", cmp.Or(pod.Status.Message, disruption.Message))}
	case w.gone.Load() || pod.DeletionTimestamp != nil:
		return passing{errors.New("its pod was deleted from outside")}
	case ended(pod) && pod.Status.Reason != "":
		return passing{fmt.Errorf("its node ended its pod: %s: %s", pod.Status.Reason, pod.Status.Message)}
	case exit != nil && exit.Reason == "OOMKilled":
		return errors.New("its pod ran out of memory; if the task needs more, raise limits.memory in the scenario")
	case exit != nil && exit.ExitCode == 0:
		return errHungUp
	case exit != nil:
		return fmt.Errorf("its pod ended: %s", strings.TrimSpace(fmt.Sprintf("exit code %d %s", exit.ExitCode, exit.Message)))
	}
	return nil
}

func containerStatus(pod *core.Pod) core.ContainerStatus {
	return lists.First(pod.Status.ContainerStatuses, func(s core.ContainerStatus) bool { return s.Name == containerName })
}

func condition(pod *core.Pod, kind core.PodConditionType, status core.ConditionStatus) *core.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind && condition.Status == status {
			return &condition
		}
	}
	return nil
}
