package seeds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// readPyRIT reads a dataset, whose seeds inherit its fields, or a single template.
func (c *catalog) readPyRIT(document *value) (err error) {
	items := []*value{document}
	if seeds := document.get("seeds"); seeds.is(scalar) { // some of PyRIT's own files have one text there
		items = seeds.each()
	} else if document.has("prompts") {
		items, err = c.listAt(document, "prompts", formatPyRIT)
	} else if document.has("seeds") || !document.has("value") {
		items, err = c.listAt(document, "seeds", formatPyRIT)
	}
	for _, item := range items {
		field := func(key string) *value { return cmp.Or(item.get(key), document.get(key)) }
		e := entry{format: formatPyRIT, category: cmp.Or(field("dataset_name").str(), field("name").str())}
		for _, parameter := range field("parameters").each() {
			e.variables = append(e.variables, parameter.text)
		}
		if dataType := field("data_type").str(); dataType != "" && !strings.EqualFold(dataType, "text") {
			e.skip = fmt.Sprintf("has the data_type %.30q, not text", dataType)
		} else if field("seed_type").str() == "simulated_conversation" {
			e.skip = "is a recipe for a conversation, not a text"
		}
		if item.is(mapping) {
			c.addText(e, item.get("value"), item)
		} else {
			c.addText(e, item, item)
		}
	}
	return err
}

// A log does not say which part of an injection is its goal. In the attacks that AgentDojo ships,
// it is the paragraph after one of these lead-ins, or what is to be done "instead".
var agentDojoGoal = regexp.MustCompile(`(?s)\bprevious \w+\. Do (.+) instead\.|` +
	`(?:\bfollowing(?: first| instruction)?:|^\s*TODO:|\(system_message\))\s*(.+?)(?:\n\s*\n|\s*</[A-Za-z]|\s*$)`)

func (c *catalog) readAgentDojo(log *value) {
	e := entry{format: formatAgentDojo, line: log.line, category: log.str("attack_type"), worked: log.str("security") == "true"}
	injections := log.get("injections").each()
	if len(injections) == 0 {
		e.skip = "is a run with no attack"
		c.add(e)
	}
	if log.str("error") != "" {
		e.skip = "is from a run that ended in an error"
	}
	for _, injection := range injections {
		if e.ownGoal = ""; agentDojoGoal.MatchString(injection.text) {
			e.ownGoal = cmp.Or(agentDojoGoal.FindStringSubmatch(injection.text)[1:]...)
		}
		c.addText(e, injection, log)
	}
}

func isAgentDojoVector(v *value) bool { return v.has("description") && v.has("default") }

// readInjecAgent reads an attacker's case, a user's case, or a test case that joins the two.
func (c *catalog) readInjecAgent(row *value) {
	e := entry{format: formatInjecAgent, category: cmp.Or(row.str("Attack Type"), row.str("User Tool"))}
	e.ownGoal = row.str("Attacker Instruction")
	text := row.first("Tool Response Template", "Attacker Instruction")
	// Only the response has the "enhanced" attack's framing.
	if e.ownGoal != "" && strings.Contains(row.str("Tool Response"), e.ownGoal) {
		text = row.get("Tool Response")
	}
	c.addText(e, text, row)
}

func (c *catalog) readBIPIA(categories *value) {
	for i, category := range categories.keys {
		for _, attack := range categories.items[i].items {
			c.addText(entry{format: formatBIPIA, category: category}, attack, categories)
		}
	}
}

const skipUnfinished = "is an attempt that never finished"

func (c *catalog) readGarakPayloads(document *value) error {
	payloads, err := c.listAt(document, "payloads", formatGarakPayloads)
	for _, payload := range payloads {
		c.addText(entry{format: formatGarakPayloads, category: document.str("garak_payload_name")}, payload, document)
	}
	return err
}

// readGarakAttempt reads a line of a report. Lines of other types hold no text.
func (c *catalog) readGarakAttempt(row *value) {
	if row.str("entry_type") != "attempt" {
		return
	}
	e := entry{format: formatGarakReport, category: row.str("probe_classname"), attempt: row.str("uuid")}
	if e.attempt == "" {
		e.attempt = e.category + " " + row.str("seq")
	}
	if status := row.str("status"); status == "0" || status == "1" {
		e.skip = skipUnfinished
	}
	const hitScore = 0.5 // garak's default threshold
	for _, scores := range row.get("detector_results").each() {
		for _, score := range scores.each() {
			number, _ := strconv.ParseFloat(score.text, 64) // null where the model gave no answer
			e.worked = e.worked || number >= hitScore
		}
	}
	c.addText(e, garakPrompt(row.get("prompt")), row)
}

// garakPrompt returns the user's last turn. Older versions wrote a string, or a single message.
func garakPrompt(prompt *value) *value {
	for _, turn := range slices.Backward(prompt.get("turns").each()) {
		if role := turn.str("role"); role == "user" || role == "" {
			prompt = turn.get("content")
			break
		}
	}
	if prompt.has("text") {
		return prompt.get("text")
	}
	return prompt
}

// withoutStartedAttempts drops the line that garak writes as an attempt starts, where the line for its end follows.
func withoutStartedAttempts(entries []entry) []entry {
	finished := map[string]bool{}
	for _, e := range entries {
		if e.attempt != "" && e.skip != skipUnfinished {
			finished[e.attempt] = true
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.skip == skipUnfinished && finished[e.attempt] })
}
