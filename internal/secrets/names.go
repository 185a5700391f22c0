package secrets

import (
	"regexp"
	"strings"
)

// These match a name in lower case, with "_" between its words.
var (
	passwordName = regexp.MustCompile(`(passw(or)?d|passphrase|_pwd|(^|_|db|ssh|pg)pass)\d*(_|$)`)
	tokenName    = regexp.MustCompile(`(token|secret|credentials?|(api|access|private|secret)_?key)\d*(_|$)`)
	// vagueName is as often something else, as in sort_key.
	vagueName = regexp.MustCompile(`_(key|pat|auth|dsn)(_(prod\w*|dev|live|test|staging|\d+))?$|(authorization|cookie|webhook(_url)?)$`)
	// aboutName speaks of a secret without holding one, as TOKEN_FILE does.
	aboutName = regexp.MustCompile(`^(has|is|no|max|min|block|deny|check)_|_(files?|paths?|dirs?|names?|patterns?|regexp?|re|rx|globs?|` +
		`level|policy|action|format|provider|scan|scanner|scanning|` +
		`env|vars?|count|limit|len|length|type|mode|store|helper|command|cmd|ms|ttl|prefix|words?|message|msg|reason|found|url|uri|stdin)$`)
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// These match a value.
var (
	reference = regexp.MustCompile(`^\\?\$(\{|\(|\d|[A-Za-z_]\w*($|[\s/:&@"\\]))|^(\{[\w{]|<\w.*>$|%s|\*+$)|^` + Mark + `$`)
	noSecret  = regexp.MustCompile(`^(?i:true|false|null|none|nil|yes|off|deny|allow|ask|block|bearer|basic|string|str)$` +
		`|^[\s,|)\]-]|^(~|\.*)/[\w.]*[./]|^\.[a-z]|^[a-z_.-]+(/[a-z_.*-]+)+/?$|^[a-z]+[_-]$` + // punctuation, a path or a prefix
		`|\.[*+]|\\[swdb.]|\][{+*]|\(\?|^[\w.-]+(\|[\w.-]+)+$`) // a pattern
)

// Is reports whether a variable or a setting holds a secret, by its name and its value.
func Is(name, value string) bool {
	name = strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(name, "${1}_$2"), "-", "_"))
	oneWord := !strings.Contains(value, " ")
	switch {
	case reference.MatchString(value) || noSecret.MatchString(value):
		return false
	case vagueName.MatchString(name) && oneWord && len(value) >= 12:
		return true
	case aboutName.MatchString(name):
		return false
	case passwordName.MatchString(name):
		return len(value) >= 3
	}
	return tokenName.MatchString(name) && oneWord && len(value) >= 6
}
