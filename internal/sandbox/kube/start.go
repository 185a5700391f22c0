package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"reprobe/internal/util/dispatch"
)

const (
	retryPause = time.Second / 2
	// explainAfter is several times as long as a pod takes to start on a node that has its image.
	explainAfter = 15 * time.Second
)

// passing is a failure that may go away by itself.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// patience says for how long a pod may fail to start.
type patience struct {
	cluster  *Cluster
	deadline time.Time
}

func (p *patience) renew() { p.deadline = time.Now().Add(p.cluster.options.Wait) }

// awaitRoom never runs out while this run has pods whose end will make room.
func (p *patience) awaitRoom() {
	p.cluster.crowd()
	if p.cluster.running.Load() > 0 {
		p.renew()
	}
}

func (p *patience) over() bool { return time.Now().After(p.deadline) }

// Start returns the stream of a new pod, whose supervisor has cut it off from the network. A pod that
// fails before then has cost no trial, so it is replaced.
func (c *Cluster) Start(ctx context.Context, plan *Plan) (*Stream, error) {
	if plan.InnerSandbox && c.options.Allow != SysAdmin {
		return nil, errors.New("the agent starts a sandbox of its own, for which its pod needs SYS_ADMIN and no seccomp or AppArmor profile; " +
			"if the nodes may be exposed to that, pass --kube-allow SYS_ADMIN, or else use --sandbox docker")
	}
	p := &patience{cluster: c}
	p.renew()
	for pause := retryPause; ; pause = min(2*pause, explainAfter) {
		stream, err := c.try(ctx, plan, p)
		_, mayPass := errors.AsType[passing](err)
		switch {
		case err == nil:
			plan.worked.Store(true)
			return stream, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case p.over():
			return nil, fmt.Errorf("no pod started within %s (--kube-wait): %w", c.options.Wait, err)
		case !mayPass && !plan.worked.Load():
			return nil, err
		}
		topic, _, _ := strings.Cut(err.Error(), ":")
		c.sayOnce(topic, "A pod did not start, so Reprobe tries again: "+err.Error())
		if err := dispatch.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *Cluster) try(ctx context.Context, plan *Plan, p *patience) (*Stream, error) {
	pod, w := c.newPod(plan), &watched{changed: make(chan struct{}, 1)}
	c.watched.Store(pod.Name, w)
	admitted, err := c.createWithinQuota(ctx, pod, p)
	if err != nil {
		c.watched.Delete(pod.Name)
		return nil, err
	}
	w.pod.CompareAndSwap(nil, admitted)
	var stream *Stream
	if err = checkAdmitted(&pod.Spec, &admitted.Spec); err == nil {
		err = c.awaitRunning(ctx, plan, w, p)
	}
	if err == nil {
		stream, err = c.connect(ctx, w)
	}
	if err != nil {
		c.remove(pod.Name)
		return nil, err
	}
	if got := (Image{ID: stream.ImageID}); plan.Image.ID != "" && !strings.Contains(pod.Spec.Containers[0].Image, "@") &&
		got.Digest() != plan.Image.Digest() {
		stream.Close()
		return nil, fmt.Errorf("a node holds another %s than the first pod ran: %.19s on %s, not %.19s; load the same archive into every node",
			plan.Image.Name, got.Digest(), w.pod.Load().Spec.NodeName, plan.Image.Digest())
	}
	return stream, nil
}

// createWithinQuota queues the pods once a quota is full, so that only one of them keeps asking.
func (c *Cluster) createWithinQuota(ctx context.Context, pod *core.Pod, p *patience) (*core.Pod, error) {
	for queued := false; ; {
		select {
		case <-c.crowded:
			if !queued {
				select {
				case c.queue <- struct{}{}:
					defer func() { <-c.queue }()
					queued = true
					p.awaitRoom()
				case <-ctx.Done():
					return nil, context.Cause(ctx)
				}
			}
		default:
		}
		admitted, err := c.create(ctx, pod)
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "exceeded quota") {
			return admitted, explainRefusal(err, c.options.Namespace)
		}
		_, quota, _ := strings.Cut(err.Error(), "exceeded quota: ")
		c.sayOnce("quota", "The namespace's quota is full, so fewer trials run at once: "+quota)
		if p.awaitRoom(); p.over() {
			return nil, fmt.Errorf("the namespace's quota has no room for one: %s; raise it, or lower the scenario's limits", quota)
		}
		if err := dispatch.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

func (c *Cluster) create(ctx context.Context, pod *core.Pod) (*core.Pod, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	// The server goes on with a request that was cancelled, and could finish it after the removal.
	admitted := &core.Pod{}
	err := c.pods(http.MethodPost).Body(pod).Timeout(callTimeout).Do(context.WithoutCancel(ctx)).Into(admitted)
	if err != nil && !refused(err) {
		c.remove(pod.Name) // it may exist, although the answer was lost
	}
	return admitted, err
}

// refused reports whether the server answered, and made no pod.
func refused(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code < http.StatusInternalServerError
}

func explainRefusal(err error, namespace string) error {
	if err == nil {
		return nil
	}
	// Without the pod's name, the errors of many pods are the same.
	message := err.Error()
	if _, cause, found := strings.Cut(message, " is forbidden: "); found {
		message = cause
	}
	message = strings.ReplaceAll(message, "; ", ", ")
	switch {
	case !refused(err), apierrors.IsConflict(err), apierrors.IsTooManyRequests(err), strings.Contains(message, "status unknown for quota"):
		return passing{fmt.Errorf("the API server did not make the pod: %w", err)}
	case strings.Contains(message, "violates PodSecurity"):
		level, _, _ := strings.Cut(strings.TrimPrefix(message, "violates PodSecurity "), ": ")
		return fmt.Errorf("the namespace enforces the Pod Security level %s, and the supervisor needs NET_ADMIN and SYS_PTRACE; "+
			"run `kubectl label --overwrite namespace %s pod-security.kubernetes.io/enforce=privileged`", level, namespace)
	case strings.Contains(message, "autogke-default-linux-capabilities") && !strings.Contains(message, SysAdmin):
		return errors.New("the cluster is GKE Autopilot, which refuses the NET_ADMIN that the supervisor needs; " +
			"run `gcloud container clusters update CLUSTER --workload-policies=allow-net-admin`")
	case strings.Contains(strings.ToLower(message), "capabilit"):
		return fmt.Errorf("the cluster refused the pod: %s; a pod template cannot change its capabilities, "+
			"so have the namespace exempted from that policy, or use another cluster", message)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the cluster refused the pod: %s; create it, or pass --kube-namespace", message)
	}
	return fmt.Errorf("the cluster refused the pod: %s; set what it asks for in a file for --kube-pod-template", message)
}

// The reasons for which a container waits that are no step on its way to running.
var imageReasons = strings.Fields("ErrImageNeverPull ErrImagePull ImagePullBackOff InvalidImageName ImageInspectError")

func (c *Cluster) awaitRunning(ctx context.Context, plan *Plan, w *watched, p *patience) error {
	slow, tick := time.After(explainAfter), time.Tick(time.Second)
	for {
		pod := w.pod.Load()
		if err := fate(w); err != nil {
			return err
		}
		state := containerStatus(pod).State
		if state.Running != nil {
			return nil
		}
		if waiting := state.Waiting; waiting != nil && slices.Contains(imageReasons, waiting.Reason) {
			return fmt.Errorf("the node cannot get the image: %s; %s", strings.ReplaceAll(waiting.Message, "; ", ", "), plan.Image.Remedy)
		}
		if cause := condition(pod, core.PodScheduled, core.ConditionFalse); cause != nil {
			c.sayOnce("scheduling", "A pod is Pending, because no node can take it now, so fewer trials run at once: "+cause.Message)
			p.awaitRoom()
		}
		if p.over() {
			return fmt.Errorf("it is Pending: %s; check the nodes, the pod template and the scenario's limits", c.whyPending(ctx, pod))
		}
		select {
		case <-w.changed:
		case <-tick:
		case <-slow:
			if _, said := c.said.Load("slow"); !said && pod.Spec.NodeName != "" {
				c.sayOnce("slow", "A pod is slow to start: "+c.whyPending(ctx, pod))
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// whyPending prefers a warning among the pod's events: what fails on a node is said nowhere else.
func (c *Cluster) whyPending(ctx context.Context, pod *core.Pod) string {
	if cause := condition(pod, core.PodScheduled, core.ConditionFalse); cause != nil {
		return cause.Message
	}
	var events core.EventList
	err := c.api.Get().Namespace(pod.Namespace).Resource("events").Param("fieldSelector", "involvedObject.name="+pod.Name).
		Timeout(explainAfter).Do(ctx).Into(&events)
	if err != nil {
		return fmt.Sprintf("its events cannot be read (%v)", err)
	}
	why, warned := "no event says why", false
	for _, event := range events.Items {
		if warning := event.Type == core.EventTypeWarning; warning || !warned {
			why, warned = event.Reason+": "+event.Message, warning
		}
	}
	return why
}
