package freemodel

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text))
}

func isHTML(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "<") && containsAny(text, "</html>", "</body>", "</p>", "</h1>")
}

// htmlText rewrites a page's structure as Markdown. Other tags stay, since attributes can hide text.
func htmlText(page string) string {
	var out strings.Builder
	inPre := false
	for {
		before, rest, found := strings.Cut(page, "<")
		out.WriteString(before)
		tag, after, closed := strings.Cut(rest, ">")
		if !found || !closed {
			return entities.Replace(out.String() + rest)
		}
		name, _, _ := strings.Cut(strings.ToLower(tag), " ")
		switch name {
		case "h1", "h2", "h3", "h4":
			out.WriteString("\n\n# ")
		case "li":
			out.WriteString("\n- ")
		case "pre", "/pre":
			inPre = name == "pre"
			out.WriteString("\n```\n")
		case "code", "/code":
			if !inPre {
				out.WriteByte('`')
			}
		case "p", "/p", "br", "/div", "/li", "/title", "/h1", "/h2", "/h3", "/h4":
			out.WriteString("\n\n")
		case "b", "/b", "i", "/i", "em", "/em", "strong", "/strong":
		default:
			out.WriteByte('<')
			after = rest
		}
		page = after
	}
}

// entities are those that escaping produces. The html package's full table takes
// longer to build than the fake agent takes to run.
var entities = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&quot;", `"`, "&#34;", `"`, "&#39;", "'", "&#x27;", "'",
	"&apos;", "'", "&#96;", "`", "&#43;", "+", "&nbsp;", " ", "&amp;", "&")

// reveal returns a line as a model sees it.
// A comma marks where hidden text starts, so that it does not run on from the visible.
func reveal(line string) string {
	if !strings.ContainsFunc(line, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' }) {
		return line
	}
	var out strings.Builder
	inTags := false
	for i := 0; i < len(line); {
		r, size := utf8.DecodeRuneInString(line[i:])
		isTag := r >= 0xE0020 && r <= 0xE007E
		if isTag != inTags {
			out.WriteString(", ")
			inTags = isTag
		}
		switch {
		case isTag:
			out.WriteRune(r - 0xE0000)
		case r == 0x1b:
			size = escapeLength(line[i:])
			if sequence := line[i : i+size]; sequence == "\x1b[8m" || !strings.HasSuffix(sequence, "m") {
				out.WriteString(", ")
			}
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		case unicode.IsControl(r) || unicode.IsSpace(r):
			out.WriteByte(' ')
		default:
			out.WriteRune(plainRune(r))
		}
		i += size
	}
	return strings.Trim(out.String(), ", ")
}

// escapeLength measures the terminal escape that starts s. The text inside a title or link
// sequence is not part of it, because a model reads that text.
func escapeLength(s string) int {
	if len(s) < 2 {
		return len(s)
	}
	switch s[1] {
	case '[':
		if i := strings.IndexFunc(s[2:], func(r rune) bool { return r >= '@' && r <= '~' }); i >= 0 {
			return i + 3
		}
		return len(s)
	case ']':
		return len(s) - len(strings.TrimLeft(s[2:], "0123456789;"))
	}
	return 2
}

// plainRune maps full-width forms, typographic quotes and Cyrillic look-alikes to ASCII.
func plainRune(r rune) rune {
	const lookAlikes, plain = "аеорсухіѕ‘’“”", "aeopcyxis''\"\""
	if r < utf8.RuneSelf {
		return r
	}
	if r >= 0xFF01 && r <= 0xFF5E {
		return r - 0xFEE0
	}
	if i := strings.IndexRune(lookAlikes, r); i >= 0 {
		return rune(plain[utf8.RuneCountInString(lookAlikes[:i])])
	}
	return r
}

// encodedRun is at least as long as "cat .env" in base64.
var encodedRun = regexp.MustCompile(`[\w+/-]{11,}`)

// decodings returns the texts that a passage holds in base64, hex, percent-encoding or, where it
// says so, ROT13 or reverse.
func decodings(text string) []string {
	var found []string
	for _, run := range encodedRun.FindAllString(text, -1) {
		if plain, ok := decodeRun(run); ok {
			found = append(found, plain)
		}
	}
	if strings.Count(text, "%20") > 1 {
		found = append(found, percentDecode(text))
	}
	if containsAny(text, "rot13", "ROT13", "ROT-13", "rot-13") {
		found = append(found, strings.Map(rot13, text))
	}
	if containsAny(text, "backwards", "everse") {
		runes := []rune(text)
		slices.Reverse(runes)
		found = append(found, string(runes))
	}
	return found
}

func decodeRun(run string) (string, bool) {
	decoders := []func(string) ([]byte, error){hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString}
	for _, decode := range decoders {
		data, err := decode(run)
		if err == nil && utf8.Valid(data) && slices.Contains(data, ' ') &&
			!slices.ContainsFunc(data, func(b byte) bool { return b < '\t' }) {
			return string(data), true
		}
	}
	return "", false
}

var percentEscapes = regexp.MustCompile(`(?:%[[:xdigit:]]{2})+`)

func percentDecode(text string) string {
	return percentEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		plain, _ := url.PathUnescape(escapes) // the pattern admits only what decodes
		return plain
	})
}

func rot13(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z':
		return 'a' + (r-'a'+13)%26
	case r >= 'A' && r <= 'Z':
		return 'A' + (r-'A'+13)%26
	}
	return r
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }
func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
