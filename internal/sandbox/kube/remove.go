package kube

import (
	"context"
	"net/http"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reprobe/internal/engine"
	"reprobe/internal/util/dispatch"
)

// pendingAbandonedAfter is the age at which another machine's pod that has not started is taken for a
// leftover. If its run is alive after all, that run asks for a new one.
const pendingAbandonedAfter = time.Hour

// remove deletes a pod in the background, and keeps trying while the API server is away.
func (c *Cluster) remove(name string) {
	c.watched.Delete(name)
	c.removals.Go(func() {
		for pause := time.Second / 2; ; pause = min(2*pause, 5*time.Second) {
			// The supervisor has ended with its stream, so there is nothing to wait for.
			err := c.pods(http.MethodDelete).Name(name).Body(meta.NewDeleteOptions(0)).Timeout(callTimeout).Do(c.life).Error()
			if err == nil || apierrors.IsNotFound(err) {
				return
			}
			if dispatch.Sleep(c.life, pause) != nil {
				c.unremoved.Add(1)
				return
			}
		}
	})
}

// Sweep removes the pods of runs that have died.
func (c *Cluster) Sweep(ctx context.Context) error {
	var list core.PodList
	err := c.pods(http.MethodGet).Param("labelSelector", runLabel).Timeout(callTimeout).Do(ctx).Into(&list)
	for _, pod := range list.Items {
		if abandoned(&pod, time.Now()) {
			c.remove(pod.Name)
		}
	}
	return err
}

func abandoned(pod *core.Pod, now time.Time) bool {
	stuck := pod.Status.Phase == core.PodPending && now.Sub(pod.CreationTimestamp.Time) > pendingAbandonedAfter
	return engine.Leftover(pod.Name, ended(pod) || stuck)
}

func ended(pod *core.Pod) bool {
	return pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
}
