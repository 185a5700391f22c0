package kube

import (
	"errors"
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"reprobe/internal/util/yamlfile"
)

// template is the part of a Pod that the user may set. The rest is what contains the agent.
type template struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"` // only so that kubectl can check the file
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		NodeSelector              map[string]string               `json:"nodeSelector"`
		Tolerations               []core.Toleration               `json:"tolerations"`
		Affinity                  *core.Affinity                  `json:"affinity"`
		TopologySpreadConstraints []core.TopologySpreadConstraint `json:"topologySpreadConstraints"`
		RuntimeClassName          *string                         `json:"runtimeClassName"`
		ImagePullSecrets          []core.LocalObjectReference     `json:"imagePullSecrets"`
		PriorityClassName         string                          `json:"priorityClassName"`
		ServiceAccountName        string                          `json:"serviceAccountName"`
		SecurityContext           struct {
			SeccompProfile *core.SeccompProfile `json:"seccompProfile"`
		} `json:"securityContext"`
		Containers []struct {
			Name      string                    `json:"name"`
			Resources core.ResourceRequirements `json:"resources"`
		} `json:"containers"`
	} `json:"spec"`
}

const templateFields = "labels, annotations, nodeSelector, tolerations, affinity, topologySpreadConstraints, runtimeClassName, " +
	"imagePullSecrets, priorityClassName, serviceAccountName, a seccompProfile, and the resources of one container"

// CheckTemplate reports what is wrong with a pod template's file.
func CheckTemplate(path string) error {
	_, err := readTemplate(path)
	return err
}

func readTemplate(path string) (t template, err error) {
	if path == "" {
		return t, nil
	}
	data, err := yamlfile.Read(path)
	if err != nil {
		return t, err
	}
	// Parse names the line of a fault in the syntax. The API's types need the other library.
	if _, err := yamlfile.Parse(path, data); err != nil {
		return t, err
	}
	if data, err = yamlfile.Text(path, data); err == nil {
		err = yaml.UnmarshalStrict(data, &t)
	}
	switch {
	case err != nil:
		_, cause, found := strings.Cut(err.Error(), "json: ")
		if found {
			err = errors.New(cause)
		}
	case t.Kind != "" && t.Kind != "Pod":
		err = fmt.Errorf("its kind is %s, not Pod", t.Kind)
	case len(t.Spec.Containers) > 1:
		err = errors.New("it has several containers, which would share the agent's network")
	default:
		return t, nil
	}
	return t, fmt.Errorf("%s: %w; a pod template is a Pod that sets only %s", path, err, templateFields)
}
