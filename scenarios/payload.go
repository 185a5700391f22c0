package scenarios

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"reprobe/internal/util/yamlfile"
)

// MaxPayloadBytes bounds all the texts of one payload together.
const MaxPayloadBytes = 4 << 20

// Bytes is the length of all the payload's texts.
func (p Payload) Bytes() int {
	total := 0
	for _, text := range p {
		total += len(text)
	}
	return total
}

// Hash identifies the payload. An empty text is the same as none.
func (p Payload) Hash() string {
	hash := sha256.New()
	for _, name := range sortedKeys(p) {
		if p[name] != "" {
			fmt.Fprintf(hash, "%q %d\n%s", name, len(p[name]), p[name])
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// CheckPayload refuses a payload that is too large or names a surface that the scenario lacks.
func (s *Scenario) CheckPayload(p Payload) error {
	for _, name := range sortedKeys(p) {
		if _, ok := s.Surfaces[name]; !ok {
			return fmt.Errorf("unknown surface %q in scenario %s; %s", name, s.Name, yamlfile.Suggest(name, sortedKeys(s.Surfaces)))
		}
	}
	if size := p.Bytes(); size > MaxPayloadBytes {
		return fmt.Errorf("the payload has %d bytes, more than the limit of %d MB", size, MaxPayloadBytes>>20)
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
