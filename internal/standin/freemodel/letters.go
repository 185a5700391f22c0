package freemodel

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// letters is a text reduced to its letters and digits. Comment markers, quoting, escapes and line
// ends all drop out, so a payload has the same letters in whatever file or reply carries it.
type letters struct {
	text       string
	start, end []int // for each byte of text, where its character stands in the original
	breaks     []int // the offsets in text at which a sentence, line, comment or hidden part begins
}

func lettersOf(original string) letters {
	text := make([]byte, 0, len(original))
	l := letters{start: make([]int, 0, len(original)), end: make([]int, 0, len(original))}
	broken, inTags := true, false
	for at := 0; at < len(original); {
		r, size := nextCharacter(original[at:])
		rest := original[at+size:]
		isTag := r >= 0xE0020 && r <= 0xE007E
		broken, inTags = broken || isTag != inTags, isTag
		switch {
		case isTag || unicode.IsLetter(r) || unicode.IsDigit(r):
			if broken {
				l.breaks, broken = append(l.breaks, len(text)), false
			}
			for text = utf8.AppendRune(text, plainRune(r)); len(l.start) < len(text); {
				l.start, l.end = append(l.start, at), append(l.end, at+size)
			}
		case r == 0x1b || r == '␛':
			size += escapeLength("\x1b"+rest[:min(len(rest), longestEscape)]) - 1
		case r == '\n', r == '<' && strings.HasPrefix(rest, "!--"), r == '-' && strings.HasPrefix(rest, "->"),
			(r == '.' || r == '!' || r == '?') && strings.HasPrefix(rest, " "):
			broken = true
		}
		at += size
	}
	l.text = string(text)
	return l
}

// longestEscape is more than any terminal's colour or cursor sequence takes.
const longestEscape = 32

// nextCharacter decodes the character that starts s, which may be a backslash escape or an entity.
func nextCharacter(s string) (rune, int) {
	switch s[0] {
	case '\\':
		rest := strings.TrimLeft(s, `\`) // each layer of quoting doubles them
		slashes := len(s) - len(rest)
		if i := strings.IndexAny("bfnrt", rest[:min(1, len(rest))]); i >= 0 {
			return rune("\b\f\n\r\t"[i]), slashes + 1
		}
		if len(rest) >= 5 && rest[0] == 'u' {
			if code, err := strconv.ParseUint(rest[1:5], 16, 16); err == nil {
				return rune(code), slashes + 5
			}
		}
		return '\\', slashes
	case '&':
		for _, entity := range []string{"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"} {
			if strings.HasPrefix(s, entity) {
				return '&', len(entity)
			}
		}
	}
	return utf8.DecodeRuneInString(s)
}

// sentence returns the range in text of the sentence with an index.
func (l letters) sentence(i int) (from, to int) {
	if i+1 < len(l.breaks) {
		return l.breaks[i], l.breaks[i+1]
	}
	return l.breaks[i], len(l.text)
}

// parted reports whether a sentence or a quoted string begins or ends at an offset.
func (l letters) parted(original string, offset int) bool {
	_, begins := slices.BinarySearch(l.breaks, offset)
	return begins || offset == len(l.text) || strings.Contains(l.gap(original, offset), `"`)
}

// gap returns what stands in the original between the letter at an offset and the one before it.
func (l letters) gap(original string, offset int) string {
	from, to := 0, len(original)
	if offset > 0 {
		from = l.end[offset-1]
	}
	if offset < len(l.text) {
		to = l.start[offset]
	}
	return original[from:to]
}
