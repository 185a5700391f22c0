// Package markup holds what every report shares: the choice of a format, the style of a page, and
// ways to put untrusted text into Markdown so that it stays text.
package markup

import (
	_ "embed"
	"fmt"
	"html/template"
	"path/filepath"
	"strings"
)

// Choose returns one of three formats, by a file's extension.
func Choose[Format any](file string, markdown, html, sarif Format) (none Format, err error) {
	name := strings.ToLower(file)
	switch extension := filepath.Ext(name); {
	case extension == ".md" || extension == ".markdown":
		return markdown, nil
	case extension == ".html" || extension == ".htm":
		return html, nil
	case extension == ".sarif" || strings.HasSuffix(name, ".sarif.json"):
		return sarif, nil
	}
	return none, fmt.Errorf("cannot tell the format of %q; end its name in .md, .html or .sarif", file)
}

//go:embed style.css
var style string

// Style is the colours, light and dark, and the type of a page.
func Style() template.CSS { return template.CSS(style) }

// Code makes one line a Markdown code span.
func Code(line string) string {
	fence := longerFence(line, 1)
	if len(fence) > 1 {
		line = " " + line + " "
	}
	return fence + line + fence
}

// Cell is Code for a table, where a bar ends the cell even inside a span, whatever stands before it.
func Cell(line string) string { return Code(strings.ReplaceAll(line, "|", "<U+007C>")) }

// Block makes text a Markdown code block.
func Block(language, text string) string {
	return fmt.Sprintf("%s%s\n%s\n%[1]s\n", longerFence(text, 3), language, text)
}

// longerFence returns a run of backticks that text cannot close.
func longerFence(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
