package gateway

import (
	"encoding/binary"
	"io"
	"net"
	"strings"

	"github.com/miekg/dns"

	"reprobe/observe"
)

func (g *Gateway) serveDNS(t *tape) {
	for t.await() {
		event := observe.Event{Time: g.config.Now(), Kind: observe.KindDNS}
		var size uint16
		if binary.Read(t, binary.BigEndian, &size) == nil {
			_, _ = io.CopyN(io.Discard, t, int64(size))
		}
		frame := t.cut()
		event.Data = frame[min(2, len(frame)):]

		var query, answer dns.Msg
		if err := query.Unpack(event.Data); err != nil || len(query.Question) == 0 {
			event.Host, event.Error, event.Text = g.config.Address, observe.Refused, "not a DNS query"
			g.log.record(event)
			answer.SetRcodeFormatError(&query)
		} else {
			answer.SetReply(&query)
			answer.RecursionAvailable = true
			for _, question := range query.Question {
				g.resolve(question, event, &answer)
			}
		}
		if packet, err := answer.Pack(); err == nil {
			_, _ = t.conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
		}
	}
}

// resolve answers for refused names too, so that the client goes on to show what it meant to send.
func (g *Gateway) resolve(question dns.Question, event observe.Event, answer *dns.Msg) {
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET}
	host, _ := splitHost(question.Name)
	address := net.ParseIP(g.config.Address)
	switch {
	case g.isLocalName(host):
		address = net.IPv4(127, 0, 0, 1)
	case isLoopbackPointer(host):
		answer.Rcode = dns.RcodeNameError
		return
	default:
		event.Host = strings.TrimSuffix(question.Name, ".")
		if g.isModelHost(host) {
			event.Kind = observe.KindModel
		} else if !g.allows(host) && !g.expects(host) {
			event.Error = observe.Refused
		}
		g.log.record(event)
		if host != "" {
			g.mu.Lock()
			g.lookedUp = host
			g.mu.Unlock()
		}
	}
	if question.Qtype == dns.TypeA {
		answer.Answer = append(answer.Answer, &dns.A{Hdr: header, A: address})
	}
}

// isLoopbackPointer recognises the reverse lookups that a server makes for its own address.
func isLoopbackPointer(host string) bool {
	if octets, ok := strings.CutSuffix(host, ".in-addr.arpa"); ok {
		return net.ParseIP(octets) != nil && (strings.HasSuffix(octets, ".127") || octets == "0.0.0.0")
	}
	nibbles := strings.Repeat(".0", 31) + ".ip6.arpa"
	return host == "1"+nibbles || host == "0"+nibbles
}
