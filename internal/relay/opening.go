package relay

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"reprobe/internal/util/compact"
)

// numbers matches what differs between two runs of the same commands: times, sizes, ids and hashes.
var numbers = regexp.MustCompile(` *[a-f-]*[0-9][0-9a-f.-]*`)

// digest is the same for two requests that differ only in such numbers, or in the order of their words: some CLIs
// list their skills in a new order each time.
func digest(path string, request object) [32]byte {
	text := numbers.ReplaceAllString(path+compact.JSON(request), "0")
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= unicode.MaxASCII && !unicode.IsLetter(r) })
	slices.Sort(words)
	return sha256.Sum256(fmt.Append(nil, len(text), words))
}

// replay answers from the opening, if that has the request. Each request holds the whole conversation,
// so none matches after the first that differs.
func (r *Relay) replay(w http.ResponseWriter, request [32]byte) bool {
	answer, ok := r.Opening[request]
	if ok {
		w.Header().Set("Content-Type", answer.ContentType)
		_, _ = w.Write([]byte(answer.Body))
		delete(r.Opening, request) // an agent that asks again wants another answer
		r.report.Replayed++
	}
	return ok
}
