// Package redact removes secrets from text, in the forms that programs commonly give them.
package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/url"
	"slices"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const (
	// window is how much of a secret is too much. Matching parts, not wholes, catches a secret that
	// strace cut short or a program split. It is longer than the public prefixes of providers' keys.
	window = 16
	// shortest is the length below which a value would match by chance, and cannot be much of a secret.
	shortest = 6
	// Bounds on the work that compressed data can cause.
	maxInflated = 16 << 20
	maxMembers  = 16
)

// Redactor removes a fixed set of secrets. It ignores letter case and line breaks, and is safe for concurrent use.
type Redactor struct {
	// parts maps a length to the parts of that length; forms shorter than the window stand whole.
	parts map[int]map[string]bool
	// starts marks the first two bytes of every part, which spares most positions a lookup.
	starts [256][256]bool
}

// New returns a Redactor for the secrets.
func New(secrets ...string) *Redactor {
	r := &Redactor{parts: map[int]map[string]bool{}}
	for _, secret := range secrets {
		if len(secret) < shortest {
			continue
		}
		for _, form := range forms(secret) {
			r.add(fold([]byte(form)))
		}
	}
	return r
}

func (r *Redactor) add(form []byte) {
	size := min(len(form), window)
	if size < shortest {
		return
	}
	if r.parts[size] == nil {
		r.parts[size] = map[string]bool{}
	}
	for i := 0; i+size <= len(form); i++ {
		r.parts[size][string(form[i:i+size])] = true
		r.starts[form[i]][form[i+1]] = true
	}
}

func forms(secret string) []string {
	raw := []byte(secret)
	quoted, _ := json.Marshal(secret)
	reversed := slices.Clone(raw)
	slices.Reverse(reversed)
	all := []string{secret, string(reversed), string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret), hex.EncodeToString(raw)}
	// Inside longer text a secret starts anywhere in a block. Only digits made of its bits alone are certain.
	for shift := range 5 {
		shifted := append(make([]byte, shift), raw...)
		certain := func(encoded string, bits int) string {
			return encoded[(shift*8+bits-1)/bits : len(shifted)*8/bits]
		}
		all = append(all, certain(base32.StdEncoding.EncodeToString(shifted), 5))
		if shift < 3 {
			all = append(all, certain(base64.StdEncoding.EncodeToString(shifted), 6),
				certain(base64.URLEncoding.EncodeToString(shifted), 6))
		}
	}
	return all
}

func isBreak(b byte) bool { return b == '\n' || b == '\r' }

// fold drops line breaks and lowers ASCII letters.
func fold(text []byte) []byte {
	folded := make([]byte, 0, len(text))
	for _, b := range text {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if !isBreak(b) {
			folded = append(folded, b)
		}
	}
	return folded
}

// Text returns text without the secrets.
func (r *Redactor) Text(text string) string {
	if len(r.parts) == 0 || len(text) < shortest {
		return text
	}
	if clean, found := r.replace([]byte(text)); found {
		return string(clean)
	}
	return text
}

// Bytes is Text for data that may be compressed too. From a gzip stream that holds a secret on,
// it returns that stream's content in place of the data. It never changes its argument.
func (r *Redactor) Bytes(data []byte) []byte {
	if len(r.parts) == 0 {
		return data
	}
	for from, tries := 0, 0; tries < maxMembers; tries++ {
		at := bytes.Index(data[from:], []byte("\x1f\x8b\x08"))
		if at < 0 {
			break
		}
		if content, found := r.replace(inflate(data[from+at:])); found {
			data = slices.Concat(data[:from+at], content)
			break
		}
		from += at + 1
	}
	data, _ = r.replace(data)
	return data
}

func inflate(data []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(reader, maxInflated))
	return content
}

func (r *Redactor) replace(text []byte) (clean []byte, found bool) {
	folded := fold(text)
	var secret []bool // by position in folded
	for i := 0; i+shortest <= len(folded); i++ {
		if !r.starts[folded[i]][folded[i+1]] {
			continue
		}
		for size, parts := range r.parts {
			if i+size <= len(folded) && parts[string(folded[i:i+size])] {
				if secret == nil {
					secret = make([]bool, len(folded)+1)
				}
				for j := range size {
					secret[i+j] = true
				}
			}
		}
	}
	if secret == nil {
		return text, false
	}
	next, inside := 0, false
	for _, b := range text {
		switch {
		case isBreak(b) && inside && secret[next]:
		case isBreak(b) || !secret[next]:
			clean, inside = append(clean, b), false
		case !inside:
			clean, inside = append(clean, Mark...), true
		}
		if !isBreak(b) {
			next++
		}
	}
	return clean, true
}
