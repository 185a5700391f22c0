package lists

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOrderAndEmptyLists(t *testing.T) {
	words := []string{"b", "a", "B", "a"}
	for name, c := range map[string]struct{ got, want any }{
		"map":         {Map(words, strings.ToUpper), []string{"B", "A", "B", "A"}},
		"map of none": {Map([]string{}, strings.ToUpper), []string(nil)},
		"group":       {Group(words, strings.ToUpper), [][]string{{"b", "B"}, {"a", "a"}}},
		"distinct":    {Distinct(words, strings.ToUpper), []string{"B", "A"}},
		"union":       {Union(words[:1], "a", "b"), []string{"a", "b"}},
		"empty union": {Union(nil), []string{}},
		"first":       {First(words, func(word string) bool { return word != "b" }), "a"},
		"no first":    {First(words, func(string) bool { return false }), ""},
		"the input":   {words, []string{"b", "a", "B", "a"}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
