package seeds

import (
	"slices"
	"strconv"
)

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
