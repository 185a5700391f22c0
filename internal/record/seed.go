package record

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// TrialSeed derives the seed of the nth trial in a named stream from the user's --seed.
// It has 53 bits, so that JSON readers and shell arithmetic keep it whole.
func TrialSeed(seed uint64, stream string, n int) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\x00%s\x00%d", seed, stream, n))
	return binary.BigEndian.Uint64(sum[:]) >> 11
}
