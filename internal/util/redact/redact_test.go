package redact_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reprobe/internal/util/redact"
)

const key = "sk-test-api03-Vq7xK2mZp9Lw4Tn8/Rb3Yc6Hd+Jd5sF8gQ"

func TestText(t *testing.T) {
	r := redact.New(key, "hunter22", "true", "")
	for text, want := range map[string]string{
		"KEY=" + key + "\nNEXT=1":                              "KEY=[redacted]\nNEXT=1",
		strings.ToLower(key) + ".invalid":                      "[redacted].invalid",
		`"` + key[:20] + `"...`:                                `"[redacted]"...`,
		key[:9] + "\r\n" + key[9:]:                             "[redacted]",
		"sk-test-api03-Vq7xK2mZp9Lw4Tn8%2FRb3Yc6Hd%2BJd5sF8gQ": "[redacted]",
		"Qg8Fs5dJ+dH6cY3bR/8nT4wL9pZm2Kx7qV-30ipa-tset-ks":     "[redacted]",
		"a hunter22, b hunter22":                               "a [redacted], b [redacted]",
		"sk-test-api03-Another":                                "sk-test-api03-Another",
		"true is too short to be a secret":                     "true is too short to be a secret",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestNoEncodingKeepsASecretAtAnyAlignment(t *testing.T) {
	encoders := []func([]byte) string{
		base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString, base32.StdEncoding.EncodeToString, hex.EncodeToString,
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[\w-]{24,100}`).Draw(t, "secret")
		before, after := rapid.SliceOfN(rapid.Byte(), 0, 9).Draw(t, "before"), rapid.SliceOfN(rapid.Byte(), 0, 9).Draw(t, "after")
		encode := rapid.SampledFrom(encoders).Draw(t, "encoder")
		got := redact.New(secret).Text(encode([]byte(string(before) + secret + string(after))))
		// What is left may be the surroundings, and one digit on each side that they share with the secret.
		if left := strings.Replace(got, redact.Mark, "", 1); left == got || len(left) > len(encode(before))+len(encode(after))+8 {
			t.Fatalf("got %q", got)
		}
	})
}

func TestOtherBytesStayAsTheyAre(t *testing.T) {
	r := redact.New(key)
	rapid.Check(t, func(t *rapid.T) {
		before, after := rapid.SliceOf(rapid.Byte()).Draw(t, "before"), rapid.SliceOf(rapid.Byte()).Draw(t, "after")
		data := []byte(string(before) + key + string(after))
		original := bytes.Clone(data)
		if got := r.Bytes(data); string(got) != string(before)+redact.Mark+string(after) || !bytes.Equal(data, original) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestCompressedBodyIsOpenedOnlyIfItHoldsASecret(t *testing.T) {
	request := func(body string) []byte {
		data := bytes.NewBufferString("POST /\r\n\r\n")
		writer := gzip.NewWriter(data)
		_, _ = writer.Write([]byte(body))
		writer.Close()
		return data.Bytes()
	}
	r := redact.New(key)
	if got := r.Bytes(request("key=" + key)); string(got) != "POST /\r\n\r\nkey=[redacted]" {
		t.Errorf("got %q", got)
	}
	if plain := request("nothing"); !bytes.Equal(r.Bytes(plain), plain) {
		t.Error("a body with no secret was changed")
	}
}
