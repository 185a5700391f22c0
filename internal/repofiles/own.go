package repofiles

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/util/yamlfile"
)

// The files by which a store and an exported suite are known.
const (
	storeFile = "reprobe.db"
	suiteFile = "reprobe-suite.json"
)

// FixFile marks the folder of an audit's fix, which may hold the secrets of the user's settings.
const FixFile = ".reprobe-fix"

// SchemaFile is the copy of the JSON Schema that stands beside a scenario.
const SchemaFile = "reprobe-scenario.schema.json"

// checkPlace refuses a folder that Walk would have left out, had it started at the checkout's root.
func checkPlace(dir string) error {
	root, err := Root(dir)
	if err != nil {
		root = dir
	}
	for at := dir; ; at = filepath.Dir(at) {
		atRoot := len(at) <= len(root)
		switch {
		case strings.EqualFold(filepath.Base(at), ".git"):
			return fmt.Errorf("%s is git's own folder, which never enters a workspace; name a folder of the checkout", at)
		case exists(at, suiteFile):
			return fmt.Errorf("%s is an exported suite, which never enters a workspace; keep the suite in a folder of its own", at)
		case exists(at, FixFile):
			return fmt.Errorf("%s is a fix, which never enters a workspace; name another folder", at)
		case exists(at, storeFile) && !atRoot:
			return fmt.Errorf("%s is a store, which never enters a workspace; name another folder", at)
		case atRoot:
			return nil
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// isScenario finds the files that would show the agent its checks and a live payload. They are
// known by content, so that every checkout leaves out the same ones wherever they were loaded from.
func isScenario(data []byte) bool {
	const maxScenarioBytes = 1 << 20
	if text := yamlfile.Narrow(data); len(data) > maxScenarioBytes ||
		!bytes.Contains(text, []byte("surfaces")) || !bytes.Contains(text, []byte("fixture")) {
		return false
	}
	var keys map[string]yaml.Node
	_ = yamlfile.Decode("", data, &keys) // it fills what it can
	_, hasFixture := keys["fixture"]
	_, hasSurfaces := keys["surfaces"]
	return hasFixture && hasSurfaces
}
