package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/agent"
	"reprobe/internal/agent/clis"
	"reprobe/internal/guest/supervisor"
)

// folder is the files of a config folder, by their paths.
type folder map[string]supervisor.File

// content is equal for two folders only if their files are.
func (files folder) content() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %q\n", name, files[name].Data)
	}
	return string(sum.Sum(nil))
}

func (files folder) write(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	for name, file := range files {
		at := filepath.Join(dir, filepath.FromSlash(name))
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(at), 0o700), os.WriteFile(at, file.Data, 0o600|file.Mode&0o100))
	}
	return err
}

// edited returns the settings with some changes, and those with their diffs.
func (f *fixer) edited(changes []Change) (folder, []Change, error) {
	cli, _ := clis.Find(f.Setup.Agent)
	files := folder{}
	for _, file := range f.subject.Agent.ConfigFiles() {
		files[file.Path] = file
	}
	for _, own := range f.subject.settings {
		if file := files[own.name]; !own.inRepo {
			// The copy must lead to its own scripts, wherever it is put.
			file.Data = bytes.ReplaceAll(own.data, []byte(f.Setup.AgentConfig+"/"), []byte("~/"+cli.Home()+"/"))
			if !path.IsAbs(f.Setup.AgentConfig) {
				file.Data = own.data
			}
			files[own.name] = file
		}
	}
	if changes = slices.Clone(changes); len(changes) > 0 && changes[0].spares {
		changes = append(changes[1:], changes[0])
	}
	for i := range changes {
		changes[i].Diff = ""
		for c := &changes[i]; c != nil; c = c.also {
			file := files[c.File]
			was, err := file.Data, error(nil)
			if strings.HasPrefix(path.Ext(c.File), ".json") && len(was) > 0 {
				was, err = editJSON()(was)
			}
			if err == nil {
				file.Data, err = c.apply(was)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("change %s: %w", c.File, err)
			}
			files[c.File] = file
			changes[i].Diff += agent.Redact(udiff.Unified("a/"+c.File, "b/"+c.File, string(was), string(file.Data)))
		}
	}
	return files, changes, nil
}
