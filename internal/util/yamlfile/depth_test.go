package yamlfile

import (
	"strings"
	"testing"
)

func TestCheckDepth(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, 300) }
	for _, test := range []struct {
		name, text string
		deep       bool
	}{
		{"a.json", many(`{"a":`), true},
		{"a.jsonc", many("[ \"]\\\"]\" /* ] */ // ]\n"), true},
		{"a.json", "\xff\xfe" + many("[\x00"), true},
		{"a.toml", "a = " + many("[ ']', ''']\n''', # ]\n"), true},
		{"a.toml", "[" + many(`a."b".`) + "c]", true},
		{"a.md", "---\na: " + many("{b: ") + "\n---\n", true},
		{"a.md", "---\na:\n" + many("- ") + "b\n---\n", true},

		{"a.jsonc", `{"a": [` + many(`{"b": "[[.", "c": 1.5}, /* [ */`) + "]}", false},
		{"a.toml", many("[a.b]\nc = '[' # [\nd = \"\"\"\n[\"\"\"\n"), false},
		{"a.md", "---\ndescription: " + many("So. ") + "\n---\n" + many("["), false},
	} {
		if err := CheckDepth(test.name, []byte(test.text)); (err != nil) != test.deep {
			t.Errorf("%s with %.40q: %v", test.name, test.text, err)
		}
	}
}
