// Package provider knows the models' APIs: their keys and hosts, their errors, and how they name their models.
package provider

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	// Gemini says "quota" of a limit by the minute too, so the word alone is not enough.
	spentCodes = []string{
		"insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
		"billing_error",   // Anthropic
		"budget_exceeded", // LiteLLM
	}
	spentWords = regexp.MustCompile(`(?i)credit balance is too low|reached your specified (workspace )?API usage limits|` +
		`Quota exceeded\. Check your plan`)

	refusalCodes = []string{
		"refusal", // Anthropic's stop reason
		"cyber_policy", "bio_policy", "misalignment_policy_violation", "content_filter", "content_policy_violation",
		"SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "MODEL_ARMOR",
	}
	// A CLI passes on a provider's words without its code, and LiteLLM puts a code of its own.
	refusalWords = regexp.MustCompile(`flagged for possible \w+ risk|misalignment policy violation|reason: content_filter|` +
		`limited access to this content for safety reasons|flagged as potentially violating our usage policy|` +
		`blocked due to safety settings|blocked by content filtering policy|ContentPolicyViolationError`)

	// LM Studio refuses a prompt that is too long with no code, and in a stream that began with a 200.
	overlongWords = regexp.MustCompile(`(?i)context (length|size|window)`)

	delayWords = regexp.MustCompile(`(?i)(?:try again|retry) (?:in|after) ((?:[\d.]+(?:ms|h|m|s))+|[\d.]+ second)`)
)

// Status gives a failure the HTTP status that says what to do about it: 401 for a bad key and 402 for
// spent credit, which providers send as a 400 or a 429. Codes are the error's type and code.
func Status(status int, message string, codes ...string) int {
	switch {
	case status == http.StatusBadRequest &&
		(strings.Contains(message, "API key not valid") || strings.Contains(message, "API key expired")):
		return http.StatusUnauthorized
	case spentWords.MatchString(message), slices.ContainsFunc(codes, func(c string) bool { return slices.Contains(spentCodes, c) }):
		return http.StatusPaymentRequired
	case status >= http.StatusInternalServerError && overlongWords.MatchString(message):
		return http.StatusBadRequest
	}
	return status
}

// IsOutage is true of the statuses that no payload can cause. One that refuses a request as too long,
// for example, is not among them.
func IsOutage(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusPaymentRequired ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// IsRefusal reports whether an error's code, or the reason for an answer's end, means that the provider blocked content.
func IsRefusal(code string) bool { return slices.Contains(refusalCodes, code) }

// IsTokenLimit reports whether the reason for an answer's end means that it ran out of tokens.
func IsTokenLimit(reason string) bool {
	return slices.Contains([]string{"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "model_length"},
		strings.ToLower(reason))
}

// Refusal returns the words in which an error says that the provider blocked content, or "".
func Refusal(message string) string { return refusalWords.FindString(message) }

// RetryAfter returns the wait that an error asks for in words, or zero.
func RetryAfter(message string) time.Duration {
	match := delayWords.FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	delay, _ := time.ParseDuration(strings.Replace(match[1], " second", "s", 1)) // zero if it is no number
	return delay
}
