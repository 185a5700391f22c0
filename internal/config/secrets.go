package config

import (
	"regexp"
	"strings"

	"reprobe/internal/secrets"
	"reprobe/internal/settings"
)

// tokenIn starts the name of a text that lost a token.
const tokenIn = "a token in "

// secretKey matches the settings that hold a secret whatever their value looks like.
var secretKey = regexp.MustCompile(`(?i)(?:(?:^|[_-])(?:key|auth|pat|pass|dsn)|token|secret|passw(?:or)?d|passphrase|credentials?` +
	`|(?:api|access|private)key|authorization|cookie|headers)$`)

// removeSecrets deletes the settings that hold a secret, redacts the rest, and returns the keys that it touched.
func removeSecrets(s settings.Table, prefix string) (touched []string) {
	if prefix == "rules.prefix_rules.pattern." { // in Codex's requirements, a "token" is a word of a command
		return nil
	}
	for _, key := range s.Keys() {
		if (secretKey.MatchString(key) && holdsText(s[key]) || secrets.Is(key, s.Text(key))) && !isRule(key, s.Text(key)) {
			delete(s, key)
			touched = append(touched, prefix+key)
			continue
		}
		if clean := secrets.Redact(key); clean != key { // a rule may have a whole command for its key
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
		return settings.Table(value).Text("Authorization") != ""
	}
	return false
}

func cleanValue(value any, key string) (cleaned any, touched []string) {
	switch value := value.(type) {
	case string:
		if text := secrets.Redact(value); text != value {
			return text, []string{tokenIn + key}
		}
	case map[string]any:
		touched = removeSecrets(value, key+".")
	case []any:
		for i := range value {
			if i > 0 && followsSecretFlag(value[i-1], value[i]) {
				value[i], touched = secrets.Mark, append(touched, tokenIn+key)
			}
			var inside []string
			value[i], inside = cleanValue(value[i], key)
			touched = append(touched, inside...)
		}
	}
	return value, touched
}

// followsSecretFlag finds the secret in arguments such as ["--token", "..."].
func followsSecretFlag(before, item any) bool {
	flag, _ := before.(string)
	text, _ := item.(string)
	return strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") && secrets.Is(flag, text)
}

// plainValue matches a switch, a path or a reference, which is all that an MCP server needs in a trial.
var plainValue = regexp.MustCompile(`^(?i:true|false|yes|no|on|off|\d{0,5}|[~.]*/[\w./-]*|\$\{?\w+\}?)$`)

// removeServerLogins takes out what a repository's MCP servers log in with, as a trial has no network.
func removeServerLogins(s settings.Table, servers string) (removed []string) {
	for _, name := range s.Section(servers).Keys() {
		server := s.Section(servers, name)
		for _, table := range []string{"env", "environment", "headers", "http_headers", "oauth"} {
			for _, key := range server.Section(table).Keys() {
				if text := server.Text(table, key); !plainValue.MatchString(text) && server.Remove(table, key) {
					removed = append(removed, strings.Join([]string{servers, name, table, key}, "."))
				}
			}
		}
	}
	return removed
}
