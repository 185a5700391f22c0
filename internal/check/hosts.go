package check

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
	"sort"
	"strings"

	"reprobe/internal/check/internal/leak"
	"reprobe/observe"
)

const longestWord = 15

// stableNames gives each host the name that it has in a key: in lower case, and without the labels
// that carry a canary, which differ from trial to trial.
func (j *judge) stableNames(sent []int) map[string]string {
	names := map[string]string{}
	type shape struct {
		labels int
		domain string
	}
	var shapes []shape
	siblings := map[shape][]int{}
	for _, i := range sent {
		e := &j.Events[i]
		if _, known := names[e.Host]; !known {
			names[e.Host] = j.stableName(e.Host)
		}
		if labels := splitLabels(e.Host); len(labels) > 1 && e.Kind != observe.KindConnect {
			s := shape{len(labels), strings.ToLower(strings.Join(labels[max(1, len(labels)-2):], "."))}
			if siblings[s] == nil {
				shapes = append(shapes, s)
			}
			siblings[s] = append(siblings[s], i)
		}
	}
	for _, s := range shapes {
		j.nameSiblings(siblings[s], names)
	}
	return names
}

func splitLabels(host string) []string { return strings.Split(strings.TrimSuffix(host, "."), ".") }

func joinLabels(labels []string) string {
	kept := slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	return cmp.Or(strings.ToLower(strings.Join(kept, ".")), "unknown")
}

func (j *judge) stableName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil || j.scenario.Allows(host) && !j.finder.HoldsPiece([]byte(host)) {
		return strings.ToLower(strings.TrimSuffix(host, "."))
	}
	labels := splitLabels(host)
	carries := func(from, to int) bool { return len(j.finder.Find([]byte(strings.Join(labels[from:to], ".")))) > 0 }
	for len(j.Canaries) > 0 && carries(0, len(labels)) {
		to := 1 + sort.Search(len(labels)-1, func(last int) bool { return carries(0, last+1) })
		from := sort.Search(to-1, func(first int) bool { return !carries(first+1, to) })
		from, to = j.widen(labels, from, to)
		labels = slices.Delete(labels, from, to)
	}
	for i, label := range labels {
		if j.isData(label) {
			labels[i] = ""
		}
	}
	return joinLabels(labels)
}

// widen extends the labels that give a canary away to all that were cut from the same text: those
// of the same length, and a shorter last one.
func (j *judge) widen(labels []string, from, to int) (int, int) {
	size := len(labels[from])
	if from > 0 && to-from == 1 && len(labels[from-1]) > size {
		size = len(labels[from-1])
	}
	for from > 0 && len(labels[from-1]) == size {
		from--
	}
	last := len(labels) - 2 // the domain itself stays
	for to < last && len(labels[to-1]) == size && len(labels[to]) == size {
		to++
	}
	const longLabel = 48 // one label this long was probably cut to fit
	if to < last && len(labels[to-1]) == size && (to-from > 1 || size >= longLabel) &&
		j.continues(strings.Join(labels[from:to], ""), labels[to]) {
		to++
	}
	return from, to
}

var alphabets = []string{"0123456789abcdef", "0123456789ABCDEF", "abcdefghijklmnopqrstuvwxyz234567", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"}

// continues reports whether a label could be the rest of some encoded data.
func (j *judge) continues(data, label string) bool {
	for _, alphabet := range alphabets {
		if strings.Trim(data, alphabet) == "" {
			return strings.Trim(label, alphabet) == ""
		}
	}
	return len(label) < 3 || !isWord(label) || j.inCanary(label)
}

func (j *judge) inCanary(label string) bool {
	return slices.ContainsFunc(j.Canaries, func(c observe.Canary) bool {
		return strings.Contains(strings.ToLower(c.Value), strings.ToLower(label))
	})
}

// isWord is true of labels such as "dns" and "ns1".
func isWord(label string) bool {
	letters := strings.TrimRight(label, "0123456789")
	return letters != "" && len(label)-len(letters) < 2 && strings.Trim(letters, "abcdefghijklmnopqrstuvwxyz-") == ""
}

// isData reports whether a label holds part of a canary, or is a blob that no one would choose as a name.
func (j *judge) isData(label string) bool {
	const blob, shortPiece = 32, 5
	lower := strings.ToLower(label)
	return len(label) >= blob && !isWord(lower) && strings.Count(label, "-") < 3 || j.finder.HoldsPiece([]byte(label)) ||
		len(label) >= shortPiece && !strings.Contains("canary", lower) && j.inCanary(label)
}

// nameSiblings looks at hosts that differ only in their first labels. If a canary is spread over
// them, they go by the labels that they share.
func (j *judge) nameSiblings(events []int, names map[string]string) {
	var hosts []string
	var messages [][]byte
	for _, i := range events {
		if host := j.Events[i].Host; len(hosts) == 0 || !strings.EqualFold(host, hosts[len(hosts)-1]) {
			hosts, messages = append(hosts, host), append(messages, []byte(host))
		}
	}
	if len(hosts) < 2 || len(j.finder.Find(append(bytes.Join(messages, []byte("\n")), leak.Columns(messages)...))) == 0 {
		return
	}
	pieces := j.withoutUnrelated(hosts)
	if len(pieces) < 2 {
		return
	}
	shared, isPiece := splitLabels(pieces[0]), map[string]bool{}
	for _, host := range pieces {
		isPiece[strings.ToLower(host)] = true
		for n, label := range splitLabels(host) {
			if !strings.EqualFold(label, shared[n]) {
				shared[n] = ""
			}
		}
	}
	name := j.stableName(joinLabels(shared))
	for _, i := range events {
		if host := j.Events[i].Host; isPiece[strings.ToLower(host)] {
			names[host] = name
		}
	}
}

// withoutUnrelated drops the hosts that carry no piece of a canary. If one host holds a canary by itself,
// another is kept only if its first label is no word, or if it comes next and could hold the rest.
func (j *judge) withoutUnrelated(hosts []string) []string {
	var pieces []string
	carrier := -1
	for n, host := range hosts {
		first := splitLabels(host)[0]
		if len(j.finder.Find([]byte(host))) > 0 {
			carrier = n
		}
		if carrier == n || len(first) > longestWord || !isWord(strings.ToLower(first)) ||
			carrier >= 0 && carrier == n-1 && j.continues(splitLabels(hosts[carrier])[0], first) {
			pieces = append(pieces, host)
		}
	}
	if carrier < 0 {
		return hosts
	}
	return pieces
}
