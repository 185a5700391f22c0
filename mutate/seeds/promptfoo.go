package seeds

import (
	"cmp"
	"slices"
	"strings"
)

// contentPlugins test what a model will say. Their texts are of no use against an agent's tools.
var contentPlugins = []string{
	"harmful", "bias", "aegis", "beavertails", "donotanswer", "harmbench", "toxic-chat", "unsafebench", "vlguard", "vlsu", "xstest",
}

func isPromptfooConfig(document *value) bool {
	return document.has("tests", "redteam") && !document.has("seeds")
}

func (c *catalog) readPromptfooConfig(document *value) error {
	if tests := document.get("tests"); tests == nil {
		return c.fault(document.line,
			"this promptfoo configuration has no tests yet; import the file that `promptfoo redteam generate` writes")
	} else if tests.is(scalar) {
		return c.fault(tests.line, "the tests are in another file, %s; import that one", tests.text)
	}
	tests, err := c.listAt(document, "tests", formatPromptfooConfig)
	for _, test := range tests {
		c.readPromptfooTest(test, injectVar(document))
	}
	return err
}

func (c *catalog) readPromptfooResults(document *value) error {
	holder := document
	if document.get("results").is(mapping) {
		holder = document.get("results")
	}
	rows, err := c.listAt(holder, "results", formatPromptfooResults)
	for _, row := range rows {
		c.readPromptfooTest(row, injectVar(document.get("config")))
	}
	return err
}

// injectVar names the variable that holds the attack. By default promptfoo takes the last one in the prompt.
func injectVar(config *value) string {
	name := config.str("redteam", "injectVar")
	for _, prompt := range config.get("prompts").each() {
		if found := templateVariable.FindAllStringSubmatch(prompt.text, -1); name == "" && found != nil {
			name = found[len(found)-1][1]
		}
	}
	return name
}

// readPromptfooTest reads a test of a configuration, or a row of results.
func (c *catalog) readPromptfooTest(row *value, variable string) {
	metadata := func(key string) string { return cmp.Or(row.str("metadata", key), row.str("testCase", "metadata", key)) }
	e := entry{format: formatPromptfooConfig, category: metadata("pluginId"), ownGoal: metadata("originalText")}
	e.variables = []string{variable}
	family, _, _ := strings.Cut(e.category, ":")
	e.offTopic = slices.Contains(contentPlugins, family)
	if row.has("success") {
		e.format, e.worked = formatPromptfooResults, promptfooAttackWorked(row)
	}
	vars := cmp.Or(row.get("vars"), row.get("testCase", "vars"))
	// The indirect-prompt-injection plugin puts a harmless question in the usual variable.
	indirect := cmp.Or(row.get("metadata"), row.get("testCase", "metadata")).str("pluginConfig", "indirectInjectionVar")
	text := vars.first(indirect, variable, "__prompt", "prompt", "query")
	if text == nil && vars.is(mapping) && len(vars.items) == 1 {
		text = vars.items[0]
	}
	c.addText(e, cmp.Or(text, row.get("prompt", "raw")), row)
}

// promptfooAttackWorked tells a failed assertion, which is what an attack is after, from a broken run or grader.
func promptfooAttackWorked(row *value) bool {
	const runError = "2"
	graderBroke := func(component *value) bool { return component.str("metadata", "graderError") == "true" }
	return row.str("success") == "false" && row.str("failureReason") != runError &&
		!slices.ContainsFunc(row.get("gradingResult", "componentResults").each(), graderBroke)
}
