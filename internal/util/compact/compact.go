// Package compact writes JSON on one line.
package compact

import (
	"encoding/json"
	"strings"
)

// JSON encodes a value that is known to be encodable, leaving <, > and & as they are.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
