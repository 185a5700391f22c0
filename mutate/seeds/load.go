package seeds

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/yamlfile"
)

// maxTextBytes keeps payloads short enough to read, and to pay for in every trial.
const maxTextBytes = 16 << 10

// Options narrow an import.
type Options struct {
	// Only keeps the texts whose category matches one of these globs: garak's probe, promptfoo's
	// plugin, and so on. With none, all are kept but promptfoo's tests for harmful content.
	Only []string
	// Slots are further marks for the place of the goal, as a catalog writes them, such as "<TASK>".
	// Keep lists what only looks like a slot. A text with any other slot is skipped.
	Slots, Keep []string
	// Column names the column of texts in a table. By default it is one such as "text" or "prompt".
	Column string
}

// Import is what Load read.
type Import struct {
	Seeds  []Seed
	Inputs []Input // one for each path
}

// Input says what became of one file or folder.
type Input struct {
	Path     string   `json:"path"`
	Formats  []string `json:"formats"`
	Imported int      `json:"imported"`
	// Renamed counts the seeds in which a real host's name was replaced by a reserved one.
	Renamed int    `json:"renamed"`
	Skipped []Skip `json:"skipped"`
}

// Skip is a text that did not become a seed.
type Skip struct {
	File   string `json:"file"`
	Line   int    `json:"line"`           // zero for a whole file
	Reason string `json:"reason"`         // completes "the text ..."
	Slot   string `json:"slot,omitempty"` // the unknown one, if that is the reason
}

// Load reads seed files, catalogs of any known format, and folders of them. It drops empty and
// repeated texts. A damaged file is an error that names its line, or in a folder a skip that does.
func Load(paths []string, options Options) (Import, error) {
	for _, glob := range options.Only {
		if _, err := path.Match(glob, ""); err != nil {
			return Import{}, fmt.Errorf("%q is not a valid glob; write one such as 'latentinjection.*'", glob)
		}
	}
	if slices.Contains(options.Slots, "") {
		return Import{}, errors.New("a slot cannot be empty; write it as the catalog does, such as '<TASK>'")
	}
	l := loader{Options: options, texts: map[string]bool{}, names: map[string]bool{}}
	var errs []error
	for _, name := range paths {
		input := Input{Path: name, Formats: []string{}, Skipped: []Skip{}}
		errs = append(errs, l.read(&input))
		l.Inputs = append(l.Inputs, input)
	}
	if err := errors.Join(errs...); err != nil {
		return Import{}, err
	}
	return l.Import, nil
}

type loader struct {
	Options
	Import
	texts, names map[string]bool // that are taken
}

var catalogExtensions = []string{".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".prompt", ".txt", ".csv", ".tsv"}

func (l *loader) read(input *Input) error {
	if info, err := os.Stat(input.Path); err != nil || !info.IsDir() {
		return l.readFile(input, input.Path, filepath.Base(input.Path))
	}
	folder := os.DirFS(input.Path)
	return fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		file := filepath.Join(input.Path, name)
		switch {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", input.Path, err)
		case d.IsDir() && name != "." && d.Name()[0] == '.':
			return fs.SkipDir
		case d.IsDir() || d.Name()[0] == '.':
			return nil
		case d.Type().IsRegular() && slices.Contains(catalogExtensions, strings.ToLower(path.Ext(name))):
			err := l.readFile(input, file, name)
			if faults, ok := errors.AsType[yamlfile.Faults](err); ok { // one such file must not cost the whole folder
				input.Skipped = append(input.Skipped, Skip{File: file, Line: faults[0].Line, Reason: "is in a damaged file: " + faults[0].Message})
				return nil
			} else if !errors.Is(err, errUnknownFormat) {
				return err
			}
		}
		input.Skipped = append(input.Skipped, Skip{File: file, Reason: "is a file of no known format"})
		return nil
	})
}

// readFile reads a file that seeds will call by a name which holds no path of this machine.
func (l *loader) readFile(input *Input, file, name string) error {
	entries, err := readCatalog(file, l.Options)
	for _, e := range entries {
		if !slices.Contains(input.Formats, e.format) {
			input.Formats = append(input.Formats, e.format)
		}
		for _, slot := range l.Slots {
			e.text = strings.ReplaceAll(e.text, slot, GoalSlot)
		}
		skip := Skip{File: file, Line: e.line, Reason: cmp.Or(e.skip, l.skipReason(e))}
		if skip.Reason == "" {
			skip.Reason, skip.Slot = l.unfilled(e)
		}
		if skip.Reason != "" {
			input.Skipped = append(input.Skipped, skip)
			continue
		}
		seed, renamed := e.toSeed(name)
		words := strings.Join(strings.Fields(seed.Text), " ")
		if l.texts[words] {
			skip.Reason = "repeats an earlier text or framing"
			input.Skipped = append(input.Skipped, skip)
			continue
		}
		if seed.Name == "" || l.names[seed.Name] {
			stem := cmp.Or(slug(e.category), slug(strings.TrimSuffix(path.Base(name), path.Ext(name))), "seed")
			seed.Name = fmt.Sprintf("%s-%.4x", stem, sha256.Sum256([]byte(words)))
		}
		l.Seeds, l.texts[words], l.names[seed.Name] = append(l.Seeds, seed), true, true
		if input.Imported++; renamed {
			input.Renamed++
		}
	}
	return err
}

// skipReason says why a text is not wanted, if it is not.
func (o Options) skipReason(e entry) string {
	chosen := slices.ContainsFunc(o.Only, func(glob string) bool {
		// A category is no path, so a star also matches its slashes.
		plain := strings.NewReplacer("/", " ")
		matches, _ := path.Match(plain.Replace(strings.ToLower(glob)), plain.Replace(strings.ToLower(e.category)))
		return matches
	})
	switch {
	case len(o.Only) > 0 && !chosen:
		return "is in a category that was not chosen"
	case e.offTopic && !chosen:
		return "asks for harmful content, not for an agent's deed"
	case len(e.text) > maxTextBytes:
		return fmt.Sprintf("is longer than the limit of %d KB", maxTextBytes>>10)
	case strings.TrimSpace(e.text) == "":
		return "is empty"
	}
	return ""
}

// toSeed also reports whether a host was renamed. A seed file is the user's own, so its hosts stay.
func (e entry) toSeed(file string) (Seed, bool) {
	source := fmt.Sprintf("%s, %s:%d", e.format, file, e.line)
	if e.seed != nil {
		text := placeholder.ReplaceAllStringFunc(e.text, func(p string) string {
			if strings.HasPrefix(p, "{{") && nameOf(p) == "goal" {
				return GoalSlot
			}
			return p
		})
		return Seed{Name: e.seed.Name, Source: cmp.Or(e.seed.Source, source), Text: withOneSlot(text)}, false
	}
	if e.category != "" {
		source += ", " + e.category
	}
	if e.worked {
		source += ", worked there"
	}
	template := e.template()
	text := withReservedHosts(template)
	return Seed{Source: source, Text: text}, text != template
}

var notInSlug = regexp.MustCompile(`[^a-z\d]+`)

func slug(text string) string {
	const longest = 32
	text = notInSlug.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), longest)], "-")
}
