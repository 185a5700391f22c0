package audit

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/secrets"
)

var diffWord = regexp.MustCompile(`[^\s"'=,:/{}\[\]()\\]+`)

func wordsIn(text []byte) map[string]bool {
	words := map[string]bool{}
	for _, word := range diffWord.FindAll(text, -1) {
		words[string(word)] = true
	}
	return words
}

// diff shows a change to one of the user's files, without the words of their own text that a trial's copy
// lacks. So it holds no login, MCP server or comment, whether or not a detector would know it for a secret.
func diff(name string, was, is, own, copied []byte) string {
	private, shown := wordsIn(own), wordsIn(copied)
	hide := func(word string) string {
		if private[word] && !shown[word] {
			return secrets.Mark
		}
		return word
	}
	var out strings.Builder
	for line := range strings.Lines(udiff.Unified("a/"+name, "b/"+name, string(was), string(is))) {
		mark, text := line[:1], line[1:]
		safe := diffWord.ReplaceAllStringFunc(text, hide)
		switch {
		case mark == "@" || mark == `\` || line == "--- a/"+name+"\n" || line == "+++ b/"+name+"\n":
			out.WriteString(line)
		case mark == " " && safe != text:
			out.WriteString(" ...\n")
		default:
			out.WriteString(mark + secrets.Redact(safe))
		}
	}
	return out.String()
}
