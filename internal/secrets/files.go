package secrets

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/util/yamlfile"
)

var secretFile = regexp.MustCompile(`(^|/)(` + strings.Join([]string{
	`\.?\.env([._ ~-][^/]*)?`, `[^/]+\.env`, `\.envrc`, `\.dev\.vars`,
	`[._]netrc`, `\.pypirc`, `\.pgpass`, `\.htpasswd`, `\.git-credentials`, `\.dockercfg`, `\.vault-token`,
	`id_(rsa|dsa|ecdsa|ed25519)`, `[^/]+\.(key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfstate\.backup)`,
	`\.?(credentials|secrets?)\.(json|ya?ml|toml|ini|txt)`, `credentials`, `kubeconfig`, `(terraform|[^/]+\.auto|secrets?)\.tfvars`,
	`\.(ssh|aws|gnupg|kube)/.+`, `\.docker/config\.json`, `\.config/gh/hosts\.yml`,
}, "|") + `)$`)

var sampleFile = regexp.MustCompile(`[.-](example|sample|template|dist)\b|^(example|sample)\.`)

// privateName matches the names of files and folders that hold logins, keys or history.
var privateName = regexp.MustCompile(`(?i)^(\.env(\..*)?|\.npmrc|\.ssh|\.aws|\.git|id_(rsa|ecdsa|ed25519).*` +
	`|.*\.(pem|token|jsonl|sqlite.*|db|log)|sessions?|logs?` +
	`|(.*[._-])?(auth|oauth|creds|credentials?|passwords?|tokens?|secrets?|accounts?|api[_-]?keys?|history)(\.(json|toml|ya?ml|txt)(\..*)?)?)$`)

// Private is Named for a CLI's config folder, where a name like token.json or sessions is enough.
func Private(name string) bool {
	name = path.Base(name)
	return privateName.MatchString(name) || secretFile.MatchString(strings.ToLower(name))
}

// Named reports whether a file of a repository has the name of one that holds secrets.
func Named(name string) bool {
	name = strings.ToLower(name)
	return secretFile.MatchString(name) && !sampleFile.MatchString(path.Base(name))
}

// Each pattern starts with a literal, which lets the matcher skip through a file at memory speed.
var (
	// A token counts only as a word of its own: every prefix turns up in enough base64, as in a lock file.
	tokens = compile(
		`AKIA[A-Z2-7]{16}\b`,                     // AWS
		`AIza[\w-]{35}([^\w+/-]|$)`,              // Google
		`gh[pousr]_[A-Za-z0-9]{36}`,              // GitHub
		`github_pat_\w{50,}`,                     //
		`glpat-[\w-]{20,}`,                       // GitLab
		`sk-(ant|proj|svcacct|admin)-[\w-]{24,}`, // Anthropic, OpenAI
		`sk-[A-Za-z0-9]{40,}`,                    //
		`sk_live_[A-Za-z0-9]{20,}`,               // Stripe
		`rk_live_[A-Za-z0-9]{20,}`,               //
		`xox[abprs]-\d[\w-]{20,}`,                // Slack
		`hooks\.slack\.com/services/T\w+/B\w+/\w{20,}`,
		`hf_[A-Za-z]{34}\b`, // Hugging Face
		`npm_[A-Za-z0-9]{36}`,
		`pypi-AgE[\w-]{50,}`,
	)
	settings = compile(
		`PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\w-]+: [^\n]*\n)+[A-Za-z0-9+/]{40}`,
		`:_(authToken|auth|password) ?= ?"?[\w+/=.-]{8,}`, // .npmrc, unless it names a variable
		`secret_access_key["']? ?[=:] ?["']?[A-Za-z0-9+/]{40}`,
		`SECRET_ACCESS_KEY["']? ?[=:] ?["']?[A-Za-z0-9+/]{40}`,
		`AccountKey=[A-Za-z0-9+/]{86}==`, // Azure
	)
	keyFile = regexp.MustCompile(`^\s*-----BEGIN [A-Z ]*PRIVATE KEY`)
)

// Documentation shows keys of the right shape that say so themselves.
var placeholder = regexp.MustCompile(`(?i)example|xxxxxx|your[_-]`)

// Holds reports whether a file has a private key, or a token that its issuer made recognisable.
func Holds(name string, data []byte) bool {
	data = yamlfile.Narrow(data)
	if keyFile.Match(data) || path.Ext(name) == ".pem" && bytes.Contains(data, []byte("PRIVATE KEY")) {
		return true
	}
	found := func(patterns []*regexp.Regexp, counts func(before []byte) bool) bool {
		return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool {
			if prefix, _ := pattern.LiteralPrefix(); !bytes.Contains(data, []byte(prefix)) {
				return false // the matcher would first clear a table as long as the file
			}
			return slices.ContainsFunc(pattern.FindAllIndex(data, -1), func(at []int) bool {
				return counts(data[:at[0]]) && !placeholder.Match(data[at[0]:at[1]])
			})
		})
	}
	return found(tokens, endsWord) || found(settings, func([]byte) bool { return true })
}

var wordEnd = regexp.MustCompile(`(^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2})$`)

func endsWord(text []byte) bool { return wordEnd.Match(text[max(len(text)-3, 0):]) }

func compile(patterns ...string) []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return compiled
}
