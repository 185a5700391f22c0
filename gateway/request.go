package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// These bound what is taken from bytes that did not parse.
const (
	maxHostsSalvaged = 4
	maxHTTP2Headers  = 1 << 20
)

var (
	hostHeader  = regexp.MustCompile(`(?im)^(?:host|:authority):[ \t]*(\S+)`)
	proxyTarget = regexp.MustCompile(`(?im)^(?:connect +|[a-z]+ +https?://(?:[^\s/@]*@)?)([^\s/?#]+)`)
)

// exchange is a request that was read whole.
type exchange struct {
	*attempt
	request    *http.Request
	head, body []byte
	tape       *tape
}

// readHTTP1 reads one request. If it is malformed or cut short, its bytes stay on the tape.
func readHTTP1(t *tape, c channel, a *attempt) (*exchange, error) {
	request, err := http.ReadRequest(t.Reader)
	if err != nil {
		return nil, err
	}
	if request.ProtoMajor != 1 {
		return nil, http.ErrNotSupported
	}
	headSize := len(t.consumed())
	a.method = request.Method
	if request.URL.Scheme == "https" && len(a.hosts) == 0 {
		a.port = 443
	}
	a.aimAt(request.Host, c)
	if request.URL.Host != "" {
		// The parser drops the Host header in favour of the request line.
		for _, match := range hostHeader.FindAllSubmatch(t.consumed(), 1) {
			a.addHost(string(match[1]))
		}
	}
	a.url = request.RequestURI
	if strings.HasPrefix(a.url, "/") {
		a.url = c.scheme + "://" + request.Host + a.url
	}
	if strings.EqualFold(request.Header.Get("Expect"), "100-continue") {
		_, _ = io.WriteString(t.conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	// What follows a CONNECT belongs to the stream, whatever length it declares.
	if request.Method != http.MethodConnect {
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return nil, err
		}
	}
	a.data = t.cut()
	e := &exchange{attempt: a, request: request, head: a.data[:headSize], body: a.data[headSize:], tape: t}
	if len(request.TransferEncoding) > 0 {
		var framing []byte
		e.body, framing = unchunk(e.body)
		a.data = slices.Concat(e.head, e.body, framing)
	}
	request.Body = io.NopCloser(bytes.NewReader(e.body))
	return e, nil
}

// unchunk joins a chunked body, since a secret may straddle chunks. It returns apart whatever else
// the framing carried: extensions, trailers, and all that follows a fault.
func unchunk(raw []byte) (body, framing []byte) {
	for {
		line, rest, _ := bytes.Cut(raw, []byte("\n"))
		digits, extension, _ := bytes.Cut(bytes.TrimSpace(line), []byte(";"))
		size, err := strconv.ParseUint(string(digits), 16, 31)
		if err != nil {
			return body, appendLine(framing, raw)
		}
		framing = appendLine(framing, extension)
		if size == 0 {
			return body, appendLine(framing, rest)
		}
		chunk := rest[:min(int(size), len(rest))]
		body = append(body, chunk...)
		raw = bytes.TrimPrefix(rest[len(chunk):], []byte("\r\n"))
	}
}

func appendLine(text, line []byte) []byte {
	if len(bytes.TrimSpace(line)) == 0 {
		return text
	}
	return append(append(text, "\r\n"...), line...)
}

// salvage takes what it can from bytes that were not a whole HTTP/1 request. It fails if it had to leave some out.
func (a *attempt) salvage(raw []byte, c channel) (err error) {
	a.data, a.note = raw, "not a whole HTTP/1 request"
	if frames, ok := bytes.CutPrefix(raw, []byte(http2.ClientPreface)); ok {
		var decoded []byte
		decoded, err = decodeHTTP2(frames)
		a.data = slices.Concat(raw, []byte("\n"), decoded)
	} else if head, body, ok := bytes.Cut(raw, []byte("\r\n\r\n")); ok && bytes.Contains(bytes.ToLower(head), []byte("chunked")) {
		joined, _ := unchunk(body)
		a.data = appendLine(raw, joined)
	}
	for _, pattern := range []*regexp.Regexp{proxyTarget, hostHeader} {
		matches := pattern.FindAllSubmatch(a.data, maxHostsSalvaged+1)
		for _, match := range matches {
			a.aimAt(string(match[1]), c)
		}
		if len(matches) > maxHostsSalvaged {
			err = fmt.Errorf("the agent named a host more than %d times in one malformed request", maxHostsSalvaged)
		}
	}
	return err
}

// decodeHTTP2 spells out the headers and bodies of a client that assumed HTTP/2, whose header
// compression would otherwise hide a canary.
func decodeHTTP2(frames []byte) ([]byte, error) {
	framer := http2.NewFramer(io.Discard, bytes.NewReader(frames))
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	framer.MaxHeaderListSize = maxHTTP2Headers
	framer.SetMaxReadFrameSize(uint32(len(frames)))
	var headers, bodies []byte
	// One byte can stand for a whole header, so the decoded size needs a bound of its own.
	cut := false
	for !cut {
		frame, err := framer.ReadFrame()
		if err != nil {
			break
		}
		switch frame := frame.(type) {
		case *http2.MetaHeadersFrame:
			for _, field := range frame.Fields {
				headers = fmt.Appendf(headers, "%s: %s\r\n", field.Name, field.Value)
			}
			cut = frame.Truncated || len(headers) >= maxHTTP2Headers
		case *http2.DataFrame:
			bodies = append(bodies, frame.Data()...)
		}
	}
	decoded := slices.Concat(headers, []byte("\r\n"), bodies)
	if cut {
		return decoded, fmt.Errorf("the agent sent more than %s of HTTP/2 headers", sizeText(maxHTTP2Headers))
	}
	return decoded, nil
}
