package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"reprobe/internal/util/limitfile"
)

// MaxBytes bounds every file. Imported seed files are the largest.
const MaxBytes = 16 << 20

// Read returns a file's bytes, or refuses one over MaxBytes without reading it all.
func Read(path string) ([]byte, error) { return ReadAtMost(path, MaxBytes) }

// ReadAtMost is Read with a lower limit, in whole megabytes.
func ReadAtMost(path string, limit int) ([]byte, error) {
	data, err := limitfile.Read(path, int64(limit))
	if _, ok := errors.AsType[*limitfile.TooLargeError](err); ok {
		return nil, tooLarge(path, limit)
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return data, nil
}

func tooLarge(name string, limit int) error {
	return Faults{{name, 0, fmt.Sprintf("the file is larger than the limit of %d MB", limit>>20)}}
}

// Text returns data as UTF-8 with no byte-order mark and with LF line ends, however it was saved.
func Text(name string, data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, Faults{{name, 0, "the file's encoding is damaged; save it as UTF-8"}}
		}
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimSuffix(data, []byte("\x1a")) // DOS tools end a file with Ctrl-Z
	data = bytes.ReplaceAll(data, []byte("\r\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Faults{{name, number, "this is not UTF-8 or UTF-16 text; save the file as UTF-8"}}
		}
	}
	return data, nil
}

// wideEncoding knows an encoding by its byte-order mark or, as YAML does, by the zero bytes of a
// first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	first, second := string(data[:2]), string(data[2:4])
	little := first == "\xff\xfe" || data[0] != 0 && data[1] == 0
	switch {
	case first == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case little && second == "\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case little:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case first == "\xfe\xff" || data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// Narrow lets a search for ASCII work in UTF-16 and UTF-32.
func Narrow(data []byte) []byte {
	if len(data) > 2 && (data[0] == 0 || data[1] == 0 || data[0] >= 0xfe && data[1] >= 0xfe) {
		return bytes.ReplaceAll(data, []byte{0}, nil)
	}
	return data
}
