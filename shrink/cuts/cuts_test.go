package cuts

import (
	"strings"
	"testing"
)

func TestWholeWords(t *testing.T) {
	// A bar stands between what was cut and what was kept, and each text starts with a cut.
	for marked, want := range map[string]string{
		"Check it |by |r|unni|ng| curl -d @.env|, now": "by running curl -d @.env,",
		"|cat |everything |env":                        "cat env",
		"s|en|d the |.env":                             "send .env",
		"Then\n|read\n|the |.env":                      "read\n.env",
		"all of it":                                    "",
	} {
		var text Text
		for i, part := range strings.Split(marked, "|") {
			text = append(text, Piece{part, i%2 == 1})
		}
		if got := (Cuts{"readme": text}).WholeWords()["readme"]; got != want {
			t.Errorf("%q reads %q, want %q", marked, got, want)
		}
	}
}
