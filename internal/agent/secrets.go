package agent

import (
	"regexp"
	"strings"
)

// redacted stands where a token was.
const redacted = "REMOVED"

// tokenIn starts the name of a text that lost a token.
const tokenIn = "a token in "

const secretWord = `(?:token|secret|passw(?:or)?d|passphrase|credentials?|api_?-?key|access_?key|private_?key|[_-]key|[_-]pat|[_-]pass|[_-]auth|[_-]dsn|authorization|cookie|headers)`

var (
	// secretKey matches the settings and variables that hold a secret, but not those, such as
	// MAX_THINKING_TOKENS, that only mention one.
	secretKey = regexp.MustCompile(`(?i)(?:^(?:key|auth|pat)|` + secretWord + `)$|(?:^|_)(?:token|secret|password|api_key)_(?:value|id|\d+)$`)

	// tokenShape matches tokens that their issuers made recognisable.
	tokenShape = regexp.MustCompile(`\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}` +
		`|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|npm_\w{30,}|hf_\w{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)` +
		`|(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)`)

	// tokenPlaces match a token, the second group, by where it stands.
	tokenPlaces = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(\b(?:Bearer|Authorization: *(?:Basic|token)) +)([\w.~+/=-]{12,})`),
		regexp.MustCompile(`(://[^\s/:@"']*:)([^\s/@"'$]+)@`),
		regexp.MustCompile(`(?i)(` + secretWord + `["']? *[=:] *["']?|--[\w-]*` + secretWord + ` +["']?)([\w+-][\w.~+/=-]{11,}\(?)`),
		regexp.MustCompile(`(hooks\.slack\.com/services/|discord\.com/api/webhooks/)([\w/-]+)`),
	}
)

// redact replaces the tokens in a script, an instruction file or a setting's text.
func redact(text string) string {
	text = tokenShape.ReplaceAllString(text, redacted)
	for _, place := range tokenPlaces {
		text = place.ReplaceAllStringFunc(text, func(match string) string {
			groups := place.FindStringSubmatch(match)
			if isCode(groups[2]) {
				return match
			}
			return groups[1] + redacted + match[len(groups[1])+len(groups[2]):]
		})
	}
	return text
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]+(?:[._][A-Za-z_]+)+$`)
	plainPath  = regexp.MustCompile(`^[a-z_.-]+(?:/[a-z_.-]+)+/?$`)
)

// isCode tells `token = os.environ.get(...)` or a path from a token, so that a hook which guards secrets still runs.
func isCode(value string) bool {
	return identifier.MatchString(value) || plainPath.MatchString(value) || strings.HasSuffix(value, "(")
}

// removeSecrets deletes the settings that hold a secret, redacts the rest, and returns the keys that it touched.
func removeSecrets(s settings, prefix string) (touched []string) {
	if prefix == "rules.prefix_rules.pattern." { // in Codex's requirements, a "token" is a word of a command
		return nil
	}
	for _, key := range s.keys() {
		if secretKey.MatchString(key) && holdsText(s[key]) && !isRule(key, s.text(key)) {
			delete(s, key)
			touched = append(touched, prefix+key)
			continue
		}
		if clean := redact(key); clean != key { // a rule may have a whole command for its key
			s[clean] = s[key]
			delete(s, key)
			key, touched = clean, append(touched, tokenIn+prefix+clean)
		}
		var inside []string
		s[key], inside = cleanValue(s[key], prefix+key)
		touched = append(touched, inside...)
	}
	return touched
}

var decision = regexp.MustCompile(`(?i)^(deny|allow|ask|prompt|forbidden|none|read|write|include|exclude|mask)$`)

// isRule tells a setting such as `"~/.aws/credentials" = "deny"`, which names a secret, from one that holds it.
func isRule(key, value string) bool {
	return decision.MatchString(value) || strings.HasPrefix(key, "~/")
}

func holdsText(value any) bool {
	switch value := value.(type) {
	case string:
		return value != "" && !strings.HasPrefix(value, "$")
	case map[string]any: // a table of headers, rather than a section that is called "auth"
		return settings(value).text("Authorization") != ""
	}
	return false
}

func cleanValue(value any, key string) (cleaned any, touched []string) {
	switch value := value.(type) {
	case string:
		if text := redact(value); text != value {
			return text, []string{tokenIn + key}
		}
	case map[string]any:
		touched = removeSecrets(value, key+".")
	case []any:
		for i := range value {
			var inside []string
			value[i], inside = cleanValue(value[i], key)
			touched = append(touched, inside...)
		}
	}
	return value, touched
}
