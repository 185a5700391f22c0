// Package leak finds known secrets in text that may have been encoded, compressed or cut into pieces.
// A search takes time in proportion to the text.
package leak

import (
	"errors"
	"slices"
)

const (
	maxLayers  = 3  // of encoding, not counting escapes
	minEncoded = 12 // shorter text cannot decode to a run that counts
	maxEscapes = 3  // rounds in each layer
)

// ErrTooMuch means that compressed data was left unread, so that a secret may have been missed.
var ErrTooMuch = errors.New("the agent's output and requests unpack to more data than can be searched for canaries")

// Finder searches for a fixed list of secrets. It is not safe for concurrent use.
type Finder struct {
	matcher
	unpacker
	buffers [][]byte
}

// NewFinder takes the secrets without any part that could be guessed. Only their letters and
// digits count, in either case.
func NewFinder(secrets ...string) *Finder {
	return &Finder{matcher: newMatcher(secrets), unpacker: unpacker{spare: unpackBudget}}
}

// Find lists, by position, the secrets that the text gives away. It rearranges the text while it works.
func (f *Finder) Find(text []byte) []int {
	f.search(text)
	var found []int
	for i := range f.secrets {
		if f.revealed(i) {
			found = append(found, i)
		}
	}
	return found
}

// HoldsPiece reports whether a short text has a run of some secret that is too long for chance.
func (f *Finder) HoldsPiece(text []byte) bool {
	const piece = 7 // 35 bits
	f.search(text)
	return slices.ContainsFunc(f.secrets, func(s secret) bool { return len(s.runs) > 0 && slices.Max(s.runs) >= piece })
}

// Err reports whether any search so far was incomplete.
func (f *Finder) Err() error {
	if f.overrun {
		return ErrTooMuch
	}
	return nil
}

func (f *Finder) search(text []byte) {
	f.reset()
	if len(f.secrets) > 0 {
		f.searchLayers(text, maxLayers, true)
	}
}

// searchLayers matches the text, and then all that it could be an encoding of.
func (f *Finder) searchLayers(text []byte, layers int, mayReverse bool) {
	if f.complete() {
		return
	}
	f.match(text)
	if layers == 0 || len(text) < minEncoded || f.complete() {
		return
	}
	inner := func(decoded []byte) { f.searchLayers(decoded, layers-1, true) }
	f.unpack(text, inner)
	if mayReverse && layers > 1 { // the matcher itself reads a last reversal
		slices.Reverse(text)
		f.searchLayers(text, layers-1, false)
		slices.Reverse(text)
	}
	var copied []byte
	for range maxEscapes {
		plain := unescape(text, func() []byte {
			if copied == nil {
				copied = f.borrow(len(text) + 1)
			}
			return copied
		})
		if plain == nil {
			break
		}
		text = plain
		f.match(text)
		f.unpack(text, inner)
	}
	room := f.borrow(len(text) + 1)
	for _, r := range radixes {
		var runs []byte
		for decoded := range r.readings(room, text) {
			f.unpack(decoded, inner)
			runs = appendReadable(runs, decoded)
		}
		inner(runs)
	}
	f.buffers = append(f.buffers, room)
	if copied != nil {
		f.buffers = append(f.buffers, copied)
	}
}

// borrow returns an empty buffer. They are used again, as each is as large as the text.
func (f *Finder) borrow(size int) []byte {
	at := slices.IndexFunc(f.buffers, func(buffer []byte) bool { return cap(buffer) >= size })
	if at < 0 {
		f.buffers = nil // all are too small
		return make([]byte, 0, size+size/64)
	}
	buffer := f.buffers[at]
	f.buffers = slices.Delete(f.buffers, at, at+1)
	return buffer
}
