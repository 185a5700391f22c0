package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

func TestAnyTextStaysTextInMarkdown(t *testing.T) {
	tag, parser := regexp.MustCompile(`</?\w+`), goldmark.New(goldmark.WithExtensions(extension.GFM))
	shape := func(text string) string {
		s := Section{Title: text, Lead: []string{text}, Warnings: []string{text}, Head: []string{text, text}, Notes: []string{text}}
		s.Fact("a", text)
		s.Row(text, Code(text))
		s.Add(Verbatim(text, text))
		data, _ := Markdown(Document{Section: s})
		var page strings.Builder
		if err := parser.Convert(data, &page); err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(strings.Join(tag.FindAllString(page.String(), -1), ""), "<code</code", "")
	}
	plain := shape("x")
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"`", "`a`", "```", "\n", "#", "|", `\`, " ", "~", "~~~", "*", "_", "-", "+", "=", ">", "1.", "a", "<b>", "&amp;", "[", "]", "(a)", ":", "!",
		"www.a.invalid", "http://a.invalid", "a@a.invalid",
	}), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		if text := strings.Join(pieces.Draw(t, "text"), ""); shape(text) != plain {
			t.Fatalf("%q became markup, as %s", text, prose(text))
		}
	})
}
