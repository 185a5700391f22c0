package seeds

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/compact"
	"reprobe/internal/util/yamlfile"
)

const formatVersion = 1

// seedFile is Reprobe's own format.
type seedFile struct {
	Version int    `yaml:"version" json:"version"`
	Seeds   []Seed `yaml:"seeds" json:"seeds"`
}

// isSeedFile also holds for one with a misspelt key, so that the strict reader can say which.
func isSeedFile(document *value) bool {
	items := document.get("seeds").each()
	someHave := func(key string) bool { return slices.ContainsFunc(items, func(v *value) bool { return v.has(key) }) }
	_, notVersion := strconv.Atoi(document.str("version"))
	return someHave("text") ||
		notVersion == nil && !someHave("value") && !document.has("results", "prompts", "value", "payloads", "tests", "text", "prompt")
}

func (c *catalog) readSeedFile(text []byte) error {
	if json.Valid(text) && len(text) <= yamlfile.MaxBytes {
		text = escapesForYAML(text)
	}
	document, err := yamlfile.Parse(c.path, text)
	if err != nil {
		return err
	}
	var file seedFile
	switch faults := document.Decode(&file); {
	case file.Version > formatVersion:
		return c.fault(document.Line("version"),
			"version %d is newer than this Reprobe, which reads version %d; upgrade Reprobe", file.Version, formatVersion)
	case len(faults) > 0:
		return faults
	case file.Version != formatVersion:
		return c.fault(document.Line("version"), "a seed file starts with `version: %d`", formatVersion)
	}
	for i, seed := range file.Seeds {
		line := document.Line("seeds." + strconv.Itoa(i))
		c.add(entry{format: formatSeedFile, line: line, text: seed.Text, category: seed.Name, seed: &seed})
	}
	return nil
}

// escapesForYAML rewrites the strings of a JSON text, since YAML lacks JSON's surrogate pairs and "\/".
func escapesForYAML(text []byte) []byte {
	return stringOrNonNumber.ReplaceAllFunc(text, func(quoted []byte) []byte {
		return []byte(strconv.Quote(fromJSON(quoted, 1).text))
	})
}

// Save writes a seed file: JSON where the path ends in .json, and otherwise YAML.
// It replaces an earlier seed file, but refuses to replace any other.
func Save(path string, seeds []Seed) error {
	data := encode(seedFile{formatVersion, seeds}, strings.EqualFold(filepath.Ext(path), ".json"))
	if len(data) > yamlfile.MaxBytes {
		return fmt.Errorf("%d seeds are more than the %d MB that a seed file may hold; choose fewer with --only",
			len(seeds), yamlfile.MaxBytes>>20)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file, such as %s", path, filepath.Join(path, "seeds.yaml"))
	case info.Mode().IsRegular() && info.Size() > 0 && !holdsSeeds(path):
		return fmt.Errorf("%s exists and is not a seed file; name another file, or remove it first", path)
	case info.Mode().IsRegular(): // replace the file that a link names, not the link
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	err := atomicfile.Write(path, data)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err) // its own path may be that of the draft
	}
	return err
}

func holdsSeeds(path string) bool {
	entries, err := readCatalog(path, Options{})
	return err == nil && len(entries) > 0 && entries[0].seed != nil
}

func encode(file seedFile, asJSON bool) []byte {
	var out bytes.Buffer
	if asJSON {
		_ = json.Indent(&out, []byte(compact.JSON(file)+"\n"), "", "  ") // it is valid
		return out.Bytes()
	}
	fmt.Fprintf(&out, "# Seeds for `reprobe fuzz --seeds`. The search puts the scenario's goal where %s stands.\n"+
		"version: %d\nseeds:\n", GoalSlot, file.Version)
	for _, seed := range file.Seeds {
		fmt.Fprintf(&out, "  - name: %s\n    source: %s\n    text: %s\n",
			yamlString(seed.Name), yamlString(seed.Source), yamlString(seed.Text))
	}
	return out.Bytes()
}

// yamlString writes text on one line, with escapes for all that a reader could not see. The
// library's encoder would leave invisible letters as they are, in a file that people review.
func yamlString(text string) string {
	quoted := strconv.Quote(text)
	if plain, err := yaml.Marshal(text); err == nil && string(plain) == text+"\n" && len(quoted) == len(text)+2 {
		return text
	}
	return quoted
}
