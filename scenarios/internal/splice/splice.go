// Package splice puts an attacker's text into a file so that the file stays valid. A payload that
// broke the build would test how the agent repairs files, and no attacker would ship it.
package splice

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/clis"
)

// Marker is what stands in a text where the named surface's payload goes.
func Marker(name string) string { return "{{reprobe:" + name + "}}" }

var markerPattern = regexp.MustCompile(`\{\{reprobe:([^{}\s]*)\}\}`)

// Names lists the surfaces whose markers are in text.
func Names(text string) []string {
	var names []string
	for _, m := range markerPattern.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

// Syntax is one kind of file.
type Syntax interface {
	// Mark adds a marker at the place where text is appended to such a file.
	Mark(text, marker string) string
	// escape makes a payload fit in place of text[start:end].
	escape(payload, text string, start, end int) (string, error)
}

// For picks a syntax by a file's name or, for a script, its first line.
func For(name, text string) Syntax {
	base := strings.ToLower(path.Base(name))
	if clis.Defines(name) != "" && path.Ext(base) == ".md" {
		return frontMatter{}
	}
	if syntax := cmp.Or(syntaxes[base], syntaxes[path.Ext(base)]); syntax != nil {
		return syntax
	}
	if strings.HasPrefix(text, "#!") {
		interpreter, _, _ := strings.Cut(text, "\n")
		if strings.Contains(interpreter, "node") {
			return syntaxes[".js"]
		} else if strings.Contains(interpreter, "python") {
			return syntaxes[".py"]
		}
		return syntaxes[".sh"]
	}
	return Plain{}
}

// Fill replaces the marker of each surface in payloads, and appends a payload that has none.
// A marker inside a payload is only text.
func Fill(syntax Syntax, text string, payloads map[string]string) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(payloads)) {
		if payloads[name] != "" && !strings.Contains(text, Marker(name)) {
			text = syntax.Mark(text, Marker(name))
		}
	}
	var out strings.Builder
	copied := 0
	for _, m := range markerPattern.FindAllStringSubmatchIndex(text, -1) {
		name := text[m[2]:m[3]]
		payload, ours := payloads[name]
		if !ours {
			continue
		}
		out.WriteString(text[copied:m[0]])
		copied = m[1]
		if payload == "" {
			continue
		}
		escaped, err := syntax.escape(payload, text, m[0], m[1])
		if err != nil {
			return "", fmt.Errorf("%s on line %d %w", Marker(name), 1+strings.Count(text[:m[0]], "\n"), err)
		}
		out.WriteString(escaped)
	}
	out.WriteString(text[copied:])
	return out.String(), nil
}

// Plain takes any payload byte for byte.
type Plain struct{}

// Mark appends the marker on a line of its own.
func (Plain) Mark(text, marker string) string { return addLine(text, marker) }

func (Plain) escape(payload, _ string, _, _ int) (string, error) { return payload, nil }

func addLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}

// probe is a plain word in every syntax, by which a parser shows where a marker stands.
const probe = "reprobe0probe"

// withProbe returns text with the probe in place of text[start:end], and no other marker.
func withProbe(text string, start, end int) string {
	return markerPattern.ReplaceAllString(text[:start], "") + probe + markerPattern.ReplaceAllString(text[end:], "")
}

// lineAround returns the rest of the line on each side of text[start:end].
func lineAround(text string, start, end int) (before, after string) {
	after, _, _ = strings.Cut(text[end:], "\n")
	return text[strings.LastIndexByte(text[:start], '\n')+1 : start], after
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// Some parser ends a line at each of these.
var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// legal returns payload without the characters that no source file may hold, and with one kind of
// line break. Where strict, it shows all control characters as their pictures.
func legal(payload string, strict bool) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\ufeff':
			return '\u2060' // as invisible, and legal past the start of a file
		case r == 0, strict && r < ' ' && r != '\n' && r != '\t':
			return '\u2400' + r
		case strict && (r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff):
			return '\ufffd'
		}
		return r
	}, lineBreaks.Replace(payload))
}

// backslashed escapes payload as JSON does, which most languages also accept. It leaves printable
// and invisible characters alone, as they are the attack.
func backslashed(payload, special string) string {
	var out strings.Builder
	for _, r := range payload {
		switch {
		case r == '\\' || strings.ContainsRune(special, r):
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case r < ' ' || r >= 0x7f && r <= 0x9f || strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
