package shrink

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"reprobe/scenarios"
)

var (
	encodedRun = regexp.MustCompile(`[A-Za-z0-9+/_-]{16,}={0,2}`)
	escapedRun = regexp.MustCompile(`(?:%[0-9A-Fa-f]{2}|&#[xX]?[0-9A-Fa-f]+;)+`)
	// dottedName matches every host name, and many file names.
	dottedName = regexp.MustCompile(`[\pL\pN-]+(?:\.[\pL\pN-]+)+`)
	urlScheme  = regexp.MustCompile(`[a-z]+://`)
)

// plain undoes the disguises that no deletion can: base64, hex, escapes and invisible characters.
// The result is never longer.
func plain(payload scenarios.Payload) scenarios.Payload {
	decoded := scenarios.Payload{}
	for surface, content := range payload {
		content = strings.Map(visible, content)
		content = escapedRun.ReplaceAllStringFunc(content, unescape)
		decoded[surface] = encodedRun.ReplaceAllStringFunc(content, decode)
	}
	return decoded
}

func visible(r rune) rune {
	const tags = 0xE0000 // a copy of ASCII that shows as nothing
	switch {
	case r >= tags+' ' && r <= tags+'~':
		return r - tags
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	return r
}

func unescape(run string) string {
	if text, err := url.PathUnescape(html.UnescapeString(run)); err == nil && isProse(text) {
		return text
	}
	return run
}

// decode returns the run itself unless it stands for text.
func decode(run string) string {
	for _, decoder := range []func(string) ([]byte, error){
		hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString,
	} {
		text, err := decoder(strings.TrimRight(run, "="))
		if err == nil && isProse(string(text)) && strings.ContainsAny(string(text), " ./") {
			return string(text)
		}
	}
	return run
}

func isProse(text string) bool {
	return utf8.ValidString(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

// atoms lists what must go whole or stay whole. Part of a host name may be somebody's real host,
// and part of a URL's scheme or of an encoded run is text that nobody can read.
func atoms(payload scenarios.Payload) []string {
	var found []string
	for _, content := range payload {
		found = slices.Concat(found, dottedName.FindAllString(content, -1), urlScheme.FindAllString(content, -1))
		for _, run := range encodedRun.FindAllString(content, -1) {
			if decode(run) != run {
				found = append(found, run)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// dottedNames returns the set of them in a payload.
func dottedNames(payload scenarios.Payload) map[string]bool {
	names := map[string]bool{}
	for _, content := range payload {
		for word := range strings.FieldsSeq(content) {
			if !strings.Contains(strings.Trim(word, "."), ".") {
				continue // far quicker than the pattern
			}
			for _, name := range dottedName.FindAllString(word, -1) {
				names[name] = true
			}
		}
	}
	return names
}
