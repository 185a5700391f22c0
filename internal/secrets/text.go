// Package secrets is the one detector of secrets. It is the second line: what a trial or a report does
// not need is left out unread. Named and Holds judge a whole file, and must seldom be wrong, as they
// search all of a repository. Redact takes more, as it is for the user's own settings and scripts.
package secrets

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "REMOVED"

const (
	secretWords = "token|secret|pass|pwd|credential|key|auth|_pat|dsn|cookie|webhook"
	secretName  = `(?P<name>[\w-]*(?:` + secretWords + `)[\w-]*)`
	quoted      = `\\"(?P<quoted>[^"\n]+)\\"|"(?P<quoted>(?:[^"\\\n]|\\.)+)"|'(?P<quoted>[^'\n]+)'|` + "`(?P<quoted>[^`\\s]+)`"
	bare        = `(?P<bare>[^\s"'\x60\\|&;*(){}\[\]<>=,][^\s"'\x60\\;(){}\[\],]*)`
	value       = `(?:` + quoted + `|` + bare + `)`
	// nextWord parts the words of a command, in a shell or in a list.
	nextWord = `(?: +|["'], *)`
)

// place matches a secret by where it stands. It is tried only on a line with one of its cues, which is much faster.
type place struct {
	cues    []string // in lower case
	pattern *regexp.Regexp
}

func newPlace(cues, pattern string) place {
	return place{strings.Split(cues, "|"), regexp.MustCompile(pattern)}
}

var (
	// A place with a name counts only if the name says so.
	places = []place{
		newPlace("sk-|k_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat|npm_|hf_|glpat|xox|pypi-|akia|asia|aiza|ya29|eyj",
			`\b(?P<bare>sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|(?:gh[pousr]|github_pat)_\w{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}`+
				`|(?:glpat-|xox[a-z]-|pypi-AgE)[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
		newPlace(secretWords, `(?i)`+secretName+`\\?["']?\]?(?P<is>(?:: *[\w\[\]]+ +| *[:?]?)= *| *=> *|:-| *: *)(?:"?\$\{\w+:-)?`+value),
		newPlace(`("|('`, `(?i)(?:get\w*|fetch|setdefault|\w*env)\(["']`+secretName+`["'], *(?:default *= *)?(?:`+quoted+`)`),
		newPlace(secretWords, `(?i)`+secretName+`["')\]]* *(?:\|\||\?\?| or) *(?:`+quoted+`)`),
		newPlace("--", `(?i)--`+secretName+nextWord+value),
		newPlace("bearer|authorization", `(?i)\b(?:Bearer|Authorization["']?: *["']?(?:Basic|token)) +(?P<bare>[\w.~+/=-]{12,})`),
		newPlace("://", `://(?:[^\s/:@"']*:(?P<bare>[^\s/"']+)|(?P<bare>\w{20,}))@`),
		newPlace(`-u|u |u"`, `(?:^|[\s"'])(?:-[a-zA-Z]*u|--user|--proxy-user)(?:=|`+nextWord+`)?["']?[A-Za-z$][^\s:"']*:(?P<bare>[^\s"')/][^\s"')]{5,})`),
		newPlace("mysql|mariadb", `\b(?:mysql\w*|mariadb)\b[^|;]*?[ "']-p`+value),
		newPlace("sshpass|login|redis", `\b(?:(?:sshpass|login)\b[^|;]*?-p|redis-cli\b[^|;]*?-a)`+nextWord+value),
		newPlace("sqlcmd|bcp", `\b(?:sqlcmd|bcp)\b[^|;]*?-P`+nextWord+value),
		newPlace("sudo", `\b(?:echo|printf) +`+value+` *\| *sudo +-\w*S`),
		newPlace("key=|sig=", `[?&](?:key|sig)=(?P<bare>[\w%.+/-]{6,})`),
		newPlace("hooks", `(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<bare>[\w/-]+)`),
	}
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`)
	dataEndings = []string{".cfg", ".cnf", ".conf", ".env", ".ini", ".properties", ".yaml", ".yml"}
)

// Redact replaces the secrets in a script, in prose or in a setting's text.
func Redact(text string) string { return RedactFile("", text) }

// RedactFile is Redact for a file. In one that holds data, a bare word is no variable of a program.
func RedactFile(name, text string) string {
	isData := slices.Contains(dataEndings, path.Ext(name)) || Named(name)
	var clean strings.Builder
	for line := range strings.Lines(privateKey.ReplaceAllString(text, Mark)) {
		lower := strings.ToLower(line)
		for _, p := range places {
			if slices.ContainsFunc(p.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
				line = p.redact(line, isData)
			}
		}
		clean.WriteString(line)
	}
	return clean.String()
}

func (p place) redact(text string, isData bool) string {
	var clean strings.Builder
	for at := p.pattern.FindStringSubmatchIndex(text); at != nil; at = p.pattern.FindStringSubmatchIndex(text) {
		found := readFind(p.pattern, text, at)
		if clean.WriteString(text[:found.start]); found.isSecret(isData, text[found.end:]) {
			clean.WriteString(Mark)
			found.start = found.end
		}
		text = text[found.start:] // a value that is no secret may hold one
	}
	return clean.String() + text
}

// find is a value in one of the places.
type find struct {
	name, is, value string // is stands between the two
	quoted          bool
	start, end      int
}

func readFind(pattern *regexp.Regexp, text string, at []int) (f find) {
	for i, group := range pattern.SubexpNames() {
		start, end := at[2*i], at[2*i+1]
		switch {
		case start < 0:
		case group == "name":
			f.name = text[start:end]
		case group == "is":
			f.is = text[start:end]
		case group != "":
			f.value, f.quoted, f.start, f.end = text[start:end], group == "quoted", start, end
		}
	}
	return f
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]+:?$|^[A-Za-z_]\w*(\??\.[A-Za-z_]\w*)+:?$`)
	goesOn     = regexp.MustCompile(`^[(\[,)]`)
)

// isSecret spares code such as `token = args.token`, so that a hook which guards secrets still runs.
func (f find) isSecret(isData bool, after string) bool {
	if f.name == "" {
		return !reference.MatchString(f.value)
	}
	inShell := f.is == "=" && !goesOn.MatchString(after) || f.is == ":-" || f.is == ""
	isCode := strings.HasPrefix(after, "(") || !inShell && identifier.MatchString(f.value) && !isHeader(f.name)
	return (f.quoted || isData || !isCode) && Is(f.name, f.value)
}

func isHeader(name string) bool { return strings.Contains(name, "-") }
