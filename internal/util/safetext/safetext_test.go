package safetext

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEscapes(t *testing.T) {
	const text = "a\x1b[2J\u009b\u200b\U000E0041\xff\r\n\té"
	if got, want := Block(text), `a\x1b[2J<U+009B><U+200B><U+E0041>\xff\r`+"\n\té"; got != want {
		t.Errorf("Block = %q, want %q", got, want)
	}
	if got, want := Short("one\ntwo three", 9), `one\ntwo…`; got != want {
		t.Errorf("Short = %q, want %q", got, want)
	}
}

func TestNothingHiddenSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteRune(random.Int32N([]int32{0x100, 0x3000, utf8.MaxRune}[random.IntN(3)]))
		}
		if line := Line(text.String() + "\xc3"); !utf8.ValidString(line) || strings.ContainsFunc(line, Hidden) {
			t.Fatalf("Line(%q) = %q", text.String(), line)
		}
		encoded, err := json.Marshal(text.String())
		if err != nil {
			t.Fatal(err)
		}
		safe := JSON(string(encoded))
		var decoded string
		if err := json.Unmarshal([]byte(safe), &decoded); err != nil || decoded != text.String() || strings.ContainsFunc(safe, Hidden) {
			t.Fatalf("JSON(%s) = %s, which decodes to %q, %v", encoded, safe, decoded, err)
		}
	}
}
