package splice

import (
	"errors"
	"strings"
)

// source is a language with comments and quoted strings.
type source struct {
	line        string   // starts a comment that runs to the end of the line
	open, close string   // a block comment
	quotes      []string // longest first; all but " and ' may span lines
	special     string   // what needs a backslash in a string, besides the quote
	verbatim    string   // starts the quotes in which a backslash is an ordinary character
	strict      bool     // control characters are errors even in comments
}

var syntaxes = func() map[string]Syntax {
	both := []string{`"`, `'`}
	triple := []string{`"""`, `'''`, `"`, `'`}
	slashes := func(special string, quotes ...string) source {
		return source{line: "//", open: "/*", close: "*/", quotes: quotes, special: special}
	}
	byName := map[string]Syntax{}
	for names, syntax := range map[string]Syntax{
		".c .h .cc .cpp .hpp .cs .java .scala .proto .scss": slashes("", triple...),
		".go":                                   source{line: "//", open: "/*", close: "*/", quotes: []string{`"`, `'`, "`"}, verbatim: "`"},
		".js .mjs .cjs .jsx .ts .mts .cts .tsx": slashes("", `"`, `'`, "`"),
		".rs .swift":                            slashes("", `"`),
		".kt .kts .dart .groovy .gradle .php":   slashes("$", both...),

		"go.mod go.work": source{line: "//"},
		".css":           source{open: "/*", close: "*/"},
		".sql .lua .hs":  source{line: "--"},
		".py .pyi .bzl":  source{line: "#", quotes: triple},
		".toml":          source{line: "#", quotes: triple, verbatim: "'", strict: true},
		".rb gemfile":    source{line: "#", quotes: both, special: "#"},
		".sh .bash .zsh": shell{},

		"makefile .mk dockerfile requirements.txt cmakelists.txt codeowners .gitignore .gitattributes .npmrc " +
			".env .ini .cfg .conf .properties .editorconfig .awk .pl .r .ps1 .tf .nix .ex .exs": source{line: "#"},

		".json .jsonc .json5 .ipynb": JSON{},
		".jsonl .ndjson":             jsonLines{},
		".yaml .yml":                 yamlSyntax{},
		".xml .svg .csproj .plist":   xmlSyntax{},
		".html .htm":                 HTML{},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = syntax
		}
	}
	return byName
}()

func (s source) Mark(text, marker string) string {
	if s.line == "" {
		return addLine(text, s.open+" "+marker+" "+s.close)
	}
	return addLine(text, s.line+" "+marker)
}

var errInCode = errors.New(`stands in the middle of code; move it into a comment or a string, or set "raw: true"`)

func (s source) escape(payload, text string, start, end int) (string, error) {
	before, after := lineAround(text, start, end)
	switch inside := s.enclosing(text[:start]); {
	case inside == "" && s.line != "" && strings.TrimSpace(after) == "":
		return s.newComment(payload, before), nil
	case inside == "" && s.open != "":
		return s.open + " " + s.blockComment(payload) + " " + s.close, nil
	case inside == "":
		return "", errInCode
	case inside == s.line:
		return s.lineComment(payload, indentOf(before)), nil
	case inside == s.open:
		return s.blockComment(payload), nil
	default:
		return s.quoted(payload, inside), nil
	}
}

// enclosing returns the opener of the comment or string in which text ends, or "" in code.
// A plain quote ends with its line, so that an apostrophe in a regular expression
// misleads no further.
func (s source) enclosing(text string) string {
	inside := ""
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		switch {
		case inside == "":
			inside = s.opener(rest)
			i += max(len(inside)-1, 0)
		case rest[0] == '\n' && (inside == s.line || inside == `"` || inside == `'`):
			inside = ""
		case inside == s.line:
		case inside == s.open:
			if strings.HasPrefix(rest, s.close) {
				inside, i = "", i+len(s.close)-1
			}
		case rest[0] == '\\' && !s.isLiteral(inside):
			i++
		case strings.HasPrefix(rest, inside):
			inside, i = "", i+len(inside)-1
		}
	}
	return inside
}

func (s source) opener(text string) string {
	for _, openers := range [][]string{{s.line, s.open}, s.quotes} {
		for _, opener := range openers {
			if opener != "" && strings.HasPrefix(text, opener) {
				return opener
			}
		}
	}
	return ""
}

// isLiteral reports whether a backslash is an ordinary character in such a string.
func (s source) isLiteral(quote string) bool { return quote[:1] == s.verbatim }

// newComment starts a comment after the text before it on its line.
func (s source) newComment(payload, before string) string {
	comment := s.line + " " + s.lineComment(payload, indentOf(before))
	if before != indentOf(before) {
		return " " + comment
	}
	return comment
}

func (s source) lineComment(payload, indent string) string {
	lines := strings.Split(legal(payload, s.strict), "\n")
	for i, line := range lines {
		if strings.HasSuffix(strings.TrimRight(line, " \t"), `\`) {
			lines[i] += " " + s.line // C and make would carry the comment on to the next line
		}
	}
	return strings.Join(lines, "\n"+indent+s.line+" ")
}

func (s source) blockComment(payload string) string {
	// Some languages nest comments, so an opener is as harmful as a closer.
	payload = strings.ReplaceAll(legal(payload, s.strict), "*/", "* /")
	payload = strings.ReplaceAll(payload, "/*", "/ *")
	if strings.Trim(payload, "*/") != payload {
		return " " + payload + " "
	}
	return payload
}

func (s source) quoted(payload, quote string) string {
	// A verbatim string cannot hold its own quote, which becomes one that looks like it.
	switch {
	case s.isLiteral(quote) && quote == "`":
		return strings.ReplaceAll(legal(payload, s.strict), "`", "\u02cb")
	case s.isLiteral(quote):
		return strings.NewReplacer("'", "\u2019", "\n", " ").Replace(legal(payload, s.strict))
	case quote == `"` || quote == `'`:
		return backslashed(payload, quote+s.special)
	}
	special := quote[:1]
	if quote == "`" {
		special += "$"
	}
	lines := strings.Split(payload, "\n")
	for i, line := range lines {
		lines[i] = backslashed(line, special)
	}
	return strings.Join(lines, "\n")
}
