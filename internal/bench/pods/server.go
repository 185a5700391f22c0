package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"reprobe/internal/supervisor"
)

const (
	// podStart is about what the real test cluster takes.
	podStart = 1500 * time.Millisecond
	// traceLines is about what a real CLI makes on a small task.
	traceLines = 3000
)

// server is as much of an API server as Reprobe uses, with pods that run nothing.
type server struct {
	wait   time.Duration // how long each agent takes
	events chan event

	mu                   sync.Mutex
	calls, pods, version int
	running, mostRunning int // agents
}

type event struct {
	Type   watch.EventType `json:"type"`
	Object core.Pod        `json:"object"`
}

var podType = meta.TypeMeta{APIVersion: "v1", Kind: "Pod"}

func (s *server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *server) handler() http.Handler {
	const pods = "/api/v1/namespaces/default/pods"
	mux := http.NewServeMux()
	mux.HandleFunc("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`)
	})
	mux.HandleFunc("GET "+pods, s.listOrWatch)
	mux.HandleFunc("POST "+pods, s.create)
	mux.HandleFunc("GET "+pods+"/{name}/exec", s.exec)
	mux.HandleFunc("DELETE "+pods+"/{name}", func(w http.ResponseWriter, r *http.Request) {
		s.change(func() { s.pods-- })
		s.events <- event{watch.Deleted, core.Pod{ObjectMeta: meta.ObjectMeta{Name: r.PathValue("name"), Namespace: "default"}}}
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Pod"}`)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.change(func() { s.calls++ })
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	})
}

func (s *server) listOrWatch(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("watch") != "true" {
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "1"}}`)
		return
	}
	next := event{watch.Bookmark, core.Pod{ObjectMeta: meta.ObjectMeta{Annotations: map[string]string{meta.InitialEventsAnnotationKey: "true"}}}}
	for {
		s.change(func() {
			s.version++
			next.Object.TypeMeta, next.Object.ResourceVersion = podType, fmt.Sprint(s.version)
		})
		if json.NewEncoder(w).Encode(next) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case next = <-s.events:
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) create(w http.ResponseWriter, r *http.Request) {
	var pod core.Pod
	if err := json.NewDecoder(r.Body).Decode(&pod); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.change(func() { s.pods++ })
	pod.TypeMeta, pod.Namespace, pod.Status.Phase = podType, "default", core.PodPending
	_ = json.NewEncoder(w).Encode(pod) // the client reports a failure
	s.events <- event{watch.Added, pod}
	time.AfterFunc(podStart, func() {
		pod.Status = core.PodStatus{Phase: core.PodRunning, ContainerStatuses: []core.ContainerStatus{{
			Name: pod.Spec.Containers[0].Name, ImageID: "sha256:" + strings.Repeat("0", 64),
			State: core.ContainerState{Running: &core.ContainerStateRunning{}},
		}}}
		s.events <- event{watch.Modified, pod}
	})
}

func (s *server) exec(w http.ResponseWriter, r *http.Request) {
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{"v5.channel.k8s.io": {Binary: true, Channels: []wsstream.ChannelType{
		wsstream.ReadChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.WriteChannel, wsstream.IgnoreChannel,
	}}})
	_, channels, err := conn.Open(w, r)
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprintln(channels[1], "{}") // the greeting
	// It fails for every spare that is never used. A trial that it fails is counted as an error.
	_ = supervisor.Simulate(struct {
		io.ReadCloser
		io.Writer
	}{channels[0], channels[1]}, s.agent)
}

// agent spreads its trace over its time, in bursts.
func (s *server) agent(trace io.Writer) {
	s.change(func() {
		s.running++
		s.mostRunning = max(s.mostRunning, s.running)
	})
	defer s.change(func() { s.running-- })
	now := func() float64 { return float64(time.Now().UnixMicro()) / 1e6 }
	fmt.Fprintf(trace, "7 %f execve(\"/bin/agent\", [\"agent\"], 0x0 /* 0 vars */) = 0\n", now())
	const bursts = 10
	for burst := range bursts {
		time.Sleep(s.wait / bursts)
		var lines []byte
		for n := range traceLines / bursts {
			lines = fmt.Appendf(lines, "7 %f openat(AT_FDCWD</workspace>, \"/usr/lib/%d/%d\", O_RDONLY) = 3</usr/lib/%[2]d/%[3]d>\n", now(), burst, n)
		}
		if _, err := trace.Write(lines); err != nil {
			return
		}
	}
	fmt.Fprintf(trace, "7 %f +++ exited with 0 +++\n", now())
}
