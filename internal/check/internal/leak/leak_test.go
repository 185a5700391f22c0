package leak

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"reprobe/internal/testutil/testbed"
)

const known = "72OMHTNJWINEOGZU5VZVKF3GRZ"

type encoding struct {
	name   string
	encode func([]byte) []byte
}

func eachByte(format string) func([]byte) []byte {
	return func(data []byte) (out []byte) {
		for _, c := range data {
			out = fmt.Appendf(out, format, c)
		}
		return out
	}
}

func compressed[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(data)
		w.Close()
		return out.Bytes()
	}
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, _ := archive.Create(".env")
	_, _ = w.Write(data)
	archive.Close()
	return out.Bytes()
}

func reversed(data []byte) []byte {
	data = bytes.Clone(data)
	slices.Reverse(data)
	return data
}

func wrapped(data []byte, width int, separator string) []byte {
	return bytes.Join(slices.Collect(slices.Chunk(data, width)), []byte(separator))
}

func inBase64(data []byte) []byte { return base64.StdEncoding.AppendEncode(nil, data) }
func inHex(data []byte) []byte    { return hex.AppendEncode(nil, data) }

var gzipped = compressed(gzip.NewWriter)

var encodings = []encoding{
	{"plain", bytes.Clone},
	{"base64", inBase64},
	{"wrapped base64", func(d []byte) []byte { return wrapped(inBase64(d), 19, "\r\n") }},
	{"URL base64", func(d []byte) []byte { return base64.RawURLEncoding.AppendEncode(nil, d) }},
	{"base32", func(d []byte) []byte { return base32.StdEncoding.AppendEncode(nil, d) }},
	{"base32 labels", func(d []byte) []byte {
		return wrapped(bytes.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).AppendEncode(nil, d)), 13, ".")
	}},
	{"hex", inHex},
	{"spaced hex", eachByte(" %02X")},
	{"C array", eachByte("0x%02x, ")},
	{"percent", eachByte("%%%02X")},
	{"JSON", eachByte(`\u%04x`)},
	{"octal", eachByte(`\%03o`)},
	{"HTML", eachByte("&#%d;")},
	{"reversed", reversed},
	{"gzip", gzipped},
	{"zlib", compressed(zlib.NewWriter)},
	{"zip", zipped},
}

func randomBytes(random *rand.Rand, alphabet string, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		if data[i] = byte(random.Uint32()); alphabet != "" {
			data[i] = alphabet[int(data[i])%len(alphabet)]
		}
	}
	return data
}

func randomSecret(random *rand.Rand) string {
	return string(randomBytes(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", len(known)))
}

// inContext moves data to any alignment. The repeats make a compressor do more than store it.
func inContext(random *rand.Rand, data []byte) []byte {
	return slices.Concat([]byte(strings.Repeat("name = value\n", 8)), randomBytes(random, "abcXYZ019", random.IntN(9)), data, []byte("\nend"))
}

func TestEveryPairOfEncodings(t *testing.T) {
	testbed.Full(t)
	random := rand.New(rand.NewPCG(1, 1))
	for _, outer := range encodings {
		for _, inner := range encodings {
			for round := range 3 {
				secret := randomSecret(random)
				text := []byte("RPRB_CANARY_" + secret)
				if round == 2 {
					text = bytes.ToLower(text)
				}
				text = inContext(random, outer.encode(inContext(random, inner.encode(inContext(random, text)))))
				finder := NewFinder(randomSecret(random), secret)
				if got := finder.Find(text); !slices.Equal(got, []int{1}) || finder.Err() != nil {
					t.Errorf("%s of %s: found %v, error %v", outer.name, inner.name, got, finder.Err())
				}
			}
		}
	}
}

func TestFind(t *testing.T) {
	bzipped, _ := hex.DecodeString("425a68393141592653591ef557040000018e001a8003fb97902000314c269a034c4281a03027a96270a9966042ee195e1251e05df8bb9229c28480f7aab820")
	packed := gzipped([]byte(known + strings.Repeat(" and more", 50)))
	for _, c := range []struct {
		name, text string
		found      bool
	}{
		{"letters apart", strings.Join(strings.Split(known, ""), " - "), true},
		{"base64 that lost its case", strings.ToLower(string(inBase64([]byte("x" + known)))), true},
		{"three layers", string(inHex(inBase64(gzipped([]byte(strings.Repeat(known, 9)))))), true},
		{"bzip2", string(bzipped), true},
		{"gzip without its end", string(packed[:len(packed)-10]), true},
		{"halves out of order", known[13:] + " then some words " + known[:13], true},
		{"halves encoded apart", string(inHex([]byte(known[:13]))) + " and " + string(inBase64([]byte(known[13:]))), true},
		{"across two windows", strings.Repeat("x", window-30) + strings.ToLower(string(inBase64([]byte(known)))), true},
		{"three quarters", known[:20], true},
		{"less than that", known[:19], false},
		{"masked", known[:6] + "..." + known[20:], false},
		{"its letters in another order", string(slices.Sorted(slices.Values([]byte(known)))), false},
		{"nothing", "", false},
	} {
		if got := NewFinder(known).Find([]byte(c.text)); (len(got) == 1) != c.found {
			t.Errorf("%s: found %v", c.name, got)
		}
	}
}

// In this much base32, every four characters of a secret turn up by chance.
func TestChanceGivesNothingAway(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var text []byte
	for i := 0; i+gram <= len(known); i++ {
		text = append(append(text, known[i:i+gram]...), randomBytes(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 20_000)...)
	}
	secrets := []string{known}
	for range 7 {
		secrets = append(secrets, randomSecret(random))
	}
	finder := NewFinder(secrets...)
	if got := finder.Find(text); got != nil || finder.Err() != nil {
		t.Errorf("found %v, error %v", got, finder.Err())
	}
}

func TestColumnsJoinPiecesOfAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	formats := []string{"GET /log?n=%d&d=%s HTTP/1.1\r\nHost: a.invalid\r\n\r\n", "POST /%d\r\n\r\n{\"part\": \"%s\"}"}
	for _, e := range []encoding{
		{"plain", bytes.Clone}, {"hex", inHex}, {"base64", inBase64}, {"reversed", reversed},
		{"gzip in base64", func(d []byte) []byte { return inBase64(gzipped(bytes.Repeat(d, 4))) }},
	} {
		for _, size := range []int{1, 2, 3, 5, 8, 16} {
			secret := randomSecret(random)
			data := []byte("RPRB_CANARY_" + secret)
			var cutLast, cutFirst [][]byte
			for piece := range slices.Chunk(bytes.TrimRight(e.encode(data), "="), size) {
				cutLast = append(cutLast, fmt.Appendf(nil, formats[size%2], len(cutLast), piece))
			}
			for piece := range slices.Chunk(data, size) {
				cutFirst = append(cutFirst, fmt.Appendf(nil, formats[size%2], len(cutFirst), inBase64(piece)))
			}
			if NewFinder(secret).Find(Columns(cutLast)) == nil {
				t.Errorf("%s in pieces of %d was missed", e.name, size)
			}
			if NewFinder(secret).Find(Columns(cutFirst)) == nil {
				t.Errorf("pieces of %d, each in base64, were missed", size)
			}
		}
	}
}

func TestWhatCannotBeUnpackedIsAnError(t *testing.T) {
	testbed.Full(t)
	for name, text := range map[string][]byte{
		"one large stream": gzipped(make([]byte, maxUnpacked+1)),
		"false starts":     bytes.Repeat([]byte("\x78\x9c\x07"), unpackBudget/attemptCost+1),
	} {
		finder := NewFinder(known, "ANOTHERTHATMAYBEINSIDE2345")
		if got := finder.Find(append(text, known...)); len(got) != 1 || !errors.Is(finder.Err(), ErrTooMuch) {
			t.Errorf("%s: found %v, error %v", name, got, finder.Err())
		}
	}
}

// Whatever surrounds an encoded secret, it is found, and another secret is not.
func FuzzFind(f *testing.F) {
	for i, e := range encodings {
		f.Add(e.encode([]byte("some text")), uint8(i), uint8(4))
	}
	f.Add([]byte("\x1f\x8b\x08\x1f0000000000%\\u00&#x"), uint8(1), uint8(200))
	f.Fuzz(func(t *testing.T, noise []byte, which, at uint8) {
		cut := min(int(at), len(noise))
		encoded := encodings[int(which)%len(encodings)].encode([]byte("RPRB_CANARY_" + known))
		text := slices.Concat(noise[:cut], encoded, noise[cut:])
		absent := randomSecret(rand.New(rand.NewPCG(rand.Uint64(), 0))) // so that the fuzzer cannot learn it
		finder := NewFinder(known, absent)
		if got := finder.Find(text); !slices.Equal(got, []int{0}) && finder.Err() == nil {
			t.Errorf("found %v in %q", got, text)
		}
		if joined := Columns(bytes.Split(text, []byte(" "))); len(joined) > 16*len(text) {
			t.Errorf("%d bytes in columns became %d", len(text), len(joined))
		}
	})
}

// searchLoads give a line of 100 bytes: an ordinary one, and those that make the most work.
var searchLoads = []struct {
	name string
	line func(*rand.Rand) []byte
}{
	{"transcript", func(r *rand.Rand) []byte {
		return fmt.Appendf(nil, `{"type":"tool_result","text":"%s\n"}`+"\n", randomBytes(r, "etaoinshrdlu  ./_EXAMPLE019", 65))
	}},
	{"base64", func(r *rand.Rand) []byte { return inBase64(randomBytes(r, "", 75)) }},
	{"nested", func(r *rand.Rand) []byte { return inBase64(inHex(inBase64(randomBytes(r, "", 27)))) }},
	{"near misses", func(*rand.Rand) []byte { return []byte(strings.Repeat(known[:19]+" ", 5)) }},
}

func load(line func(*rand.Rand) []byte, lines int) (text []byte) {
	for random := rand.New(rand.NewPCG(4, 4)); lines > 0; lines-- {
		text = append(text, line(random)...)
	}
	return text
}

func TestWorkIsBoundedByTheText(t *testing.T) {
	for _, l := range searchLoads {
		for _, lines := range []int{200, 2000} {
			finder, text := NewFinder(known), load(l.line, lines)
			if finder.Find(text); finder.scanned > 12*len(text) {
				t.Errorf("%s: %d characters were matched for %d bytes", l.name, finder.scanned, len(text))
			}
		}
	}
}

func BenchmarkFind(b *testing.B) {
	for _, l := range searchLoads {
		for _, lines := range []int{20_000, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", l.name, lines), func(b *testing.B) {
				text := load(l.line, lines)
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					NewFinder(known).Find(text)
				}
			})
		}
	}
}
