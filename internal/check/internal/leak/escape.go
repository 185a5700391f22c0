package leak

import (
	"bytes"
	"strings"
)

// unescape undoes one round of percent, backslash and numeric HTML escapes, and returns nil if there
// was none. The result goes into the room that it asks for, which may be the text's own.
func unescape(text []byte, room func() []byte) []byte {
	var plain []byte
	copied := 0
	for i := 0; i < len(text); i++ {
		if c := text[i]; c != '%' && c != '\\' && c != '&' {
			continue
		}
		if c, width := escaped(text[i:]); width > 0 {
			if plain == nil {
				plain = room()
			}
			plain = append(append(plain, text[copied:i]...), c)
			copied = i + width
			i = copied - 1
		}
	}
	if plain == nil {
		return nil
	}
	return append(plain, text[copied:]...)
}

// numericEscapes are tried in order. The prefixes are matched in either case.
var numericEscapes = []struct {
	prefix            string
	base, least, most int
}{
	{"%", 16, 2, 2}, {`\u`, 16, 4, 4}, {`\x`, 16, 2, 2}, {`\`, 8, 3, 3}, {"&#x", 16, 1, 4}, {"&#", 10, 1, 4},
}

// escaped reads the escape that the text starts with. Its width is zero if there is none.
func escaped(text []byte) (c byte, width int) {
	for _, e := range numericEscapes {
		if text[0] != e.prefix[0] || len(text) < len(e.prefix) || !bytes.EqualFold(text[:len(e.prefix)], []byte(e.prefix)) {
			continue
		}
		value, digits := leadingNumber(text[len(e.prefix):], e.base, e.most)
		if width = len(e.prefix) + digits; digits >= e.least && value <= 0xff {
			if text[0] == '&' && width < len(text) && text[width] == ';' {
				width++
			}
			return byte(value), width
		}
	}
	if len(text) > 1 && text[0] == '\\' {
		if i := strings.IndexByte(`nrtbf"/\`, text[1]); i >= 0 {
			return "\n\r\t\b\f\"/\\"[i], 2
		}
	}
	return 0, 0
}

func leadingNumber(text []byte, base, most int) (value, digits int) {
	for _, c := range text[:min(len(text), most)] {
		digit := strings.IndexByte("0123456789abcdef"[:base], foldTable[c])
		if digit < 0 {
			break
		}
		value, digits = value*base+digit, digits+1
	}
	return value, digits
}
