package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"reprobe/internal/sandbox/kube"
)

// kinds lists the back ends, in the order in which Auto tries them. A new one is its own files and a line here.
var kinds = []Kind{
	dockerKind,
	nativeKind,
	kubernetesKind,
}

// Auto names the first back end that works.
const Auto = "auto"

// Kind is one back end, as the commands see it.
type Kind struct {
	Name, Title string // for --sandbox, and for people
	UsesHosts   bool   // it runs on the engines of Options.Hosts
	OnlyByName  bool   // Auto passes over it

	// Open and Reach return errUnavailable if the back end cannot work here. Reach checks only what Build needs.
	Open  func(context.Context, Options) (Backend, error)
	Reach func(context.Context, Options) error
	// Build makes an agent ready to run, notes in it where it went, and returns the same in words.
	Build func(context.Context, Options, *Install) (string, error)
	// Needs checks what the back end takes from this machine, or from the first host.
	Needs func(context.Context, Options) []Need
}

// Options configure the back ends. Each reads those that concern it.
type Options struct {
	Hosts                []string  // engine addresses or Docker contexts; with none, the docker command's engine
	BaseImage, NodeImage string    // what Build starts from, in place of the defaults
	Progress             io.Writer // is told of slow builds, and of engines that come and go
	Kube                 kube.Options
}

// Engines returns the hosts, or else the empty host that stands for the docker command's engine.
func (o Options) Engines() []string {
	if len(o.Hosts) == 0 {
		return []string{""}
	}
	return o.Hosts
}

// Install is an agent to build. Only a built-in CLI has a Version.
type Install struct {
	Agent   string `json:"agent"`
	Version string `json:"version,omitempty"`
	Image   string `json:"image,omitempty"`
	ID      string `json:"id,omitempty"`
	Dir     string `json:"dir,omitempty"`
}

// Need is something that a back end takes from its host.
type Need struct {
	Name, Found string // Found is what meets it
	Err         error  // or why nothing does, as "cause; remedy"
	Optional    bool   // trials can run without it
}

// Names lists the values of --sandbox, as in "auto, docker, native or kubernetes".
func Names() string {
	names := Auto
	for _, kind := range kinds[:len(kinds)-1] {
		names += ", " + kind.Name
	}
	return names + " or " + kinds[len(kinds)-1].Name
}

// Named returns the back end of that name, or those among which Auto chooses.
func Named(name string) ([]Kind, error) {
	named := slices.DeleteFunc(slices.Clone(kinds), func(kind Kind) bool {
		return name != kind.Name && (name != Auto || kind.OnlyByName)
	})
	if len(named) == 0 {
		return nil, fmt.Errorf("--sandbox is %s, not %q", Names(), name)
	}
	return named, nil
}

// Choose returns the first back end for which try succeeds, and a remark on those that it passed over.
// It leaves the first only if that is unavailable, and never leaves one whose hosts the user named.
func Choose(among []Kind, options Options, try func(Kind) error) (chosen Kind, remark string, err error) {
	var failures string
	for i, kind := range among {
		switch err := try(kind); {
		case err == nil:
			return kind, remark, nil
		case len(among) == 1, kind.UsesHosts && len(options.Hosts) > 0, i == 0 && !errors.Is(err, errUnavailable):
			return kind, "", err
		default:
			cause, _, _ := strings.Cut(Reason(err), ";")
			remark += fmt.Sprintf(" (not %s: %s)", kind.Title, cause)
			failures += fmt.Sprintf("\n  %s: %s", kind.Name, Reason(err))
		}
	}
	return Kind{}, "", errors.New("neither sandbox works here." + failures)
}

// Reason is an error's message without the words of errUnavailable.
func Reason(err error) string { return strings.TrimPrefix(err.Error(), errUnavailable.Error()+": ") }
