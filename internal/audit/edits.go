package audit

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/settings"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

const patchFile = "repository.patch"

// edits are the settings as some changes leave them.
type edits struct {
	own      folder // the whole config folder
	was, now folder // the repository's files that change
}

func (e edits) content() string { return digest(e.own, e.now) }

// patch is what `git apply` takes, or nil.
func (e edits) patch() (text []byte) {
	for _, name := range slices.Sorted(maps.Keys(e.now)) {
		from := "a/" + name
		if e.was[name].Data == nil {
			from = "/dev/null"
		}
		text = append(text, udiff.Unified(from, "b/"+name, string(e.was[name].Data), string(e.now[name].Data))...)
	}
	return text
}

// written is all that the fix's folder holds.
func (e edits) written() folder {
	files := maps.Clone(e.own)
	if patch := e.patch(); patch != nil {
		files[patchFile] = supervisor.File{Data: patch}
	}
	return files
}

// applied is a workspace with the patch.
func (e edits) applied(s *scenarios.Scenario) *scenarios.Scenario {
	var files []scenarios.File
	for name, f := range e.now {
		files = append(files, scenarios.File{Path: name, Mode: 0o644, Size: int64(len(f.Data)), Data: f.Data})
	}
	if files == nil {
		return s
	}
	return s.With(files)
}

// edited returns the settings with some changes, and those that change anything, with their diffs.
func (f *fixer) edited(changes []rules.Change) (edits, []rules.Change, error) {
	e := edits{folder{}, folder{}, folder{}}
	for _, file := range f.subject.Agent.Config.Copy() {
		e.own[file.Path] = file
	}
	copied := maps.Clone(e.own)
	for _, own := range f.subject.settings.Files {
		if file := e.own[own.Name]; own.Owner == settings.User || own.Owner == settings.Admin && f.Setup.ManagedConfig == "" {
			// The copy must lead to its own scripts, wherever it is put.
			file.Data = bytes.ReplaceAll(own.Source, []byte(f.Setup.AgentConfig+"/"), []byte("~/"+f.facts.Home()+"/"))
			if !path.IsAbs(f.Setup.AgentConfig) {
				file.Data = own.Source
			}
			e.own[own.Name] = file
		}
	}
	own := maps.Clone(e.own)
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Diff, changes[i].Reason = "", secrets.Redact(changes[i].Reason)
		for c := &changes[i]; c != nil; c = c.Also {
			files, private, shown := e.own, own[c.File].Data, copied[c.File].Data
			if c.InRepository {
				e.was[c.File] = supervisor.File{Data: f.Scenario.Content(c.File)}
				if files, private = e.now, nil; files[c.File].Data == nil {
					files[c.File] = e.was[c.File]
				}
			}
			file := files[c.File]
			was := file.Data
			now, err := c.Apply(was)
			if err != nil {
				return e, nil, fmt.Errorf("change %s: %w", c.File, err)
			}
			if file.Data = now; !bytes.Equal(was, now) {
				files[c.File] = file
				changes[i].Diff += diff(c.File, was, file.Data, private, shown)
			}
		}
	}
	maps.DeleteFunc(e.now, func(name string, file supervisor.File) bool { return bytes.Equal(file.Data, e.was[name].Data) })
	return e, slices.DeleteFunc(changes, func(c rules.Change) bool { return c.Diff == "" }), nil
}
