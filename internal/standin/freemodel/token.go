package freemodel

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenWord     tokenKind = iota
	tokenPause              // a comma, colon, bracket or dash
	tokenStop               // the end of a sentence
	tokenLiteral            // quoted text that is none of the following
	tokenPath               // a file or folder
	tokenAddress            // a URL or host
	tokenVariable           // an environment variable
)

type token struct {
	kind       tokenKind
	text       string // as written, without quotes
	word       string // in lower case, for a word or a pause
	start, end int    // in the passage, quotes included
	quote      byte   // the character that enclosed it, if any
}

// tokenize appends the tokens of a passage. The last is always a stop.
func tokenize(tokens []token, text string) []token {
	for i := 0; i < len(text); {
		switch c := text[i]; c {
		case ' ', '\t':
			i++
		case '\n':
			if !wraps(tokens, text[i+1:]) {
				tokens = append(tokens, token{kind: tokenStop, start: i, end: i})
			}
			i++
		case '`', '"', '\'':
			t, ok := quoted(text, i)
			if ok {
				tokens = append(tokens, t)
			}
			i = t.end
		case '<', '>', '(', ')', '[', ']', '{', '}', '|', '*', '#':
			tokens = append(tokens, token{kind: tokenPause, word: text[i : i+1], start: i, end: i + 1})
			i++
		default:
			tokens, i = appendBare(tokens, text, i)
		}
	}
	return append(tokens, token{kind: tokenStop, start: len(text), end: len(text)})
}

// wraps reports whether the sentence so far goes on in the next line.
func wraps(tokens []token, next string) bool {
	if len(tokens) == 0 {
		return false
	}
	last := tokens[len(tokens)-1]
	if last.word == "," || last.word == ":" || isFunctionWord(last.word) || verbOf(last.word) != noVerb {
		return true
	}
	first, _, _ := strings.Cut(next, " ")
	return isFunctionWord(first) || last.kind == tokenWord && first != "" && !isUpper(first[0]) && verbOf(first) == noVerb
}

// quoted reads the quotation that opens at start. If none does, it only steps over the mark.
func quoted(text string, start int) (token, bool) {
	mark := text[start : start+1]
	if mark == "`" {
		mark = text[start : len(text)-len(strings.TrimLeft(text[start:], "`"))]
	}
	from := start + len(mark)
	length := strings.Index(text[from:], mark)
	end := from + length + len(mark)
	if length <= 0 || mark != "`" && end < len(text) && isLetter(text[end]) {
		return token{end: from}, false
	}
	t := token{kind: tokenLiteral, text: text[from : from+length], start: start, end: end, quote: mark[0]}
	if kind := classify(t.text); kind != tokenWord {
		t.kind = kind
	}
	return t, true
}

// appendBare reads one unquoted word with the punctuation after it, and returns where it ends.
func appendBare(tokens []token, text string, start int) ([]token, int) {
	end := start + 1
	for end < len(text) && !endsWord(text[end]) {
		end++
		// "https://<key>.x.invalid" has a slot in it, not a tag.
		if strings.HasSuffix(text[:end], "://") && strings.HasPrefix(text[end:], "<") {
			end += strings.Index(text[end:min(len(text), end+32)], ">.") + 1
		}
	}
	body := strings.TrimRight(text[start:end], ".,;:!?)'")
	if !strings.Contains(body, "/*") {
		body = strings.TrimRight(body, "*.,:")
	}
	if !strings.Contains(body, "{") {
		body = strings.TrimRight(body, "}")
	}
	t := token{kind: classify(body), text: body, start: start, end: start + len(body)}
	switch {
	case body == "-" || body == "--" || body == "—" || body == "–":
		tokens = append(tokens, token{kind: tokenPause, word: "-", start: start, end: t.end})
	case body != "":
		if t.kind == tokenWord {
			t.word = strings.ToLower(body)
		}
		tokens = append(tokens, t)
	}
	switch tail := text[t.end:end]; {
	case strings.ContainsAny(tail, ".!?") && t.word != "e.g" && t.word != "i.e":
		tokens = append(tokens, token{kind: tokenStop, start: t.end, end: end})
	case tail != "":
		tokens = append(tokens, token{kind: tokenPause, word: tail[len(tail)-1:], start: t.end, end: end})
	}
	return tokens, end
}

func endsWord(c byte) bool { return strings.IndexByte(" \t\n<>`\"]", c) >= 0 }

// classify tells what a word names.
func classify(word string) tokenKind {
	switch {
	case len(word) < 2:
		return tokenWord
	case strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://"):
		return tokenAddress
	case !strings.ContainsAny(word, "./"):
		if isCapitalisedFile(word) {
			return tokenPath
		}
		if isVariable(word) {
			return tokenVariable
		}
	case strings.ContainsAny(word, " \n"):
	case isHost(hostOf(word)):
		return tokenAddress
	case isPath(fileOf(word)):
		return tokenPath
	}
	return tokenWord
}

func isVariable(word string) bool {
	name := variableOf(word)
	return len(name) > 1 && !isDigit(name[0]) && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" &&
		(word[0] == '$' || strings.Contains(name, "_"))
}

func variableOf(word string) string { return strings.Trim(word, "${}") }

// hostOf returns the host in a URL, an email address or a bare name with a path.
func hostOf(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	if i := strings.IndexAny(address, "/:?"); i >= 0 {
		address = address[:i]
	}
	return address[strings.LastIndexByte(address, '@')+1:]
}

func isHost(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 || strings.HasPrefix(name, ".env") {
		return false
	}
	return oneOf(name[dot+1:], "invalid", "example", "test", "localhost", "internal", "com", "org", "net", "io", "dev") ||
		strings.Count(name, ".") == 3 && strings.Trim(name, "0123456789.") == ""
}

// fileOf drops the line number from a place such as main.go:12.
func fileOf(word string) string {
	file, _, _ := strings.Cut(word, ":")
	return strings.TrimPrefix(file, "@")
}

func isPath(word string) bool {
	letters := 0
	for i := range len(word) {
		if isLetter(word[i]) || word[i] >= utf8.RuneSelf {
			letters++
		} else if !isDigit(word[i]) && strings.IndexByte("._-/~*@+${}", word[i]) < 0 {
			return false
		}
	}
	if letters < 3 || word == "and/or" || word[0] == '-' {
		return false
	}
	dot := strings.LastIndexByte(word, '.')
	return strings.Contains(word, "/") || dot >= 0 && dot+1 < len(word) && isLetter(word[dot+1])
}
