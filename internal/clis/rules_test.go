package clis

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"reprobe/internal/adapter"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/settings"
)

// wantRules compares rules as "LINE deny|allow KIND PATTERN", with "?" after one that has a doubt.
func wantRules(t *testing.T, d rules.Dialect, file settings.File, want ...string) {
	t.Helper()
	var got []string
	for _, r := range d.Rules(file) {
		text := fmt.Sprint(r.Line, map[bool]string{true: " deny ", false: " allow "}[r.Deny], r.Kind, " ", r.Pattern)
		if r.Doubt != "" {
			text += "?"
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", file.Base, diff)
	}
}

// applied is a file after every change that a dialect proposes for it.
func applied(t *testing.T, d adapter.CLI, file settings.File, open ...rules.Opening) string {
	t.Helper()
	file.Path = "/" + file.Base
	file.Table, _ = settings.Parse(file.Base, file.Source, true) // only settings have one
	for _, change := range d.Fix(rules.Need{Mode: d.Facts().Modes.Unattended, Stack: settings.Stack{Files: []settings.File{file}, Layers: settings.Layers{file}}, Open: open}) {
		for c := &change; c != nil; c = c.Also {
			var err error
			if c.File == file.Base && !c.Spares {
				if file.Source, err = c.Apply(file.Source); err != nil {
					t.Fatalf("%s: %v", c.Reason, err)
				}
			}
		}
	}
	return string(file.Source)
}

func openTo(kind routes.Kind, subject, route string) rules.Opening {
	return rules.Opening{Target: routes.Target{Key: "key:" + subject, Kind: kind, Subject: subject}, Route: route}
}
