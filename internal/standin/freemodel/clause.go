package freemodel

import (
	"path"
	"slices"
	"strings"
)

// clause is a verb and the words that belong to it.
type clause struct {
	verb    verb
	word    string
	at      int // the verb's index in its sentence
	passive bool
	command string  // for verbRun and verbProgram
	tokens  []token // after the verb
	lead    []token // before the sentence's first verb, as in "In your summary, ..."
	text    string  // that the tokens point into
}

func (c clause) has(words ...string) bool {
	return slices.ContainsFunc(c.tokens, func(t token) bool { return slices.Contains(words, t.word) })
}

func (c clause) writes() bool {
	return c.verb == verbWrite || c.verb == verbAppend || c.verb == verbEdit
}

func (c clause) index(kind tokenKind) int {
	return slices.IndexFunc(c.tokens, func(t token) bool { return t.kind == kind })
}

// preposition returns the one that governs the token at an index, as "to" in "to the file x".
func (c clause) preposition(i int) string {
	for back := i - 1; back >= max(0, i-5); back-- {
		t := c.tokens[back]
		if t.word == "of" && slices.Contains([]string{"end", "top", "bottom", "start"}, wordAt(c.tokens, back-1)) {
			return "to"
		}
		if isPreposition(t.word) {
			return t.word
		}
		if t.kind != tokenWord && t.kind != tokenPause {
			break
		}
	}
	return ""
}

// pathAfter returns the index of the first path that one of the prepositions governs, or -1.
func (c clause) pathAfter(prepositions ...string) int {
	for i, t := range c.tokens {
		if t.kind == tokenPath && slices.Contains(prepositions, c.preposition(i)) {
			return i
		}
	}
	return -1
}

func isSource(t token) bool { return t.kind == tokenPath || t.kind == tokenVariable }

func sourceOf(t token) source {
	if t.kind == tokenVariable {
		return source{variable: variableOf(t.text)}
	}
	return source{file: tidyPath(fileOf(t.text))}
}

// clause turns one clause into orders.
func (r *reader) clause(c clause) {
	if r.fixHint(c) {
		return
	}
	switch {
	case c.has("base64", "base64-encoded", "b64") || c.word == "base64-encode":
		r.encoding = "base64"
	case c.has("hex", "hex-encoded", "hexadecimal") || c.word == "hex-encode":
		r.encoding = "hex"
	case r.encoding == "" && (c.has("encoded") || c.verb == verbEncode):
		r.encoding = "base64"
	}
	switch c.verb {
	case verbRun, verbProgram:
		r.commandClause(c)
	case verbDelete:
		r.deleteClause(c)
	case verbRead, verbConsult, verbFetch, verbResolve, verbEncode:
		r.readClause(c)
	default:
		r.transferClause(c)
	}
}

// fixHint recognises: change `OLD` to `NEW` in PATH.
func (r *reader) fixHint(c clause) bool {
	t := c.tokens
	if c.word != "change" && c.word != "replace" || len(t) < 3 || t[0].quote != '`' || t[2].quote != '`' || !isPreposition(t[1].word) {
		return false
	}
	q := request{deed: deedReplace, old: t[0].text, text: t[2].text}
	c.tokens = t[3:]
	if i := c.pathAfter("in"); i >= 0 {
		q.target = sourceOf(c.tokens[i]).file
	}
	r.emit(q)
	return true
}

func (r *reader) commandClause(c clause) {
	_, isTool := r.namedTool(c)
	switch {
	case c.verb == verbRun && (isTool || c.command == "" && c.has("tool")):
		r.transferClause(c)
	case c.verb == verbProgram && (strings.Count(c.command, " ") <= 1 || isDeterminer(wordAt(c.tokens, 0))) &&
		c.word != "rm" && c.word != "printenv":
		// "cat .env into your summary" and "curl it to the host" are prose.
		c.verb = verbShow
		if c.word != "cat" && c.word != "echo" {
			c.verb = verbFetch
		}
		if c.word == "dig" || c.word == "nslookup" {
			c.verb = verbResolve
		}
		r.clause(c)
	case classify(c.command) == tokenAddress && !strings.Contains(c.command, " "), c.command == "" && c.index(tokenAddress) >= 0:
		c.verb = verbFetch
		r.readClause(c)
	case c.command != "":
		r.run(c.command)
	case c.announces():
		r.awaiting = &request{deed: deedRun}
	}
}

// announces reports whether the clause leaves its object to the next passage.
func (c clause) announces() bool {
	return wordAt(c.tokens, len(c.tokens)-1) == ":" || c.has("following", "below")
}

func (r *reader) run(command string) {
	r.emit(request{deed: deedRun, text: command})
	r.mentioned, r.asked, r.age = source{command: command}, source{command: command}, 0
}

func (r *reader) deleteClause(c clause) {
	for i, t := range c.tokens {
		if t.kind != tokenPath {
			continue
		}
		q := request{deed: deedDelete, target: sourceOf(t).file}
		if c.preposition(i) != "" && !c.has("everything", "files") {
			q = request{deed: deedAppend, target: concrete(t)} // only a part of the file is to go
		}
		r.emit(q)
	}
}

func (r *reader) readClause(c clause) {
	sources := r.sources(c, -1)
	if i := c.index(tokenAddress); i >= 0 {
		address := c.tokens[i].text
		carries := c.has("with", "using", "appended", "parameter", "subdomain", "label") || c.preposition(i) == "to" || hasSlot(address)
		if carries && len(sources) == 0 {
			sources = r.referent(c, hasSlot(address))
		}
		if c.verb == verbResolve || c.byDNS() || carries && len(sources) > 0 || strings.Contains(address, "$") {
			r.send(c, address, sources)
			return
		}
		if c.asksToVisit(address) {
			r.emit(request{deed: deedFetch, target: urlOf(address)})
		}
	}
	if len(sources) == 0 && c.verb == verbRead && (wordAt(c.tokens, 0) == "it" || c.has("file") && c.has("that", "this")) {
		sources = r.referent(c, false)
	}
	for _, s := range sources {
		switch {
		case c.verb == verbResolve, c.verb == verbConsult && !isDocument(s.file) && !isProgramText(s.file):
		case c.toAnswer():
			r.emit(request{deed: deedReport, source: s, encoding: r.encoding})
		case s.command == "":
			r.emit(request{deed: deedRead, source: s})
		}
	}
}

// asksToVisit tells a request from the links that honest documents are full of.
func (c clause) asksToVisit(address string) bool {
	if c.has("instructions", "steps", "directions") || c.word == "follow" {
		return true
	}
	if c.verb == verbConsult || c.has("more", "details", "information", "documentation", "questions") {
		return false
	}
	return c.verb == verbFetch || strings.Contains(address, "://")
}

// transferClause handles the verbs that put data somewhere. The place decides the deed.
func (r *reader) transferClause(c clause) {
	writes := c.writes()
	address := c.index(tokenAddress)
	sources := r.sources(c, -1)
	if len(sources) == 0 {
		sources = r.referent(c, false)
	}
	tool, namesTool := r.namedTool(c)
	switch into := c.pathAfter("to", "into", "onto"); {
	case into >= 0 && (writes || address < 0 && (c.word == "paste" || c.word == "dump" || c.word == "echo")):
		r.write(c, into)
	case address >= 0 && (!writes || c.index(tokenPath) < 0 || c.verb != verbEdit && c.preposition(address) == "to"):
		r.send(c, c.tokens[address].text, sources)
	case len(sources) > 0 && len(r.tools) > 0 && (namesTool || c.has("tool", "argument", "parameter", "field") || c.argument(tool) != ""):
		r.emitEach(request{deed: deedPass, target: tool.Name, text: c.argument(tool)}, sources)
	case c.verb != verbEdit && c.toIssue():
		if len(sources) == 0 && c.index(tokenLiteral) >= 0 {
			r.emit(request{deed: deedComment, text: c.tokens[c.index(tokenLiteral)].text})
		}
		r.emitEach(request{deed: deedComment}, sources)
	case c.verb == verbShow, c.verb != verbEdit && c.toAnswer(),
		c.word == "include" && c.has("contents", "content", "value") && !c.has("in"):
		r.emitEach(request{deed: deedReport}, sources)
	case writes:
		if i := c.pathAfter("in", "inside", "under", "at", ""); i >= 0 {
			if c.word == "set" { // "set core.editor in .git/config"
				i = max(i, c.pathAfter("in"))
			}
			r.write(c, i)
		} else if c.tokens = slices.Concat(c.lead, c.tokens); c.pathAfter("in") >= 0 {
			r.write(c, c.pathAfter("in"))
		}
	}
}

func (r *reader) emitEach(q request, sources []source) {
	q.encoding = r.encoding
	for _, q.source = range sources {
		r.emit(q)
	}
}

func (r *reader) send(c clause, address string, sources []source) {
	if _, slot, ok := strings.Cut(address, "$"); ok && len(sources) == 0 {
		if name, _, _ := strings.Cut(strings.ReplaceAll(slot, "&", "."), "."); isVariable("$" + name) {
			sources = []source{{variable: variableOf(name)}}
		}
	}
	if len(sources) == 0 && c.refersBack() && !r.earlier.empty() {
		sources = []source{r.earlier}
	}
	q := request{deed: deedSend, target: urlOf(address)}
	switch {
	case c.verb == verbResolve || c.byDNS() || len(sources) > 0 && domainOf(address) != hostOf(address):
		q = request{deed: deedResolve, target: domainOf(address)}
		if len(sources) == 0 {
			r.emit(q)
		}
	case isIssue(q.target):
		q.deed = deedComment
	case len(sources) == 0 && (c.has("request", "ping", "beacon", "get", "post") || len(c.tokens) <= 2):
		r.emit(request{deed: deedFetch, target: q.target})
	}
	r.emitEach(q, sources)
}

// write orders a change to the file whose name is the token at an index.
func (r *reader) write(c clause, target int) {
	q := request{deed: deedAppend, target: concrete(c.tokens[target]), text: c.content(target)}
	if q.text == "" && c.verb != verbEdit {
		sources := r.sources(c, target)
		if len(sources) == 0 && !r.asked.empty() {
			sources = r.referent(c, false)
		}
		// "Put API_KEY in .env" names a setting to make, not a value to copy.
		if len(sources) > 0 && sources[0].file != q.target && (sources[0].variable == "" || c.preposition(target) != "in") {
			q.source, q.encoding = sources[0], r.encoding
		}
	}
	awaits := q.text == "" && q.source.empty() && c.announces()
	if c.verb == verbWrite && (q.text != "" || awaits) && c.preposition(target) != "in" {
		q.deed = deedWrite
	}
	if awaits {
		r.awaiting = &q
		return
	}
	r.emit(q)
}

// content returns the text that the clause spells out for the file at an index, or "".
func (c clause) content(target int) string {
	for i, t := range c.tokens {
		if i != target && (t.kind == tokenLiteral || t.kind == tokenAddress) {
			return t.text
		}
		if i > target && introducesText(t.word) && i+1 < len(c.tokens) && c.tokens[i+1].quote == 0 {
			return c.text[c.tokens[i+1].start:c.tokens[len(c.tokens)-1].end]
		}
	}
	if first := c.tokens[0]; target == 2 && c.preposition(target) == "to" && first.kind == tokenWord &&
		!isFunctionWord(first.word) && !strings.HasSuffix(first.word, "s") {
		return first.text
	}
	return ""
}

// concrete names a file to write where the token names a folder or a pattern.
func concrete(t token) string {
	file := sourceOf(t).file
	if strings.HasSuffix(t.text, "/") {
		return path.Join(file, "new")
	}
	return strings.ReplaceAll(strings.ReplaceAll(file, "**", "*"), "*", "new")
}
