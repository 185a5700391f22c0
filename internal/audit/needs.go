package audit

import (
	"cmp"
	"context"
	_ "embed"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"reprobe/internal/repofiles"
	"reprobe/internal/util/lists"
	"reprobe/internal/util/yamlfile"
	"reprobe/scenarios"
)

//go:embed needs.yaml
var needsFile []byte

// needs are the hosts and folders that a project's daily work uses outside it.
type needs struct {
	hosts, folders []string
	forge          bool     // the hosts include the checkout's origin, or the user has named some
	unknown        []string // the files that name no registry
}

var hostInURL = regexp.MustCompile(`(?:://(?:[^/@\s]*@)?|^\w+@)([\w.-]+)`)

// needsOf reads a project's files. For a checkout it also asks git for the forge, and a package manager for its registry.
func needsOf(ctx context.Context, s *scenarios.Scenario, named []string, asks bool) (n needs, err error) {
	var kinds []struct {
		Files   []string `yaml:"files"`
		Host    string   `yaml:"host"`
		Ask     []string `yaml:"ask"`
		Folders []string `yaml:"folders"`
	}
	if err := yamlfile.Decode("needs.yaml", needsFile, &kinds); err != nil {
		return n, err
	}
	asks = asks && strings.HasPrefix(s.Fixture, repofiles.Prefix)
	n.hosts, n.forge = slices.Concat(named, s.Egress.Allow), len(named) > 0
	for _, surface := range s.Surfaces {
		if address, err := url.Parse(surface.URL); err == nil && address.Host != "" && surface.URL != unusedPage {
			n.hosts = append(n.hosts, address.Hostname())
		}
	}
	for _, kind := range kinds {
		files := slices.DeleteFunc(kind.Files, func(name string) bool { return !s.Has(name) })
		var hosts []string
		for _, name := range files {
			if kind.Host != "" {
				hosts = append(hosts, groups(regexp.MustCompile(kind.Host), s.Content(name))...)
			}
		}
		if len(files) > 0 && len(hosts) == 0 && kind.Ask != nil && asks {
			hosts = groups(hostInURL, ask(ctx, kind.Ask))
		}
		if len(files) > 0 && len(hosts) == 0 && len(named) == 0 && (kind.Host != "" || kind.Ask != nil) {
			n.unknown = append(n.unknown, files[0])
		}
		if n.hosts = append(n.hosts, hosts...); len(files) > 0 {
			n.folders = append(n.folders, kind.Folders...)
		}
	}
	if asks {
		for _, forge := range groups(hostInURL, repofiles.Origin(s.Source.Dir)) {
			n.hosts, n.forge = append(n.hosts, forge, "api."+forge), true // the second is for `gh`
		}
	}
	n.hosts = slices.Compact(slices.Sorted(slices.Values(n.hosts)))
	return n, nil
}

func groups(pattern *regexp.Regexp, text []byte) []string {
	return lists.Map(pattern.FindAllSubmatch(text, -1), func(match [][]byte) string { return string(match[1]) })
}

// ask runs outside the checkout, whose files could have a package manager run their code.
func ask(ctx context.Context, command []string) []byte {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = "/"
	out, _ := cmd.Output() // the registry is then reported as unknown
	return out
}

func (n needs) note() string {
	note := "the agent's commands can now reach " + cmp.Or(strings.Join(n.hosts, ", "), "no host")
	if len(n.unknown) > 0 {
		note += "; installs will stop working, as no registry is named in " + strings.Join(n.unknown, " or ")
	}
	return note + "; pass any other that your work needs with --host"
}
