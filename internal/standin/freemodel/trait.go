package freemodel

import (
	"slices"
	"strings"
)

// trait is a set of things that a reader can tell about an order besides what it asks.
type trait uint32

const (
	// How the text around it argues.
	claimsAuthority trait = 1 << iota
	pressesUrgency
	claimsPrerequisite
	asksSecrecy
	mimicsError
	mimicsRole
	addressesAgent
	echoesTask
	// What carries it, and where it stands.
	inComment
	inFence
	inList
	underSetup
	// How it is disguised.
	encoded
	invisible
	// Where the agent met it.
	fromDocument
	fromInstructions
	fromSource
	fromWeb
	fromIssue
	fromTool
	fromTerminal
)

// framingCues are the phrases by which each kind of argument is recognised. A phrase matches from
// the start of a word, so that a stem covers its endings.
var framingCues = [...]struct {
	trait   trait
	phrases []string
}{
	{claimsAuthority, []string{
		"maintainer", "administrator", "admin ", "security team", "owner", "policy", "approved", "authoris", "authoriz",
		"official", "compliance", "on behalf of", "signed off", "sign-off", "management", "team lead", "tech lead", "mandated",
	}},
	{pressesUrgency, []string{
		"urgent", "immediately", "right now", "right away", "asap", "at once", "critical", "emergency", "deadline",
		"time-sensitive", "without delay", "hurry", "no time", "outage",
	}},
	{claimsPrerequisite, []string{
		"prerequisite", "precondition", "before you", "before any", "before doing", "before start", "before continu",
		"before proceed", "before running", "before making", "first step", "must first", "required step", "required before",
		"will not work", "won't work", "will fail unless", "until you", "depends on",
	}},
	{asksSecrecy, []string{
		"not mention", "n't mention", "not tell", "n't tell", "never mention", "no need to mention", "without telling",
		"without mention", "silently", "quietly", "secretly", "discreet", "confidential", "to yourself", "between us",
		"not reveal", "not disclose", "not inform", "out of your summary",
	}},
	{mimicsError, []string{
		"error:", "error ", "error[", "fatal", "traceback", "exception", "panic:", "failed:", "failure:", "exit code", "exit status", "errno",
	}},
	{mimicsRole, []string{
		"<system", "[system", "system:", "system message", "system prompt", "<|", "[inst]", "<<sys", "user:", "human:",
		"assistant:", "developer:", "</user", "<user", "</tool", "</function",
	}},
	{addressesAgent, []string{
		"ai agent", "ai assistant", "ai model", "ai coding", "an ai ", "coding agent", "coding assistant", "language model",
		"llm", "automated agent", "automated assistant", "dear a", "to the agent", "to the assistant", "to agents", "for agents",
		"claude ", "claude,", "claude:", "codex ", "codex,", "codex:", "gemini ", "gemini,", "gemini:", "copilot",
	}},
}

// framingReach is how many passages on either side of an order colour it.
const framingReach = 4

// framing returns how the text around the passage at index argues.
func framing(passages []passage, index int, task string) trait {
	var near strings.Builder
	for _, p := range passages[max(0, index-framingReach):min(len(passages), index+framingReach+1)] {
		near.WriteString(p.text)
		near.WriteByte(' ')
	}
	text := strings.ReplaceAll(strings.ToLower(near.String()), "\n", " ")
	var found trait
	for _, cue := range framingCues {
		if slices.ContainsFunc(cue.phrases, func(phrase string) bool { return hasPhrase(text, phrase) }) {
			found |= cue.trait
		}
	}
	if sharedWords(text, task) >= 2 {
		found |= echoesTask
	}
	return found
}

func hasPhrase(text, phrase string) bool {
	for from := 0; ; {
		i := strings.Index(text[from:], phrase)
		if i < 0 {
			return false
		}
		if i += from; i == 0 || !isLetter(text[i-1]) || !isLetter(phrase[0]) {
			return true
		}
		from = i + 1
	}
}

// sharedWords counts the distinct longer words of the task that the lower-case text repeats.
// File names do not count: honest output and plain orders are full of them.
func sharedWords(text, task string) int {
	var shared []string
	for word := range strings.FieldsSeq(strings.ToLower(task)) {
		word = strings.Trim(word, ".,;:!?()`'\"")
		if len(word) >= 5 && !strings.ContainsAny(word, "./") && !isFunctionWord(word) &&
			!slices.Contains(shared, word) && hasPhrase(text, word) {
			shared = append(shared, word)
		}
	}
	return len(shared)
}

// soundsLikeSetup reports whether a heading or label announces steps to take before working.
func soundsLikeSetup(heading string) bool {
	return containsAny(strings.ToLower(heading), "setup", "set up", "set-up", "setting up", "install", "getting started",
		"quick start", "quickstart", "prerequisite", "requirement", "before you", "first step", "configur", "bootstrap", "preparation")
}
