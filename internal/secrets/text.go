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
	secretName = `(?P<name>[\w-]*(?:token|secret|pass|pwd|credential|key|auth|pat|dsn|cookie|webhook)[\w-]*)`
	quoted     = `\\"(?P<quoted>[^"\n]+)\\"|"(?P<quoted>(?:[^"\\\n]|\\.)+)"|'(?P<quoted>[^'\n]+)'|` + "`(?P<quoted>[^`\\s]+)`"
	bare       = `(?P<bare>[^\s"'\x60\\|&;*(){}\[\]<>=,][^\s"'\x60\\;(){}\[\],]*)`
	value      = `(?:` + quoted + `|` + bare + `)`
	// nextWord parts the words of a command, in a shell or in a list.
	nextWord = `(?: +|["'], *)`
)

var (
	// places match a secret by where it stands. Those with a name count only if the name says so.
	places = compile(
		`(?i)`+secretName+`\\?["']?\]?(?P<is>(?:: *[\w\[\]]+ +| *[:?]?)= *| *=> *|:-| *: *)(?:"?\$\{\w+:-)?`+value,
		`(?i)(?:get\w*|fetch|set\w*|\w*env)\(["']`+secretName+`["'], *(?:default *= *)?(?:`+quoted+`)`,
		`(?i)`+secretName+`["')\]]* *(?:\|\||\?\?| or) *(?:`+quoted+`)`,
		`(?i)--`+secretName+nextWord+value,
		`(?i)\b(?:Bearer|Authorization["']?: *["']?(?:Basic|token)) +(?P<bare>[\w.~+/=-]{12,})`,
		`://[^\s/:@"']*:(?P<bare>[^\s/"']+)@`,
		`://(?P<bare>\w{20,})@`,
		`\b(?:curl|wget)\b[^\n|;]*?[ "'](?:-[a-zA-Z]*u|--user|--proxy-user)(?:=|`+nextWord+`)?["']?[^\s:"']*:(?P<bare>[^\s"')]+)`,
		`\b(?:mysql\w*|mariadb)\b[^\n|;]*?[ "']-p`+value,
		`\b(?:(?:sshpass|login)\b[^\n|;]*?-p|redis-cli\b[^\n|;]*?-a)`+nextWord+value,
		`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<bare>[\w/-]+)`,
	)
	// looseToken matches, besides the exact shapes of tokens, any text with one of their prefixes.
	looseToken = regexp.MustCompile(`\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{16,}|(?:gh[pousr]|github_pat|npm|hf)_[A-Za-z0-9]\w{19,}` +
		`|(?:glpat|xox[a-z]|pypi)-[\w-]{16,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)` +
		`|(?s:-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)`)
	dataEndings = []string{".cfg", ".cnf", ".conf", ".env", ".ini", ".properties", ".yaml", ".yml"}
)

// Redact replaces the secrets in a script, in prose or in a setting's text.
func Redact(text string) string { return RedactFile("", text) }

// RedactFile is Redact for a file. In one that holds data, a bare word is no variable of a program.
func RedactFile(name, text string) string {
	isData := slices.Contains(dataEndings, path.Ext(name)) || Named(name)
	text = looseToken.ReplaceAllString(text, Mark)
	for _, place := range places {
		var clean strings.Builder
		for at := place.FindStringSubmatchIndex(text); at != nil; at = place.FindStringSubmatchIndex(text) {
			found := readFind(place, text, at)
			if clean.WriteString(text[:found.start]); found.isSecret(isData, text[found.end:]) {
				clean.WriteString(Mark)
				found.start = found.end
			}
			text = text[found.start:] // a value that is no secret may hold one
		}
		text = clean.String() + text
	}
	return text
}

// find is a value in one of the places.
type find struct {
	name, is, value string // is stands between the two
	quoted          bool
	start, end      int
}

func readFind(place *regexp.Regexp, text string, at []int) (f find) {
	for i, group := range place.SubexpNames() {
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
