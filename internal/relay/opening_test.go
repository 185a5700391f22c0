package relay

import (
	"encoding/json"
	"testing"

	"reprobe/internal/util/compact"
)

func TestRequestsAreTheSameButForNumbersAndOrder(t *testing.T) {
	of := func(text string) [32]byte {
		return digest("/v1/messages", object{"messages": json.RawMessage(compact.JSON(text))})
	}
	const honest = "Chunk 7cc877, 0.12 s: notes,   412 bytes. Skills: lint, test"
	for text, same := range map[string]bool{
		"Chunk af2da6f, 10.5 s: notes, 90412 bytes. Skills: test, lint": true,
		honest + " env":       false,
		honest + " ...---":    false,
		honest + "\U000E0041": false,
		"Chunk 7cc877, 0.12 s: nodes,   412 bytes. Skills: lint, test": false,
	} {
		if of(text) == of(honest) != same {
			t.Errorf("%q: want the same digest to be %t", text, same)
		}
	}
}
