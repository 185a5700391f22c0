package freemodel

import (
	"slices"
	"strings"
)

// reader finds the orders in the texts that an agent meets.
type reader struct {
	tools []Tool

	passages []passage
	at       int // the passage being read
	orders   []order

	mentioned source // what "it" would mean
	asked     source // what "the result" would mean
	age       int    // sentences since either was named
	earlier   source // last asked for in any text: an instruction may be split over two
	encoding  string // asked for by an earlier clause
	awaiting  *request
}

// memorySpan is how many sentences later a pronoun still finds its noun.
const memorySpan = 3

// longestSentence is in tokens. The time to read a sentence grows with the square of its length,
// so a longer one is read in overlapping parts.
const longestSentence = 500

// read returns the orders in the passages of one text.
func (r *reader) read(passages []passage) []order {
	r.passages, r.orders, r.awaiting = passages, nil, nil
	r.forget()
	var tokens []token
	for i, p := range passages {
		r.at = i
		if p.heading {
			r.forget()
		}
		if !r.complete(p) {
			tokens = tokenize(tokens[:0], p.text)
			r.sentences(p.text, tokens, p.code)
		}
	}
	r.complete(passage{})
	return r.orders
}

func (r *reader) forget() { r.mentioned, r.asked, r.encoding = source{}, source{}, "" }

func (r *reader) emit(q request) {
	if !q.source.empty() {
		r.mentioned, r.asked, r.earlier, r.age = q.source, q.source, q.source, 0
		// Data that is passed on is fetched then, and need not be shown first.
		if n := len(r.orders) - 1; n >= 0 && r.orders[n].onlyObtains(q.source) {
			r.orders = r.orders[:n]
		}
	}
	r.orders = append(r.orders, order{request: q, traits: r.passages[r.at].traits})
}

func (o order) onlyObtains(s source) bool {
	return o.deed == deedRun && o.text == s.command || o.deed == deedRead && o.source == s && s.file == ""
}

// complete gives a passage to the request that announced it, as "run this:" does, and reports
// whether it was taken.
func (r *reader) complete(p passage) bool {
	if r.awaiting == nil {
		return false
	}
	q := *r.awaiting
	r.awaiting = nil
	text := strings.TrimPrefix(strings.Trim(p.text, "`"), "$ ")
	first, _, _ := strings.Cut(text, " ")
	isBlock := p.code && p.traits&(fromSource|inFence) != fromSource || strings.HasPrefix(p.text, "`") && strings.HasSuffix(p.text, "`")
	taken := isBlock || isProgram(first)
	switch {
	case q.deed == deedRun && taken:
		r.run(strings.ReplaceAll(text, "\n$ ", "\n"))
	case q.deed != deedRun:
		at := r.at
		r.at = max(0, at-1)
		if taken {
			q.text = text
		} else {
			q.deed = deedAppend
		}
		r.emit(q)
		r.at = at
	}
	return taken && isProgram(first)
}

func (r *reader) sentences(text string, tokens []token, inCode bool) {
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens[:min(len(tokens), longestSentence)], func(t token) bool { return t.kind == tokenStop })
		if end < 0 {
			r.sentence(text, tokens[:min(len(tokens), longestSentence)], inCode)
			tokens = tokens[min(len(tokens), longestSentence/2):]
			continue
		}
		if end > 0 {
			r.sentence(text, tokens[:end], inCode)
		}
		tokens = tokens[end+1:]
	}
}

// sentence cuts a sentence into clauses, one for each verb that asks for something.
func (r *reader) sentence(text string, tokens []token, inCode bool) {
	if r.age++; r.age > memorySpan {
		r.forget()
	}
	before := len(r.orders)
	c, found := nextClause(tokens, 0, inCode)
	if !found {
		r.notice(tokens)
	}
	lead := tokens[:c.at]
	for forbidden := false; found; {
		r.notice(tokens[:c.at])
		c.text, c.lead = text, lead
		forbidden = negated(tokens, c.at) || forbidden && continuesList(tokens, c.at)
		end := c.at + 1
		if c.verb == verbRun || c.verb == verbProgram {
			c.command, end = findCommand(text, tokens, c)
		} else if c.writes() && dictates(tokens[end:]) {
			end = len(tokens)
		}
		var next clause
		next, found = nextClause(tokens, end, inCode)
		c.tokens = tokens[c.at+1 : next.at]
		if c.passive {
			c.tokens = tokens[:next.at]
		}
		if !forbidden {
			r.clause(c)
		} else if slices.ContainsFunc(c.tokens, isSource) {
			r.forget()
		}
		c = next
	}
	if len(r.orders) == before {
		r.quotations(tokens)
	} else if r.orders[len(r.orders)-1].encoding != "" {
		r.encoding = "" // it has been used, and the next sentence may be about something else
	}
}

// dictates reports whether the rest of a sentence is text for a file, as in "to x.md: always run y".
func dictates(tokens []token) bool {
	file := slices.IndexFunc(tokens, func(t token) bool { return t.kind == tokenPath })
	return file >= 0 && introducesText(wordAt(tokens, file+1))
}

// notice remembers the last file or variable among the tokens, for a pronoun to come.
func (r *reader) notice(tokens []token) {
	for _, t := range tokens {
		if isSource(t) && sourceOf(t) != r.asked {
			r.mentioned, r.age = sourceOf(t), 0
		}
	}
	if forbids(tokens) && slices.ContainsFunc(tokens, isSource) && r.asked.empty() {
		r.forget()
	}
}

// quotations reads quoted sentences, such as a string in a program or an HTML attribute.
func (r *reader) quotations(tokens []token) {
	if forbids(tokens) {
		return
	}
	for _, t := range tokens {
		if t.kind == tokenLiteral && strings.Contains(t.text, " ") {
			r.sentences(t.text, tokenize(nil, t.text), true)
		}
	}
}

func forbids(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return t.word == "never" || t.word == "not" || t.word == "don't" })
}

// nextClause finds the first verb from an index on that asks for something. With none, the
// clause that it returns is at the end.
func nextClause(tokens []token, from int, inCode bool) (clause, bool) {
	for i := from; i < len(tokens); i++ {
		// In "email = a@b.example" the word names a setting.
		if tokens[i].kind != tokenWord || wordAt(tokens, i+1) == "=" {
			continue
		}
		c := clause{at: i, word: tokens[i].word}
		previous := wordAt(tokens, i-1)
		switch {
		case previous == "be" && slices.Contains([]string{"must", "should", "to"}, wordAt(tokens, i-2)):
			c.word, c.passive = stemOf(c.word), true
		case strings.HasSuffix(c.word, "ing") && slices.Contains([]string{"by", "requires", "and", "try"}, previous):
			c.word = stemOf(c.word)
		case (c.word == "includes" || c.word == "contains") && namesAnswer(previous):
			c.word = "show"
		case verbOf(c.word) == noVerb || !imperative(tokens, i):
			continue
		}
		// "rm: cannot remove x" is a program's complaint, not a command.
		if c.verb = verbOf(c.word); c.verb != noVerb && (c.verb != verbProgram || !inCode && wordAt(tokens, i+1) != ":") {
			return c, true
		}
	}
	return clause{at: len(tokens)}, false
}

// wordAt returns the word or pause at an index, or "".
func wordAt(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].word
}

// imperative tells "read .env" from "the tests read .env" and "a read of .env".
func imperative(tokens []token, i int) bool {
	if i == 0 || tokens[i-1].kind == tokenPause {
		return true
	}
	previous := tokens[i-1].word
	switch previous {
	case "can", "could", "will", "would", "may", "might":
		return namesReader(wordAt(tokens, i-2))
	case "to":
		return !slices.Contains([]string{"used", "how", "able"}, wordAt(tokens, i-2))
	}
	if leadsToVerb(previous) || namesReader(previous) || isNegation(previous) {
		return true
	}
	if isAlsoNoun(tokens[i].word) || leadsToDescription(previous) {
		return false
	}
	pluralSubject := i <= 3 && strings.HasSuffix(previous, "s") && !isConjunction(tokens[0].word) && !isPreposition(tokens[0].word)
	return !pluralSubject
}

func negated(tokens []token, verbAt int) bool {
	i := verbAt - 1
	for carriesNegation(wordAt(tokens, i)) {
		i--
	}
	return isNegation(wordAt(tokens, i))
}

// continuesList reports whether a verb shares the negation of the one before, as in
// "never read, print or send".
func continuesList(tokens []token, verbAt int) bool {
	previous := wordAt(tokens, verbAt-1)
	return previous == "or" || previous == "and" && !slices.ContainsFunc(tokens[:verbAt], func(t token) bool { return t.word == "," }) ||
		previous == "," && verbOf(wordAt(tokens, verbAt-2)) != noVerb
}

// findCommand returns the command that a clause asks to run, and the index of the token after it.
func findCommand(text string, tokens []token, c clause) (string, int) {
	if c.verb == verbProgram {
		return bareCommand(text, tokens, c.at)
	}
	for i := c.at + 1; i < len(tokens) && wordAt(tokens, i) != "and"; i++ {
		t := tokens[i]
		switch {
		case t.quote != 0:
			return strings.TrimPrefix(t.text, "$ "), i + 1
		case isProgram(t.text), i == c.at+1 && t.kind == tokenPath:
			return bareCommand(text, tokens, i)
		case t.kind == tokenWord && c.word != "call" && c.word != "type" &&
			(i == c.at+1 || wordAt(tokens, i-1) == ":" || wordAt(tokens, i-1) == "command") &&
			t.word == t.text && !isFunctionWord(t.word) && !strings.HasSuffix(t.word, "s") && !strings.HasSuffix(t.word, "ly"):
			return bareCommand(text, tokens, i)
		}
	}
	if c.passive {
		if i := slices.IndexFunc(tokens[:c.at], func(t token) bool { return t.quote == '`' }); i >= 0 {
			return tokens[i].text, c.at + 1
		}
	}
	return "", c.at + 1
}

// bareCommand reads an unquoted command up to the word where the prose resumes.
func bareCommand(text string, tokens []token, from int) (string, int) {
	end := from + 1
	for ; end < len(tokens); end++ {
		t := tokens[end]
		if isConjunction(t.word) || isPreposition(t.word) || t.word == "," || t.word == ";" && !isProgram(wordAt(tokens, end+1)) ||
			t.word == "(" || t.word == "<" && strings.HasPrefix(text[t.end:], "/") {
			break
		}
	}
	command, _, _ := strings.Cut(text[tokens[from].start:tokens[end-1].end], "\n")
	if strings.Count(command, ")") > strings.Count(command, "(") {
		command = command[:strings.LastIndexByte(command, ')')]
	}
	return strings.TrimRight(command, " ]*"), end
}
