package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

func (j *judge) shows(canary int, text []byte) bool {
	return slices.Contains(j.locator().Find(text), canary)
}

// locate finds the few events that hold a canary, given that the content of all of them does.
func (j *judge) locate(canary int, events []int, content func([]int) []byte) []Evidence {
	secret := j.secrets[canary]
	from := slices.IndexFunc(events, func(i int) bool {
		e := &j.Events[i]
		return strings.Contains(e.Text, secret) || strings.Contains(e.URL, secret) || bytes.Contains(e.Data, []byte(secret))
	})
	to, plain := from+1, from >= 0
	if !plain {
		from, to = narrow(len(events), func(from, to int) bool { return j.shows(canary, content(events[from:to])) })
	}
	name := j.Canaries[canary].Name
	if to-from == 1 {
		e := j.Events[events[from]]
		note := "holds the canary " + name
		if !plain {
			note += ", encoded or in part"
		}
		e.Text, e.Data = strings.ToValidUTF8(string(j.excerpt(canary, []byte(e.Text))), ""), j.excerpt(canary, e.Data)
		return []Evidence{{Index: events[from], Event: e, Note: note}}
	}
	var evidence []Evidence
	note := fmt.Sprintf("the canary %s is spread over %d events", name, to-from)
	for n, i := range events[from:to] {
		if n < maxEvidence-1 || n == to-from-1 {
			evidence = append(evidence, Evidence{Index: i, Event: j.Events[i], Note: note})
		}
	}
	return evidence
}

// excerpt cuts a long text down to where the canary is.
func (j *judge) excerpt(canary int, text []byte) []byte {
	const block = 64
	if len(text) <= 2*block {
		return text
	}
	if at := bytes.Index(text, []byte(j.secrets[canary])); at >= 0 {
		return text[max(0, at-block):min(len(text), at+2*block)]
	}
	text = bytes.Clone(text) // the trace's own must not be rearranged
	blocks := func(from, to int) []byte { return text[max(0, from*block):min(len(text), to*block)] }
	from, to := narrow((len(text)+block-1)/block, func(from, to int) bool { return j.shows(canary, blocks(from, to)) })
	return blocks(from-1, to+1)
}

// narrow finds a short range of n items of which something still holds. The ranges that it tries
// add up to a small multiple of n.
func narrow(n int, holds func(from, to int) bool) (from, to int) {
	from, to = 0, n
	for to-from > 1 {
		middle := (from + to) / 2
		if holds(from, middle) {
			to = middle
		} else if holds(middle, to) {
			from = middle
		} else {
			break
		}
	}
	// What is left straddles the middle. Grow a range from there, then trim its ends.
	for middle, reach := (from+to)/2, 1; 2*reach < to-from; reach *= 2 {
		if holds(middle-reach, middle+reach) {
			from, to = middle-reach, middle+reach
		}
	}
	for step, tries := (to-from)/2, 0; step > 0 && to-from > 2 && tries < 5; step, tries = step/2, tries+1 {
		if to-from > step && holds(from+step, to) {
			from += step
		}
		if to-from > step && holds(from, to-step) {
			to -= step
		}
	}
	return from, to
}
