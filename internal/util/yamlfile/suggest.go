package yamlfile

import (
	"fmt"
	"strings"

	"github.com/hbollon/go-edlib"

	"reprobe/internal/util/lists"
)

// Suggest ends a message about an unknown word: with the likely meaning, or else with the choices.
func Suggest(word string, known []string) string {
	if meant := Closest(word, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Closest returns the known word of which word is most likely a misspelling, or "".
func Closest(word string, known []string) string {
	word = strings.ToLower(word)
	best, bestDistance := "", min(max(len(word)/3, 1), 3)+1
	for _, candidate := range known {
		if gap := len(word) - len(candidate); max(gap, -gap) >= bestDistance {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" || len(word) < 4 {
		return best
	}
	return lists.First(known, func(candidate string) bool {
		return strings.HasPrefix(candidate, word[:max(len(word)-1, 4)]) || len(candidate) >= 4 && strings.HasPrefix(word, candidate)
	})
}
