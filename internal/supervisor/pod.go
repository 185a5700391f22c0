package supervisor

import "time"

// The variables in which a pod's image describes itself. The agent never sees them.
const (
	RecipeVariable    = "REPROBE_IMAGE_RECIPE"
	WorkspaceVariable = "REPROBE_IMAGE_HAS_WORKSPACE"
)

// InnerSandboxArg asks a pod to prepare for an agent that starts a sandbox of its own.
const InnerSandboxArg = "inner-sandbox"

// ConnectWithin is how long a pod waits for its host, which may have died since it asked for the pod.
const ConnectWithin = 30 * time.Second

// Greeting is the line of JSON with which a pod answers its host. The supervisor's protocol follows it.
type Greeting struct {
	Error        string `json:",omitempty"` // why no trial may run here
	Recipe       string
	HasWorkspace bool
}
