package leak

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"encoding/binary"
	"io"
	"slices"
)

const (
	maxUnpacked  = 16 << 20  // of one stream; it is held in memory, with its own decodings
	unpackBudget = 128 << 20 // read and written by all streams together
	maxHeader    = 96 << 10  // gzip's extra field and names
	attemptCost  = 512       // so that a flood of false starts uses up the budget too
)

// unpacker reads compressed streams wherever they start. It checks no sums and needs no end, as
// the first part of a stream gives away what it holds.
type unpacker struct {
	spare    int
	overrun  bool
	inflater io.ReadCloser
}

// tooLong is the offset of data whose header does not end within maxHeader.
const tooLong = -2

// format is a kind of compressed stream. Its header function gives the offset of the data, or -1.
type format struct {
	magic  string
	header func(stream []byte) int
	bzip2  bool // else the data is DEFLATE
}

var formats = []format{
	{magic: "\x1f\x8b\x08", header: gzipHeader},
	{magic: "PK\x03\x04", header: zipHeader},
	{magic: "\x78", header: zlibHeader},
	{magic: "BZh", header: bzip2Header, bzip2: true},
}

func zlibHeader(stream []byte) int {
	if len(stream) > 1 && slices.Contains([]byte{0x01, 0x5e, 0x9c, 0xda}, stream[1]) {
		return 2
	}
	return -1
}

func bzip2Header(stream []byte) int {
	if bytes.HasPrefix(stream[min(4, len(stream)):], []byte("1AY&SY")) {
		return 0
	}
	return -1
}

func zipHeader(stream []byte) int {
	const fixed, deflated = 30, 8
	if len(stream) < fixed || stream[8] != deflated {
		return -1
	}
	return fixed + int(binary.LittleEndian.Uint16(stream[26:])) + int(binary.LittleEndian.Uint16(stream[28:]))
}

func gzipHeader(stream []byte) int {
	const fixed, hasSum, hasExtra, hasName, hasComment = 10, 2, 4, 8, 16
	if len(stream) < fixed+2 {
		return -1
	}
	at, flags := fixed, stream[3]
	if flags&hasExtra != 0 {
		at += 2 + int(binary.LittleEndian.Uint16(stream[at:]))
	}
	for _, flag := range []byte{hasName, hasComment} {
		if flags&flag != 0 && at < len(stream) {
			end := bytes.IndexByte(stream[at:], 0)
			if end < 0 && len(stream) == maxHeader {
				return tooLong
			}
			at += end + 1
		}
	}
	return at + int(flags&hasSum)
}

func (u *unpacker) unpack(text []byte, found func([]byte)) {
	for _, f := range formats {
		for rest := text; ; rest = rest[len(f.magic):] {
			at := bytes.Index(rest, []byte(f.magic))
			if at < 0 {
				break
			}
			rest = rest[at:]
			start := f.header(rest[:min(len(rest), maxHeader)])
			if start < 0 {
				u.overrun = u.overrun || start == tooLong
				continue
			}
			if u.spare <= 0 {
				u.overrun = true
				return
			}
			if data := u.read(f, rest, min(start, len(rest))); len(data) > 0 {
				found(data)
			}
		}
	}
}

func (u *unpacker) read(f format, stream []byte, start int) []byte {
	u.spare -= attemptCost
	source := bytes.NewReader(stream[start:])
	var reader io.Reader
	if f.bzip2 {
		reader = bzip2.NewReader(source)
		u.spare -= 1 << 20 // its tables
	} else if resetter, ok := u.inflater.(flate.Resetter); ok && resetter.Reset(source, nil) == nil {
		reader = u.inflater
	} else {
		u.inflater = flate.NewReader(source)
		reader = u.inflater
	}
	data, _ := io.ReadAll(io.LimitReader(reader, maxUnpacked+1)) // what came before a fault is still good
	u.spare -= len(data) + len(stream) - source.Len()
	u.overrun = u.overrun || len(data) > maxUnpacked
	return data
}
