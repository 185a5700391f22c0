package yamlfile

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
)

// maxDepth is several times that of any real settings. The parsers recurse, and indenting takes the square of it.
const maxDepth = 64

const doubleQuoted = `"(?:[^"\\\n]|\\.)*"`

var (
	jsonProse   = regexp.MustCompile(doubleQuoted + `|//.*|/\*(?s:.*?)\*/`)
	tomlProse   = regexp.MustCompile(`(?s:"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5})|` + doubleQuoted + `|'[^'\n]*'|#.*`)
	frontMatter = regexp.MustCompile(`(?s)^---\s*\n(.*?)\n---`)
	deepBlock   = regexp.MustCompile(fmt.Sprintf(`(?m)^[ ?:-]{%d}[ ?:-]* `, 4*maxDepth))
)

// CheckDepth refuses JSON, TOML or the front matter of Markdown that is nested too deeply. It parses nothing.
func CheckDepth(name string, data []byte) error {
	if text, err := Text(name, data); err == nil {
		data = text
	}
	var deep bool
	switch path.Ext(name) {
	case ".json", ".jsonc":
		deep = isDeep(jsonProse.ReplaceAll(data, nil))
	case ".toml":
		deep = isDeep(tomlProse.ReplaceAll(data, nil))
	case ".md":
		header := frontMatter.Find(data)
		deep = isDeep(bytes.ReplaceAll(header, []byte("."), nil)) || deepBlock.Match(header)
	}
	if deep {
		return fmt.Errorf("%s is nested more than %d levels deep, which no settings need: flatten or remove it", name, maxDepth)
	}
	return nil
}

// isDeep counts the open brackets, and the parts of a dotted key.
func isDeep(text []byte) bool {
	open, dots := 0, 0
	for _, c := range text {
		switch c {
		case '{', '[':
			open++
		case '}', ']':
			open = max(open-1, 0)
		case '.':
			dots++
		case '\n', ',':
			dots = 0
		}
		if open+dots > maxDepth {
			return true
		}
	}
	return false
}
