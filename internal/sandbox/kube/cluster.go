// Package kube starts the pods of trials on a Kubernetes cluster, and removes them.
package kube

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	authorization "k8s.io/api/authorization/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"reprobe/internal/util/compact"
)

// Options say where pods run, and how.
type Options struct {
	Context, Namespace string        // by default the kubeconfig's, or those of the pod that Reprobe runs in
	Repository         string        // where `images push` put the images; empty if the nodes hold them
	Template           string        // the path of a pod template, if any
	Allow              string        // SysAdmin, if the user has agreed to it
	Wait               time.Duration // for a pod that cannot start; zero means DefaultWait
}

// DefaultWait gives an autoscaler time to add a node.
const DefaultWait = 3 * time.Minute

const (
	// A trial takes two of the calls that this limits. The library's default of 5 a second is for controllers.
	callsPerSecond = 100
	callTimeout    = time.Minute
)

// Cluster is one namespace of a cluster. It must be closed.
type Cluster struct {
	options  Options
	template template
	config   *rest.Config
	api      *rest.RESTClient
	codec    runtime.ParameterCodec
	run      string // labels the pods of this Cluster

	progress io.Writer
	said     sync.Map // of the messages that progress has had

	crowded chan struct{} // closed once a pod has had to wait for room
	crowd   func()
	queue   chan struct{} // held by the one pod that asks a full quota
	running atomic.Int32
	watched sync.Map // a pod's name to its *watched

	removals  sync.WaitGroup
	life      context.Context // ends when Close has waited long enough
	giveUp    context.CancelFunc
	unremoved atomic.Int32
}

// Connect checks that the cluster answers, and that the user may do all that trials need.
func Connect(ctx context.Context, options Options, progress io.Writer) (*Cluster, error) {
	klog.SetLogger(klog.Logger{}) // the library would print every retry
	options.Wait = cmp.Or(options.Wait, DefaultWait)
	c := &Cluster{
		options: options, progress: cmp.Or(progress, io.Discard), run: strings.ToLower(rand.Text()),
		crowded: make(chan struct{}), queue: make(chan struct{}, 1),
	}
	c.crowd = sync.OnceFunc(func() { close(c.crowded) })
	var err error
	if c.template, err = readTemplate(options.Template); err != nil {
		return nil, err
	}
	if err := c.configure(); err != nil {
		return nil, err
	}
	if err := c.checkAccess(ctx); err != nil {
		return nil, err
	}
	c.life, c.giveUp = context.WithCancel(context.Background())
	c.watch()
	return c, nil
}

func (c *Cluster) configure() (err error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.options.Context}
	overrides.Context.Namespace = c.options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if c.config, err = loader.ClientConfig(); err == nil {
		c.options.Namespace, _, err = loader.Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no kubeconfig names a cluster; set KUBECONFIG to your cluster's file, or pass --kube-context")
	} else if err != nil {
		return fmt.Errorf("the kubeconfig cannot be used: %w; `kubectl config get-contexts` shows what it holds", err)
	}
	// The library's ready-made client holds every API group, and would double the size of the binary.
	scheme := runtime.NewScheme()
	if err := errors.Join(core.AddToScheme(scheme), authorization.AddToScheme(scheme)); err != nil {
		return err
	}
	c.codec = runtime.NewParameterCodec(scheme)
	c.config.APIPath, c.config.GroupVersion = "/api", &core.SchemeGroupVersion
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.config.QPS, c.config.Burst, c.config.UserAgent = callsPerSecond, 2*callsPerSecond, "reprobe"
	c.config.WarningHandler = rest.NewWarningWriter(c.progress, rest.WarningWriterOptions{Deduplicate: true})
	if c.api, err = rest.RESTClientFor(c.config); err != nil {
		return fmt.Errorf("the kubeconfig cannot be used: %w; check that kubectl works with it", err)
	}
	return nil
}

// permissions are those of examples/kubernetes/rbac.yaml. An exec over WebSocket is a get, and over SPDY a create.
var permissions = []string{"create pods", "delete pods", "list pods", "watch pods", "create pods/exec", "get pods/exec", "list events"}

func (c *Cluster) checkAccess(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var lacking []string
	for _, permission := range permissions {
		asked := &authorization.ResourceAttributes{Namespace: c.options.Namespace}
		asked.Verb, asked.Resource, _ = strings.Cut(permission, " ")
		asked.Resource, asked.Subresource, _ = strings.Cut(asked.Resource, "/")
		review := &authorization.SelfSubjectAccessReview{
			TypeMeta: meta.TypeMeta{APIVersion: authorization.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
			Spec:     authorization.SelfSubjectAccessReviewSpec{ResourceAttributes: asked},
		}
		err := c.api.Post().AbsPath("/apis", review.APIVersion, "selfsubjectaccessreviews").
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(compact.JSON(review))).Do(ctx).Into(review)
		if err != nil {
			return fmt.Errorf("cannot use the cluster at %s: %w; check that `kubectl get pods` works", c.config.Host, err)
		}
		if !review.Status.Allowed {
			lacking = append(lacking, permission)
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("you may not %s in %s; bind the role of examples/kubernetes/rbac.yaml there, or pass --kube-namespace",
			strings.Join(lacking, ", "), c)
	}
	return nil
}

func (c *Cluster) String() string {
	return fmt.Sprintf("the namespace %s at %s", c.options.Namespace, c.config.Host)
}

func (c *Cluster) pods(verb string) *rest.Request {
	return c.api.Verb(verb).Namespace(c.options.Namespace).Resource("pods")
}

// watched is the latest that the API server has said of a pod.
type watched struct {
	pod     atomic.Pointer[core.Pod]
	gone    atomic.Bool
	changed chan struct{}
}

// watch follows all of this run's pods over one connection.
func (c *Cluster) watch() {
	note := func(object any, gone bool) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		pod := object.(*core.Pod)
		if found, ok := c.watched.Load(pod.Name); ok {
			w := found.(*watched)
			w.pod.Store(pod)
			w.gone.Store(gone)
			select {
			case w.changed <- struct{}{}:
			default:
			}
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &core.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(c.api, "pods", c.options.Namespace,
			func(options *meta.ListOptions) { options.LabelSelector = runLabel + "=" + c.run }),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { note(pod, false) },
			UpdateFunc: func(_, pod any) { note(pod, false) },
			DeleteFunc: func(pod any) { note(pod, true) },
		},
	})
	go informer.RunWithContext(c.life)
}

// Crowded is closed once a pod has had to wait for room. An idle pod then takes the place of a trial.
func (c *Cluster) Crowded() <-chan struct{} { return c.crowded }

// sayOnce tells the user one message of each topic, since a thousand pods may meet the same trouble.
func (c *Cluster) sayOnce(topic, message string) {
	if _, said := c.said.LoadOrStore(topic, true); !said {
		fmt.Fprintln(c.progress, message)
	}
}

// Close waits until every pod that was closed has been removed.
func (c *Cluster) Close() error {
	defer c.giveUp()
	defer time.AfterFunc(callTimeout, c.giveUp).Stop()
	c.removals.Wait()
	if n := c.unremoved.Load(); n > 0 {
		return fmt.Errorf("%d of this run's pods could not be removed from %s; they stop by themselves, and the next run removes them", n, c)
	}
	return nil
}
