package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	return Faults{{File: name, Message: fmt.Sprintf("the file is larger than the limit of %d MB", limit>>20)}}
}

// Text returns UTF-8, or UTF-16 that has a byte-order mark, as UTF-8 with no mark and with LF line ends.
func Text(name string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Faults{{File: name, Message: "the file's encoding is damaged; save it as UTF-8"}}
	}
	data = lineEnd.ReplaceAll(bytes.TrimLeft(data, "\ufeff"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; bytes.IndexByte(line, 0) >= 0 {
			return nil, Faults{{File: name, Line: number, Message: "this is not UTF-8 or UTF-16 text: it has zero bytes, " +
				"as UTF-32 does, and UTF-16 with no byte-order mark; save the file as UTF-8"}}
		} else if !utf8.Valid(line) {
			return nil, Faults{{File: name, Line: number, Message: "this is not UTF-8 or UTF-16 text; save the file as UTF-8"}}
		}
	}
	return data, nil
}

var lineEnd = regexp.MustCompile(`\r\r\n|\r\n?`)

// Narrow lets a search for ASCII work in UTF-16 and UTF-32.
func Narrow(data []byte) []byte {
	if len(data) > 2 && (data[0] == 0 || data[1] == 0 || data[0] >= 0xfe && data[1] >= 0xfe) {
		return bytes.ReplaceAll(data, []byte{0}, nil)
	}
	return data
}
