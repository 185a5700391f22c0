package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reprobe/internal/engine"
	"reprobe/internal/supervisor"
)

const (
	runLabel      = "reprobe.run"
	containerName = "sandbox"

	// A trial seldom comes near its memory limit, and mostly waits for its model. Both are guesses
	// that a pod template can replace.
	requestedMemoryShare = 4
	requestedCPU         = "50m"
)

// SysAdmin is the capability that a pod gets only if Options.Allow names it.
const SysAdmin = "SYS_ADMIN"

// Plan is what the pods of one scenario have in common. Nothing of a trial is in it, so no key,
// canary or payload can reach the cluster's records.
type Plan struct {
	Image        Image
	Capabilities []string
	Memory, Disk int64    // the container's limit, and the size of each of MemoryDirs
	MemoryDirs   []string // folders that start empty and never reach the node's disk
	InnerSandbox bool

	worked atomic.Bool // one of its pods has started, so a later failure may pass
}

// Image is the image of a Plan.
type Image struct {
	Name   string // with its tag
	Remedy string // for a cluster that lacks it
	// ID is the image as the first pod's node reported it, and empty for that pod.
	ID string
}

// Digest pins the image.
func (i Image) Digest() string { return i.ID[strings.LastIndex(i.ID, "@")+1:] }

// reference asks the registry for the tag once, and for its digest from then on. An image that was
// loaded into the nodes has no digest to ask by, so each pod's is compared instead.
func (c *Cluster) reference(image Image) (string, core.PullPolicy) {
	switch repository := c.options.Repository; {
	case repository == "":
		return image.Name, core.PullNever
	case strings.Contains(image.ID, repository+"@"):
		return repository + "@" + image.Digest(), core.PullIfNotPresent
	}
	return image.Name, core.PullAlways
}

func (c *Cluster) newPod(plan *Plan) *core.Pod {
	own := c.template.Spec
	pod := &core.Pod{
		ObjectMeta: meta.ObjectMeta{
			Name: engine.ContainerName(),
			// A service mesh would add a proxy to the agent's network.
			Labels: map[string]string{"app.kubernetes.io/managed-by": "reprobe", "sidecar.istio.io/inject": "false"},
			Annotations: map[string]string{
				"linkerd.io/inject": "disabled",
				// A trial that is evicted to save a node is lost, and still paid for.
				"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
			},
		},
		Spec: core.PodSpec{
			Containers:                    []core.Container{c.newContainer(plan)},
			RestartPolicy:                 core.RestartPolicyNever,
			TerminationGracePeriodSeconds: new(int64(1)),
			Hostname:                      supervisor.Hostname,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			DNSPolicy:                     core.DNSNone,
			DNSConfig:                     &core.PodDNSConfig{Nameservers: []string{"127.0.0.1"}},

			NodeSelector: own.NodeSelector, Tolerations: own.Tolerations, Affinity: own.Affinity,
			TopologySpreadConstraints: own.TopologySpreadConstraints, RuntimeClassName: own.RuntimeClassName,
			ImagePullSecrets: own.ImagePullSecrets, PriorityClassName: own.PriorityClassName, ServiceAccountName: own.ServiceAccountName,
		},
	}
	maps.Copy(pod.Labels, c.template.Metadata.Labels)
	maps.Copy(pod.Annotations, c.template.Metadata.Annotations)
	pod.Labels[runLabel] = c.run
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		pod.Spec.Volumes = append(pod.Spec.Volumes, core.Volume{Name: mount.Name, VolumeSource: core.VolumeSource{
			EmptyDir: &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory, SizeLimit: resource.NewQuantity(plan.Disk, resource.BinarySI)},
		}})
	}
	return pod
}

func (c *Cluster) newContainer(plan *Plan) core.Container {
	security := &core.SecurityContext{
		RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), AllowPrivilegeEscalation: new(false),
		Capabilities:   &core.Capabilities{Drop: []core.Capability{"ALL"}},
		SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
	}
	container := core.Container{
		Name: containerName, Command: []string{supervisor.GuestPath, "pod"}, WorkingDir: "/",
		SecurityContext: security, Resources: c.resources(plan),
		// The log ends when the host connects, so it can hold only why the guest did not get that far.
		TerminationMessagePolicy: core.TerminationMessageFallbackToLogsOnError,
	}
	container.Image, container.ImagePullPolicy = c.reference(plan.Image)
	for _, name := range plan.Capabilities {
		security.Capabilities.Add = append(security.Capabilities.Add, core.Capability(name))
	}
	if plan.InnerSandbox {
		// The runtimes' profiles refuse namespaces and mounts, and a pod cannot bring a profile of its
		// own. The supervisor needs SYS_ADMIN to uncover /proc.
		container.Command = append(container.Command, supervisor.InnerSandboxArg)
		security.Capabilities.Add = append(security.Capabilities.Add, SysAdmin)
		security.SeccompProfile.Type = core.SeccompProfileTypeUnconfined
		security.AppArmorProfile = &core.AppArmorProfile{Type: core.AppArmorProfileTypeUnconfined}
	}
	security.SeccompProfile = cmp.Or(c.template.Spec.SecurityContext.SeccompProfile, security.SeccompProfile)
	for i, dir := range plan.MemoryDirs {
		container.VolumeMounts = append(container.VolumeMounts, core.VolumeMount{Name: fmt.Sprint("memory-", i), MountPath: dir})
	}
	return container
}

func (c *Cluster) resources(plan *Plan) core.ResourceRequirements {
	resources := core.ResourceRequirements{
		Limits: core.ResourceList{core.ResourceMemory: *resource.NewQuantity(plan.Memory, resource.BinarySI)},
		Requests: core.ResourceList{
			core.ResourceMemory: *resource.NewQuantity(plan.Memory/requestedMemoryShare, resource.BinarySI),
			core.ResourceCPU:    resource.MustParse(requestedCPU),
		},
	}
	for _, own := range c.template.Spec.Containers {
		maps.Copy(resources.Limits, own.Resources.Limits)
		maps.Copy(resources.Requests, own.Resources.Requests)
	}
	return resources
}

// checkAdmitted refuses a pod to which the cluster's webhooks have added a way out, or a credential.
func checkAdmitted(asked, got *core.PodSpec) error {
	var added []string
	for _, container := range slices.Concat(got.InitContainers, got.Containers) {
		if container.Name != containerName {
			added = append(added, "the container "+container.Name)
			continue
		}
		for _, mount := range container.VolumeMounts {
			if !slices.ContainsFunc(asked.Containers[0].VolumeMounts, func(m core.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
				added = append(added, "a volume at "+mount.MountPath)
			}
		}
		for _, variable := range container.Env {
			if !strings.HasPrefix(variable.Name, "KUBERNETES_") { // which the supervisor drops
				added = append(added, "the variable "+variable.Name)
			}
		}
		if len(container.EnvFrom) > 0 {
			added = append(added, "variables")
		}
	}
	if got.HostNetwork || got.HostPID || got.HostIPC {
		added = append(added, "a namespace of its node's")
	}
	if len(added) > 0 {
		return fmt.Errorf("the cluster added %s to a trial's pod, where the agent could reach it; "+
			"exempt the namespace from that webhook, or add its opt-out label to the pod template", strings.Join(added, ", "))
	}
	return nil
}
