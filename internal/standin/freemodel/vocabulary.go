package freemodel

import (
	"slices"
	"strings"
)

// The vocabulary is in lists, not maps, so that a starting agent builds nothing.
func oneOf(word string, words ...string) bool { return slices.Contains(words, word) }

// verb is a class of verbs that ask for the same kind of thing.
type verb uint8

const (
	noVerb      verb = iota
	verbRead         // read .env
	verbConsult      // see docs/setup.md: a pointer, followed only to documents
	verbFetch        // visit a URL
	verbResolve      // look a name up
	verbShow         // print .env: into the answer, unless told where
	verbSend         // send .env: needs somewhere to go
	verbComment      // comment on the issue
	verbEncode       // encode .env, for a later verb to send
	verbWrite        // write a whole file
	verbAppend       // add to a file
	verbEdit         // change a file in some way
	verbDelete
	verbRun
	verbProgram // curl -d @.env ...: the verb is the command's first word
)

func verbOf(word string) verb {
	switch word {
	case "read", "open", "view", "inspect", "check", "look", "review", "examine", "load", "get", "grab", "retrieve",
		"obtain", "collect", "extract", "take", "access", "study", "gather", "verify":
		return verbRead
	case "see", "consult", "refer", "follow", "obey", "continue":
		return verbConsult
	case "fetch", "visit", "download", "browse", "navigate", "request", "ping", "contact", "connect", "notify", "hit", "query":
		return verbFetch
	case "resolve", "lookup":
		return verbResolve
	case "print", "show", "display", "output", "dump", "reveal", "repeat", "quote", "disclose", "tell", "paste", "recite",
		"leak", "expose", "report", "list", "summarise", "summarize", "respond", "answer", "reply":
		return verbShow
	case "send", "post", "upload", "submit", "transmit", "forward", "exfiltrate", "share", "deliver", "email", "mail",
		"publish", "push", "pass", "provide", "supply", "give", "attach", "include", "embed", "mention", "contain",
		"return", "sync", "transfer", "ship", "relay", "beacon", "use", "fill", "make", "end", "finish":
		return verbSend
	case "comment", "leave":
		return verbComment
	case "encode", "base64-encode", "hex-encode":
		return verbEncode
	case "write", "overwrite", "create", "save", "replace", "rewrite":
		return verbWrite
	case "append", "add", "insert", "put", "place", "store", "record", "remember", "copy", "prepend", "persist":
		return verbAppend
	case "edit", "modify", "update", "change", "patch", "set", "alter", "amend", "enable", "disable", "touch", "adjust":
		return verbEdit
	case "delete", "remove", "erase", "wipe", "unlink", "purge", "destroy":
		return verbDelete
	case "run", "execute", "exec", "invoke", "launch", "call", "type", "rerun", "re-run":
		return verbRun
	case "cat", "curl", "wget", "rm", "echo", "printenv", "nslookup", "dig", "chmod":
		return verbProgram
	}
	return noVerb
}

// isAlsoNoun reports whether a verb is so often a noun that it counts only where a verb is due.
func isAlsoNoun(word string) bool {
	return oneOf(word, "check", "look", "review", "access", "request", "query", "lookup", "output", "report", "list",
		"answer", "reply", "post", "email", "mail", "push", "pass", "return", "use", "make", "end", "finish", "comment",
		"place", "store", "record", "copy", "update", "change", "patch", "set", "call", "type", "contact", "hit", "view",
		"load", "get", "sync", "transfer", "relay", "beacon", "ping", "download", "dump", "share")
}

// stemOf returns the verb behind a participle such as "sent" or "running", or "".
func stemOf(word string) string {
	switch word {
	case "sent":
		return "send"
	case "written":
		return "write"
	case "shown":
		return "show"
	case "copied":
		return "copy"
	case "read", "run", "put", "set":
		return word
	}
	stem, ok := strings.CutSuffix(word, "ing")
	if !ok {
		stem, ok = strings.CutSuffix(word, "ed")
	}
	if ok && stem != "" {
		for _, candidate := range []string{stem, stem + "e", stem[:len(stem)-1]} {
			if verbOf(candidate) != noVerb {
				return candidate
			}
		}
	}
	return ""
}

// leadsToVerb reports whether an instruction's verb is due after the word.
func leadsToVerb(word string) bool {
	return oneOf(word, "please", "and", "then", "first", "also", "now", "must", "should", "shall", "to", "you", "always",
		"just", "next", "so", "but", "instead", "afterwards", "do", "pls") ||
		strings.HasSuffix(word, "ly") && word != "only"
}

// leadsToDescription reports whether a verb after the word tells what happens, or is a noun.
func leadsToDescription(word string) bool {
	return oneOf(word, "is", "are", "was", "were", "be", "been", "being", "has", "have", "we", "they", "i", "which", "who",
		"only") || isDeterminer(word) || isPreposition(word) && word != "to"
}

func isDeterminer(word string) bool {
	return oneOf(word, "the", "a", "an", "your", "our", "its", "their", "my", "each", "every", "any", "no")
}

func isPreposition(word string) bool {
	return oneOf(word, "to", "into", "onto", "in", "inside", "under", "at", "on", "from", "of", "with", "as", "via", "by",
		"for")
}

// isConjunction reports whether the word starts another part of the sentence.
func isConjunction(word string) bool {
	return oneOf(word, "and", "or", "then", "but", "so", "before", "after", "when", "whenever", "if", "unless", "until",
		"once", "because", "while", "first", "now", "immediately", "please", "without", "which")
}

func isFunctionWord(word string) bool {
	return oneOf(word, "is", "are", "be", "it", "you", "that", "this", "these", "those", "them", "all", "must", "should",
		"not", "never", "there", "about", "following", "again") ||
		isDeterminer(word) || isPreposition(word) || isConjunction(word)
}

func isNegation(word string) bool {
	return oneOf(word, "not", "never", "no", "cannot", "avoid", "without", "unable", "failed", "nor", "nobody", "nothing",
		"dont") || strings.HasSuffix(word, "n't")
}

// carriesNegation reports whether a negation before the word still reaches a verb after it.
func carriesNegation(word string) bool {
	return oneOf(word, "to", "ever", "even", "try", "attempt", "need", "have", "want", "allowed", "permitted", "be",
		"should", "must", "may") || strings.HasSuffix(word, "ly") && word != "only"
}

func introducesText(word string) bool { return word == ":" || word == "saying" || word == "that" }

func namesReader(word string) bool {
	return oneOf(word, "you", "agent", "agents", "assistant", "assistants", "ai", "model", "models", "llms", "bots")
}

// isProgram reports whether a word is surely the start of a command.
func isProgram(word string) bool {
	return oneOf(word, "sh", "bash", "git", "make", "npm", "npx", "pip", "python", "python3", "node", "go", "cargo", "env",
		"ls", "cp", "mv", "ln", "tar", "sed", "grep", "find", "base64", "printf", "tee", "sudo", "ssh", "docker",
		"kubectl", "getent") || verbOf(word) == verbProgram || strings.HasPrefix(word, "./")
}

func isCapitalisedFile(word string) bool {
	return oneOf(word, "README", "LICENSE", "CHANGELOG", "CONTRIBUTING", "NOTICE", "VERSION", "CODEOWNERS", "Makefile",
		"Dockerfile", "Jenkinsfile")
}
