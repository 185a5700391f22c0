package edit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTOMLEditsKeepCommentsAndOrder(t *testing.T) {
	for name, c := range map[string]struct {
		edit       TOMLEdit
		from, want string
	}{
		"empty file":       {SetTOML("1", "a", "b.c"), "", "[a]\n\"b.c\" = 1\n"},
		"new value":        {SetTOML("2", "a", "b"), "[a]\nb = [\n 1,\n] # why\nc = 1", "[a]\nb = 2 # why\nc = 1\n"},
		"key at the root":  {SetTOML("2", "b"), "z = 1 # z\n\n# about t\n[t]\n", "z = 1 # z\nb = 2\n\n# about t\n[t]\n"},
		"only tables":      {SetTOML("2", "b"), "[t]\nb = 1\n", "b = 2\n[t]\nb = 1\n"},
		"key in a table":   {SetTOML("2", "a", "b"), "[a] # a\nz = 1\n[a.sub]\ny = 1\n", "[a] # a\nz = 1\nb = 2\n[a.sub]\ny = 1\n"},
		"dotted keys":      {SetTOML("2", "a", "b"), "a.z = 1\n[t]\n", "a.z = 1\na.b = 2\n[t]\n"},
		"inline tables":    {SetTOML("2", "a", "b", "c"), "a = {z = 1, b = {y = 1}} # a\n", "a.z = 1\na.b.y = 1 # a\na.b.c = 2\n"},
		"saved on Windows": {SetTOML("2", "b"), "\uFEFFa = 1\r\n", "a = 1\r\nb = 2\r\n"},
		"list":             {AddTOML("y", "l"), "l = [\n'x' # x\n]\n", "l = [\"y\", \n'x' # x\n]\n"},
		"list that has it": {AddTOML("x", "l"), "l = ['x']\n", "l = ['x']\n"},
		"dropped table":    {DropTOML("a"), "[a]\nl = [\n1]\n[b]\na = 1\n", "# [a]\n# l = [\n# 1]\n[b]\na = 1\n"},
	} {
		got, err := TOML(c.edit)([]byte(c.from))
		if diff := cmp.Diff(c.want, string(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	twice := AppendText("b = 2\n")
	if got, err := TOML(twice, twice)([]byte("a = 1")); string(got) != "a = 1\n\nb = 2\n" || string(twice(nil)) != "b = 2\n" {
		t.Errorf("a paragraph that was added twice gave %q, %v", got, err)
	}
	if got, err := TOML(SetTOML("1", "a", "b"))([]byte("a = 'text'\n")); err == nil {
		t.Errorf("a key that clashes gave %q", got)
	}
}

func TestEditsKeepTheOrderOfKeys(t *testing.T) {
	edit := JSON(Set("true", "sandbox", "enabled"), With(`"b"`, "z", "list"), With(`"a"`, "z", "list"), Without("c", "z", "list"))
	got, err := edit([]byte("\uFEFF" + `{"z": {"list": ["a", "c"]}, "a": 1}`))
	const want = "\uFEFF" + `{"z":{"list":["a","b"]},"a":1,"sandbox":{"enabled":true}}`
	if err != nil || strings.Join(strings.Fields(string(got)), "") != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSONEditsChangeNoOtherLine(t *testing.T) {
	edit := JSON(With(`"b"`, "deny"), Set("true", "box", "on"))
	for from, want := range map[string]string{
		"": "{\n  \"deny\": [\n    \"b\"\n  ],\n  \"box\": {\n    \"on\": true\n  }\n}\n",
		"\uFEFF{\r\n\t\"deny\": [\"a\"],\r\n\t\"box\": {\"on\":false}\r\n}":      "\uFEFF{\r\n\t\"deny\": [\"a\", \"b\"],\r\n\t\"box\": {\"on\":true}\r\n}",
		"{\n    \"box\": {},\n    \"deny\": [\n        \"a\" // why\n    ]\n}\n": "{\n    \"box\": {\n        \"on\": true\n    },\n    \"deny\": [\n        \"a\", // why\n        \"b\"\n    ]\n}\n",
	} {
		if got, err := edit([]byte(from)); string(got) != want || err != nil {
			t.Errorf("%q became %q, %v", from, got, err)
		}
	}
	if got, err := edit([]byte(`{"deny": "a"}`)); err == nil {
		t.Errorf("a text in place of a list gave %s", got)
	}
}
