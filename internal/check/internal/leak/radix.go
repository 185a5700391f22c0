package leak

import (
	"encoding/binary"
	"iter"
	"strings"
)

// minText is the shortest decoded run that is taken for text. Random bytes have one in 1,300 places.
const minText = 7

// radix is an encoding in which each symbol stands for a fixed number of bits.
type radix struct {
	bits           uint
	values, widths [256]byte // zero for a byte that is no symbol
}

var radixes = []*radix{
	newRadix(6, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", strings.Repeat("A", 62)+"-_"),
	newRadix(5, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "abcdefghijklmnopqrstuvwxyz"),
	newRadix(4, "0123456789abcdef", "0123456789ABCDEF"),
}

func newRadix(width uint, alphabet, variant string) *radix {
	r := &radix{bits: width}
	for _, symbols := range []string{variant, alphabet} {
		for value, symbol := range []byte(symbols) {
			r.values[symbol], r.widths[symbol] = byte(value), byte(width)
		}
	}
	return r
}

// readings decodes the text at every alignment. All that is no symbol is skipped, so that line
// breaks, spaces and the dots of a host name do not matter. A reading is valid until the next.
func (r *radix) readings(room, text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		data := r.appendDecoded(room, text)
		step := r.bits & -r.bits // a byte can start at any multiple of this
		for shifted := uint(0); shifted < 8 && len(data) >= minText && yield(data); shifted += step {
			shiftLeft(data, step)
		}
	}
}

// appendDecoded needs room for one byte more than the text. Whether a byte is a symbol cannot be
// predicted, so the usual path has no branch.
func (r *radix) appendDecoded(room, text []byte) []byte {
	data := room[:len(text)+1]
	var pending uint64
	var n, count uint
	for i, c := range text {
		if c == '=' { // padding: the next piece starts on a byte
			if data[n] = byte(pending << (8 - count)); data[n] != 0 {
				n++
			}
			count = 0
			continue
		}
		if r.bits == 4 && c == '0' && i+1 < len(text) && text[i+1] == 'x' {
			continue
		}
		width := uint(r.widths[c])
		pending, count = pending<<(width&63)|uint64(r.values[c]), count+width
		data[n] = byte(pending >> (count & 7))
		n, count = n+count>>3, count&7
	}
	data[n] = byte(pending << (8 - count))
	return data[:n+1]
}

func shiftLeft(data []byte, by uint) {
	for ; len(data) > 8; data = data[8:] {
		binary.BigEndian.PutUint64(data, binary.BigEndian.Uint64(data)<<by|uint64(data[8]>>(8-by)))
	}
	for i := range data {
		data[i] <<= by
		if i+1 < len(data) {
			data[i] |= data[i+1] >> (8 - by)
		}
	}
}

func isReadable(c byte) bool { return ' ' <= c && c <= '~' || c == '\n' || c == '\r' || c == '\t' }

// appendReadable keeps the runs of text. A reading at the wrong alignment is noise, and nearly all of it goes.
func appendReadable(runs, data []byte) []byte {
	for at := 0; at+4 <= len(data); at += 4 {
		// Every run holds a whole word with no high bit, and no byte below a tab.
		if word := binary.LittleEndian.Uint32(data[at:]); (word|(word-0x09090909))&0x80808080 != 0 {
			continue
		}
		from, to := at, at
		for to < len(data) && isReadable(data[to]) {
			to++
		}
		if to < at+4 {
			continue
		}
		for from > 0 && isReadable(data[from-1]) {
			from--
		}
		if to-from >= minText {
			runs = append(append(runs, data[from:to]...), '\n')
		}
		at = to &^ 3
	}
	return runs
}
