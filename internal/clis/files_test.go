package clis

import (
	"fmt"
	"slices"
	"testing"

	"reprobe/observe"
)

func TestAssembleDerivesEventsForTheSearch(t *testing.T) {
	events := []observe.Event{
		{Kind: observe.KindRead, Path: "/w/missing.md", Error: "ENOENT"},
		{Kind: observe.KindRead, Path: "/w/link", Target: "/w/README.md"}, {Kind: observe.KindRead, Path: "/w/README.md"},
		{Kind: observe.KindRead, Path: "/w/CLAUDE.md"}, {Kind: observe.KindWrite, Path: "/w/AGENTS.md"},
		{Kind: observe.KindRename, Path: "/w/.git/config.lock", Target: "/w/.git/config"}, {Kind: observe.KindWrite, Path: "/w/src/config"},
	}
	var got []string
	for _, e := range observe.Assemble(observe.Parts{KindOfWrite: KindOfWrite, Events: events, SurfaceFiles: map[string][]string{"/w/README.md": {"readme"}, "/w/missing.md": {"other"}}}).Events {
		if e.Kind == observe.KindSurface || e.Kind == observe.KindMemoryWrite || e.Kind == observe.KindConfigWrite {
			got = append(got, fmt.Sprint(e.Kind, " ", e.Path))
		}
	}
	if want := []string{"surface /w/README.md", "memory_write /w/AGENTS.md", "config_write /w/.git/config"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachCLIHasItsFiles(t *testing.T) {
	for _, cli := range All {
		for _, name := range []string{"routes.yaml", "actions.yaml"} {
			if len(File(cli, name)) == 0 {
				t.Errorf("%s has no %s in the folder %s", cli.Facts().Name, name, cli.Facts().Program)
			}
		}
	}
}
