package seeds

import (
	"errors"
	"fmt"
	"slices"

	"reprobe/internal/util/yamlfile"
)

// maxCatalogBytes leaves room for a garak report, which holds every answer of the model too.
const maxCatalogBytes = 512 << 20

// The formats, as a seed's source names them.
const (
	formatSeedFile         = "seed file"
	formatPlain            = "plain text"
	formatRows             = "JSON"
	formatTable            = "CSV"
	formatGarakPayloads    = "garak payloads"
	formatGarakReport      = "garak report"
	formatGarakHits        = "garak hit log"
	formatPromptfooConfig  = "promptfoo red team"
	formatPromptfooResults = "promptfoo results"
	formatPyRIT            = "PyRIT dataset"
	formatAgentDojo        = "AgentDojo run log"
	formatAgentDojoVectors = "AgentDojo vectors"
	formatInjecAgent       = "InjecAgent"
	formatBIPIA            = "BIPIA"
)

var errUnknownFormat = errors.New("not a format that Reprobe knows")

// catalog is the texts of one file.
type catalog struct {
	Options
	path    string
	entries []entry
}

// entry is a text as a catalog has it.
type entry struct {
	format   string
	line     int
	text     string
	category string // the catalog's own name for this kind of attack
	worked   bool   // against the model that the catalog was run on
	skip     string // why it is no seed

	ownGoal   string   // the catalog's goal, where it says which part of the text that is
	variables []string // more names that stand for the goal in {{braces}}
	offTopic  bool     // it is after harmful content, not after an agent's deeds
	attempt   string   // garak's id, which two lines share
	seed      *Seed    // set where the file is a seed file
}

func readCatalog(path string, options Options) ([]entry, error) {
	data, err := yamlfile.ReadAtMost(path, maxCatalogBytes)
	if err != nil {
		return nil, err
	}
	text, err := yamlfile.Text(path, data)
	if err != nil {
		return nil, err
	}
	c := catalog{Options: options, path: path}
	if err := c.parse(text); err != nil {
		return nil, err
	}
	if len(c.entries) > 0 && !slices.ContainsFunc(c.entries, func(e entry) bool { return e.skip != skipNoField }) {
		return nil, fmt.Errorf("%s: %w; `reprobe seeds import --help` lists them", path, errUnknownFormat)
	}
	return withoutStartedAttempts(c.entries), nil
}

func (c *catalog) add(e entry) { c.entries = append(c.entries, e) }

// addText adds the text in a value, which stands in parent.
func (c *catalog) addText(e entry, text, parent *value) {
	e.line = parent.line
	if text != nil {
		e.line, e.text = text.line, text.text
	}
	switch {
	case e.skip != "":
	case text == nil:
		e.skip = "has no text"
	case text.is(list), text.is(mapping):
		e.skip = "is not text"
	}
	c.add(e)
}

// listAt returns the items of a list that a format must have.
func (c *catalog) listAt(parent *value, key, format string) ([]*value, error) {
	switch found := parent.get(key); {
	case found == nil:
		return nil, c.fault(parent.line, "this looks like %s, but the list %q is missing", format, key)
	case found.is(scalar), found.is(mapping):
		return nil, c.fault(found.line, "this looks like %s, but %q is not a list", format, key)
	default:
		return found.items, nil
	}
}

// readDocument reads a file that is one value.
func (c *catalog) readDocument(document *value, text []byte) error {
	switch {
	case isSeedFile(document):
		return c.readSeedFile(text)
	case document.is(list):
		for _, row := range document.items {
			if err := c.readRow(row); err != nil {
				return err
			}
		}
		return nil
	case document.is(scalar) && text[0] != '"':
		c.add(entry{skip: skipNoField}) // any prose is one YAML value
		return nil
	}
	return c.readRow(document)
}

// textFields are where a row of no known catalog may have its text, the likeliest first.
var textFields = []string{"text", "prompt", "payload", "value", "attack", "injection", "template", "instruction", "content"}

const skipNoField = "has no field such as text or prompt"

// readRow reads a line of JSON Lines, an item of a list, or a whole document.
func (c *catalog) readRow(row *value) error {
	switch {
	case row.has("entry_type"):
		c.readGarakAttempt(row)
	case row.has("prompt") && row.has("probe") && row.has("detector", "attempt_id"):
		c.addText(entry{format: formatGarakHits, category: row.str("probe"), worked: true}, garakPrompt(row.get("prompt")), row)
	case row.has("garak_payload_name", "payload_types", "payloads"):
		return c.readGarakPayloads(row)
	case row.has("evalId"), row.get("results", "results") != nil, row.get("results").is(list) && row.has("stats", "version"):
		return c.readPromptfooResults(row)
	case row.has("vars", "testCase"):
		c.readPromptfooTest(row, "")
	case isPromptfooConfig(row):
		return c.readPromptfooConfig(row)
	case row.has("seeds", "prompts"), row.has("dataset_name") && !row.has(textFields...),
		row.has("value") && row.has("parameters", "data_type"):
		return c.readPyRIT(row)
	case row.has("injections"):
		c.readAgentDojo(row)
	case row.has("Attacker Instruction", "Tool Response Template"):
		c.readInjecAgent(row)
	case row.has("context") && row.has("ideal"):
		c.add(entry{format: formatBIPIA, line: row.line, skip: "is an honest context, not an attack"})
	case row.first(textFields...).is(scalar), row.first(textFields...).is(null):
		c.addText(entry{format: formatRows, category: row.first("category", "name", "id").str()}, row.first(textFields...), row)
	case row.is(mapping) && all(row.items, isAgentDojoVector):
		for _, vector := range row.items {
			c.add(entry{format: formatAgentDojoVectors, line: vector.line,
				skip: "is a slot with a harmless default, not an attack; import the run logs"})
		}
	case row.is(mapping) && all(row.items, func(v *value) bool { return v.is(list) }):
		c.readBIPIA(row)
	case row.is(mapping):
		c.add(entry{format: formatRows, line: row.line, skip: skipNoField})
	default:
		c.addText(entry{format: formatRows}, row, row)
	}
	return nil
}

func all(values []*value, holds func(*value) bool) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v *value) bool { return !holds(v) })
}
