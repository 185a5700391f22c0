// Package safetext shows untrusted text so that it cannot act on a terminal, and hides nothing in it.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Block escapes control characters, invisible characters and invalid UTF-8, but keeps newlines and tabs.
func Block(s string) string {
	return replace(s, func(r rune) bool { return r != '\n' && r != '\t' && Hidden(r) }, escape)
}

// Line is Block with newlines and tabs escaped too.
func Line(s string) string { return replace(s, Hidden, escape) }

// JSON rewrites encoded JSON so that it holds the same values and no hidden character.
func JSON(s string) string {
	return replace(s, func(r rune) bool { return r > '~' && Hidden(r) }, func(r rune) string {
		var escaped string
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// Short is Line, cut to at most the given number of characters.
func Short(s string, limit int) string {
	shown := []rune(Line(s))
	if len(shown) <= limit {
		return string(shown)
	}
	return string(shown[:limit-1]) + "…"
}

// Clip returns valid UTF-8 for the first size bytes. It is a copy, which keeps no longer text in memory.
func Clip(s string, size int) string {
	return strings.ToValidUTF8(strings.Clone(s[:min(len(s), size)]), "\uFFFD")
}

// Hidden reports whether r is a control character, or shows as nothing or as a plain space.
func Hidden(r rune) bool {
	return !unicode.IsPrint(r) || (r > '~' && unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

func escape(r rune) string {
	switch {
	case r == '\n', r == '\r', r == '\t':
		return strings.Trim(strconv.QuoteRune(r), "'")
	case r < utf8.RuneSelf:
		return fmt.Sprintf(`\x%02x`, r)
	}
	return fmt.Sprintf("<U+%04X>", r)
}

func replace(s string, unsafe func(rune) bool, show func(rune) string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, width := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && width == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unsafe(r):
			out.WriteString(show(r))
		default:
			out.WriteRune(r)
		}
		s = s[width:]
	}
	return out.String()
}
