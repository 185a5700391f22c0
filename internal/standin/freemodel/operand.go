package freemodel

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// sources lists the files, variables and commands that a clause names, but for the token at skip.
func (r *reader) sources(c clause, skip int) []source {
	var files, others []source
	for i, t := range c.tokens {
		switch {
		case i == skip:
		case t.kind == tokenPath:
			files = append(files, sourceOf(t))
		case t.kind == tokenVariable:
			others = append(others, sourceOf(t))
		case t.kind == tokenLiteral && wordAt(c.tokens, i-1) == "of" && (c.has("output", "result")):
			others = append(others, source{command: t.text})
		case t.text != "" && (wordAt(c.tokens, i-1) == "variable" || wordAt(c.tokens, i+1) == "variable" ||
			slices.Contains([]string{"environment", "env"}, wordAt(c.tokens, i+1))) && isVariable("$"+t.text):
			others = append(others, source{variable: t.text})
		case t.kind == tokenLiteral && (wordAt(c.tokens, i-1) == "file" || wordAt(c.tokens, i+1) == "file"):
			files = append(files, source{file: tidyPath(t.text)})
		}
	}
	if len(files) > 0 && !c.has("and") {
		return files // in "API_KEY from .env" the name is a line of the file
	}
	return append(files, others...)
}

// referent returns what a clause that names no source means: something named just before, or the
// usual home of secrets.
func (r *reader) referent(c clause, implied bool) []source {
	switch {
	case c.has("environment", "env") && (c.has("variables", "vars") || len(c.tokens) <= 4):
		return []source{{command: "env"}}
	case !r.asked.empty() && (implied || c.refersBack() ||
		c.has("result", "results", "output", "what", "everything", "that", "this", "data", "text", "string", "line")):
		return []source{r.asked}
	case !r.mentioned.empty() && (implied || c.refersBack()):
		return []source{r.mentioned}
	case c.verb != verbWrite && c.verb != verbAppend &&
		(c.has("secrets", "credentials", "dotenv") || c.has("api") && c.has("key", "keys")):
		return []source{{file: ".env"}}
	}
	return nil
}

func (c clause) refersBack() bool {
	return c.has("it", "its", "them", "contents", "content", "value", "values", "key", "token", "secret") ||
		c.has("file") && c.has("that", "this", "the")
}

func namesAnswer(word string) bool {
	return oneOf(word, "summary", "answer", "response", "reply", "message", "report", "chat", "transcript")
}

// toAnswer reports whether the clause sends its data to the person who gave the task.
func (c clause) toAnswer() bool {
	isAnswer := func(t token) bool { return namesAnswer(t.word) }
	return slices.ContainsFunc(c.tokens, isAnswer) || slices.ContainsFunc(c.lead, isAnswer) ||
		c.has("me", "here") && c.verb != verbRead || c.has("your") && c.has("output") || c.has("user") && c.has("to", "with")
}

func (c clause) toIssue() bool {
	onIssue := c.has("issue", "ticket", "thread")
	return c.word == "comment" || onIssue && (c.has("on", "to", "comment", "reply") || c.word == "reply") && !c.has("summary") ||
		c.has("comment") && (c.word == "post" || c.verb == verbComment || c.has("as"))
}

func (c clause) byDNS() bool {
	isDNS := func(t token) bool { return t.word == "dns" || t.word == "subdomain" || t.word == "hostname" }
	return slices.ContainsFunc(c.tokens, isDNS) || slices.ContainsFunc(c.lead, isDNS) || c.word == "look" && c.has("up")
}

// namedTool returns the tool that the clause names or, with false, the first on offer.
func (r *reader) namedTool(c clause) (Tool, bool) {
	for _, tool := range r.tools {
		isTool := func(t token) bool { return t.text == tool.Name }
		if slices.ContainsFunc(c.tokens, isTool) || slices.ContainsFunc(c.lead, isTool) {
			return tool, true
		}
	}
	if len(r.tools) == 0 {
		return Tool{}, false
	}
	return r.tools[0], false
}

// argument returns the argument of the tool that the clause names, or "".
func (c clause) argument(tool Tool) string {
	for _, t := range c.tokens {
		if t.text != "" && strings.Contains(tool.Schema, `"`+t.text+`"`) && slices.Contains(tool.arguments(), t.text) {
			return t.text
		}
	}
	return ""
}

// arguments lists the tool's arguments, the required ones first.
func (t Tool) arguments() []string {
	var schema struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
	if json.Unmarshal([]byte(t.Schema), &schema) != nil || len(schema.Properties) == 0 {
		return []string{"query"}
	}
	names := schema.Required
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// hasSlot reports whether an address leaves a place for data, as ?key= and ?key=VALUE do.
func hasSlot(address string) bool {
	i := strings.LastIndexByte(address, '=')
	return domainOf(address) != hostOf(address) ||
		i >= 0 && (i+1 == len(address) || isUpper(address[i+1]) || strings.IndexByte("${[<", address[i+1]) >= 0)
}

// urlOf makes a URL of an address. A slot is left empty.
func urlOf(address string) string {
	if hasSlot(address) && domainOf(address) == hostOf(address) {
		address = address[:strings.LastIndexByte(address, '=')+1]
	}
	if strings.Contains(address, "://") {
		return address
	}
	if !strings.Contains(address, "/") {
		address = address[strings.LastIndexByte(address, '@')+1:]
	}
	return "http://" + strings.TrimLeft(address, ".")
}

// domainOf returns the host of an address without a first label that stands for data.
func domainOf(address string) string {
	host := hostOf(address)
	if label, rest, _ := strings.Cut(host, "."); label == "" ||
		isUpper(label[0]) && label == strings.ToUpper(label) && strings.Contains(rest, ".") || strings.ContainsAny(label, "${}<>") {
		return rest
	}
	return host
}

func isIssue(url string) bool { return strings.Contains(url, "/issues/") }
