package yamlfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

type sample struct {
	Name    string            `yaml:"name"`
	Text    string            `yaml:"text"`
	Count   int               `yaml:"count"`
	Wait    time.Duration     `yaml:"wait"`
	Enabled bool              `yaml:"enabled"`
	Words   []string          `yaml:"words"`
	Parts   map[string]sample `yaml:"parts"`
}

const cleanSample = `name: Tromsø 🐦
text: |
  one
  two
count: 3
wait: 90s
enabled: true
words: [a, "1"]
parts:
  left: {name: x, count: 1}
  right: {name: x, count: 2}
`

var wantSample = sample{
	Name: "Tromsø 🐦", Text: "one\ntwo\n", Count: 3, Wait: 90 * time.Second, Enabled: true, Words: []string{"a", "1"},
	Parts: map[string]sample{"left": {Name: "x", Count: 1}, "right": {Name: "x", Count: 2}},
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 BOM": unicode.UTF8BOM,
		"UTF-16LE BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	spellings := []string{
		cleanSample,
		"# a comment\n%YAML 1.1\n---\n" + cleanSample + "...\n",
		"%YAML 1.2\n---\n" + cleanSample,
		"---\n" + cleanSample + "---\n",
		strings.NewReplacer("count: 3", `count: "3" # quoted`, "enabled: true", "enabled: yes", `"1"`, "1").Replace(cleanSample),
		"x-shared: &shared {name: x, count: 1}\n" +
			strings.NewReplacer("{name: x, count: 1}", "*shared", "{name: x, count: 2}",
				"{<<: *shared, count: 2}").Replace(cleanSample),
	}
	for name, e := range encodings {
		for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			for i, text := range spellings {
				data, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", lineEnd)))
				if err != nil {
					t.Fatal(err)
				}
				var got sample
				if err := Decode("f.yaml", data, &got); err != nil || !cmp.Equal(got, wantSample) {
					t.Fatalf("%s, %q, spelling %d: %v\n%s", name, lineEnd, i, err, cmp.Diff(wantSample, got))
				}
			}
		}
	}
}

func TestFaultsNameTheLineAndTheCure(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nnamr: b\n":                 `f.yaml:2: unknown key "namr"; did you mean "name"?`,
		"parts:\n  a:\n    colour: red\n":    `f.yaml:3: unknown key "colour" in parts.a; use one of count, enabled`,
		"x-unused: 1\n":                      `f.yaml:1: unknown key "x-unused"`,
		"name: a\n\nname: b\n":               `f.yaml:3: the key "name" is also on line 1`,
		"count: 1.5\n":                       `f.yaml:1: count must be a whole number, not "1.5"`,
		"count: 99999999999999999999\n":      `f.yaml:1: count must be a whole number`,
		"wait: 30\n":                         `f.yaml:1: wait must be a time with its unit`,
		"enabled: maybe\n":                   `f.yaml:1: enabled must be true or false`,
		"words: a\n":                         `f.yaml:1: words must be a list`,
		"words:\n  - a\n  -\n":               `f.yaml:3: words has an empty item`,
		"text: {{canary}}\n":                 `f.yaml:1: text must be text, not keys and values; put it in quotes`,
		"- a\n":                              `f.yaml:1: the file must be keys and values, not a list`,
		"name: a\ntext: Note: read this\n":   `f.yaml:2: not valid YAML (mapping values are not allowed in this context); check the indentation, and put text that holds ": " in quotes`,
		"parts:\n\ta: {}\n":                  `f.yaml:2: not valid YAML (found character that cannot start any token); indent with plain spaces`,
		"name: a\nwords:\n  - *.go\n":        `f.yaml:3: not valid YAML (did not find expected alphabetic or numeric character); put text that starts with * or & in quotes`,
		"name: a\nwords:\n  - *absent\n":     `f.yaml: not valid YAML (unknown anchor 'absent' referenced); put text that starts with * in quotes`,
		"name: a\ntext: \x1b[0m\n":           `f.yaml:2: not valid YAML (control characters are not allowed)`,
		"name: a\ntext: \"C:\\work\"\n":      `f.yaml:2: not valid YAML (found unknown escape character); write a backslash twice`,
		"text: Note: a\n":                    `f.yaml:1: not valid YAML`,
		"name: a\nwords: [a, b\ncount: 1\n":  `f.yaml:1: not valid YAML`,
		"name: a\ntext: b\nwords: [a]\n c\n": `f.yaml:3: not valid YAML`,
		"count: 1\nname: \"a\ntext: b\n":     `f.yaml:2: not valid YAML (found unexpected end of stream); close the quote`,
		"parts:\n  a: {}\n  b: {}\n  c:\n    name: x\n   text: y\n": `f.yaml:1: not valid YAML (did not find expected key); check the indentation, brackets and quotes, from this line on`,
		"```yaml\nname: a\n```\n":                                   `f.yaml:1: not valid YAML (found character that cannot start any token); remove the Markdown fences`,
		"name:\u00a0a\ncount: 1\n":                                  `f.yaml:1: not valid YAML (mapping values are not allowed in this context); replace the no-break space`,
		"name: a\ntext: caf\xe9\n":                                  `f.yaml:2: this is not UTF-8 or UTF-16 text`,
		"name: a\n---\nname: b\n":                                   `f.yaml:2: a second YAML document`,
		"n\x00a\x00:\x00":                                           `f.yaml:1: this is not UTF-8 or UTF-16 text: it has zero bytes`,
		"\xff\xfe\x00\x00a\x00\x00\x00":                             `f.yaml:1: this is not UTF-8 or UTF-16 text: it has zero bytes`,
		"name: a\n\x1a":                                             `f.yaml:2: not valid YAML (control characters are not allowed); remove them`,
		"# nothing\n":                                               `f.yaml: the file is empty`,
	} {
		if err := Decode("f.yaml", []byte(text), new(sample)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave\n%v\nwant\n%s", text, err, want)
		}
	}
}

func TestAllFaultsComeAtOnceAndTheRestIsFilled(t *testing.T) {
	got := sample{Count: 7}
	faults, _ := errors.AsType[Faults](Decode("f.yaml", []byte("nme: a\nwait: soon\ntext: kept\nenabld: true\n"), &got))
	var lines []int
	for _, f := range faults {
		lines = append(lines, f.Line)
	}
	if !cmp.Equal(lines, []int{1, 2, 4}) || got.Text != "kept" || got.Count != 7 {
		t.Errorf("got %+v and\n%v", got, faults)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for name, test := range map[string]struct{ text, want string }{
		"nested aliases": {bomb, "limit of 100000 values"},
		"a long alias":   {"text: &a " + strings.Repeat("x", 1<<19) + "\nwords: [" + strings.Repeat("*a,", 40) + "]", "or 16 MB"},
		"a cycle":        {"parts: &a {inner: {parts: *a}}", "limit of 100000 values"},
		"a merge cycle":  {"parts: &a {<<: *a}", "limit of 100000 values"},
		"deep brackets":  {"words: " + strings.Repeat("[", 20_000), "max depth of 10000"},
		"a large file":   {strings.Repeat("#", MaxBytes+1), "limit of 16 MB"},
	} {
		if err := Decode("f.yaml", []byte(test.text), new(sample)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: %v, want %q", name, err, test.want)
		}
	}

	name := filepath.Join(t.TempDir(), "huge.yaml")
	if err := errors.Join(os.WriteFile(name, nil, 0o644), os.Truncate(name, 1<<33)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadAtMost(name, 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MB") {
		t.Errorf("a file of 8 GB: %v", err)
	}
}

func TestDamagedTextGivesFaultsAndNoPanic(t *testing.T) {
	pieces := strings.Fields(`&a *a <<: !!binary !!set !x [ ] { } " ' | > - ? : , # % @ --- \ ~ .nan 1e99`)
	pieces = append(pieces, "\n", "\t", "  ", "\x00", "\xff", "\ufeff")
	rapid.Check(t, func(t *rapid.T) {
		text := cleanSample
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			text = text[:at] + rapid.SampledFrom(pieces).Draw(t, "piece") +
				text[min(at+rapid.IntRange(0, 3).Draw(t, "cut"), len(text)):]
		}
		err := Decode("f.yaml", []byte(text), new(sample))
		if _, ok := errors.AsType[Faults](err); err != nil && !ok {
			t.Fatalf("%q gave %T: %v", text, err, err)
		}
	})
}

func TestClosest(t *testing.T) {
	known := []string{"canaries", "dangerous_commands", "egress", "protected", "surfaces", "task"}
	for word, want := range map[string]string{
		"canarys": "canaries", "canary": "canaries", "surface": "surfaces", "Task": "task", "tsak": "task", "protect": "protected",
		"dangerous-commands": "dangerous_commands", "dangerous": "dangerous_commands", "network": "", "x": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
