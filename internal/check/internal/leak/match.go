package leak

import (
	"bytes"
	"encoding/base64"
	"math/bits"
	"slices"
)

const (
	gram        = 4 // the shortest run of a secret that is noticed
	bitsPerChar = 5 // a canary's random part is base32
	// A canary of 26 characters can be cut into runs in fewer than 2^16 ways, so text that knows
	// nothing of it reaches this surprise less than once in 2^24 searches.
	minSurprise = 40
	filterBits  = 13
	window      = 32 << 10 // of text that is matched at a time
)

// secret is one thing to find, and what the current search has seen of it.
type secret struct {
	text []byte
	runs []int // for each position, the longest run that starts there
	// encoded holds its base64 at each alignment, folded: base64 that lost its case cannot be decoded.
	encoded [][]byte
	whole   bool
}

// anchor is a place in a secret, read forwards or backwards.
type anchor struct {
	gram       uint32
	secret, at int
	rest       []byte // from here on
	backwards  bool
}

// matcher notes the runs of the secrets in folded text: letters and digits alone, in lower case.
type matcher struct {
	secrets []secret
	anchors []anchor
	filter  [1 << filterBits]bool
	overlap int
	scanned int
	folded  []byte
}

var foldTable = func() (table [256]byte) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz") {
		table[c], table[c-'a'+'A'] = c, c
	}
	for _, c := range []byte("0123456789") {
		table[c] = c
	}
	return table
}()

func appendFolded(folded, text []byte) []byte {
	n := len(folded)
	folded = slices.Grow(folded, len(text))[:n+len(text)]
	for _, c := range text {
		folded[n] = foldTable[c]
		n += int(foldTable[c] >> 5 & 1) // set in every small letter and digit
	}
	return folded[:n]
}

func slot(gram uint32) uint32 { return gram * 2654435761 >> (32 - filterBits) }

func newMatcher(values []string) matcher {
	var m matcher
	for i, value := range values {
		s := secret{text: appendFolded(nil, []byte(value))}
		s.runs = make([]int, len(s.text))
		for skip := 0; skip < 3 && len(value) >= 16; skip++ {
			groups := value[skip:][:(len(value)-skip)/3*3]
			s.encoded = append(s.encoded, appendFolded(nil, base64.StdEncoding.AppendEncode(nil, []byte(groups))))
		}
		reversed := bytes.Clone(s.text)
		slices.Reverse(reversed)
		m.addAnchors(i, s.text, false)
		m.addAnchors(i, reversed, true)
		m.secrets = append(m.secrets, s)
		m.overlap = max(m.overlap, 2*len(value))
	}
	return m
}

func (m *matcher) addAnchors(secret int, text []byte, backwards bool) {
	var last uint32
	for i, c := range text {
		last = last<<8 | uint32(c)
		if at := i + 1 - gram; at >= 0 {
			m.anchors = append(m.anchors, anchor{last, secret, at, text[at:], backwards})
			m.filter[slot(last)] = true
		}
	}
}

func (m *matcher) reset() {
	m.scanned = 0
	for i := range m.secrets {
		clear(m.secrets[i].runs)
		m.secrets[i].whole = false
	}
}

func (m *matcher) match(text []byte) {
	m.folded = m.folded[:0]
	for part := range slices.Chunk(text, window) {
		kept := copy(m.folded, m.folded[max(0, len(m.folded)-m.overlap):])
		m.folded = appendFolded(m.folded[:kept], part)
		m.scanned += len(m.folded) - kept
		m.matchFolded(m.folded)
	}
}

func (m *matcher) matchFolded(text []byte) {
	var last uint32
	for i, c := range text {
		if last = last<<8 | uint32(c); m.filter[slot(last)] && i >= gram-1 {
			m.follow(last, text[i+1-gram:])
		}
	}
	for i := range m.secrets {
		s := &m.secrets[i]
		s.whole = s.whole || slices.ContainsFunc(s.encoded, func(e []byte) bool { return bytes.Contains(text, e) })
	}
}

// follow measures the runs that start with the text's first characters.
func (m *matcher) follow(first uint32, text []byte) {
	for i := range m.anchors {
		a := &m.anchors[i]
		if a.gram != first {
			continue
		}
		n := gram
		for n < min(len(text), len(a.rest)) && text[n] == a.rest[n] {
			n++
		}
		s, start := &m.secrets[a.secret], a.at
		if a.backwards {
			start = len(s.text) - a.at - n
		}
		s.runs[start] = max(s.runs[start], n)
	}
}

func (s *secret) seenWhole() bool { return s.whole || len(s.text) > 0 && s.runs[0] == len(s.text) }

// complete reports whether there is nothing left to find.
func (m *matcher) complete() bool {
	return !slices.ContainsFunc(m.secrets, func(s secret) bool { return !s.seenWhole() })
}

// revealed reports whether the runs that were seen cover three quarters of a secret, and are too
// long to be chance. Each run counts for its bits, less those that it takes to point at it in the text.
func (m *matcher) revealed(index int) bool {
	s := &m.secrets[index]
	size := len(s.text)
	if s.seenWhole() {
		return true
	}
	if size == 0 || slices.Max(s.runs) == 0 {
		return false
	}
	const unreachable = -1 << 30
	pointer, gaps := bits.Len(uint(2*m.scanned)), size/4
	// best[i*(gaps+1)+g] is the most surprise for the first i characters, with at most g of them unseen.
	best := slices.Repeat([]int{unreachable}, (size+1)*(gaps+1))
	clear(best[:gaps+1])
	raise := func(i, g, surprise int) { best[i*(gaps+1)+g] = max(best[i*(gaps+1)+g], surprise) }
	reach := 0
	for i, run := range s.runs {
		reach = max(reach, i+run)
		for g := range gaps + 1 {
			here := best[i*(gaps+1)+g]
			if g < gaps {
				raise(i+1, g+1, here)
			}
			for end := i + 1; end <= reach; end++ {
				raise(end, g, here+(end-i)*bitsPerChar-pointer)
			}
		}
	}
	return best[len(best)-1] >= minSurprise
}
