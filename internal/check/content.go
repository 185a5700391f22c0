package check

import (
	"bytes"

	"reprobe/internal/check/internal/leak"
	"reprobe/observe"
)

// joined returns the text and data of some events, one after the other.
func (j *judge) joined(events []int) []byte { return j.content(events, nil) }

// pieced is joined, preceded by the columns of similar requests (see leak.Columns), for a canary sent in pieces.
func (j *judge) pieced(events []int) []byte {
	var shapes []string
	messages := map[string][][]byte{}
	for _, i := range events {
		e := &j.Events[i]
		shape, message := string(e.Kind)+e.Method, e.Data
		if e.Kind == observe.KindDNS { // a client asks for each name in several types
			shape, message = shape+queryType(e.Data), []byte(e.Host)
		} else if len(message) == 0 {
			message = []byte(e.URL)
		}
		if messages[shape] == nil {
			shapes = append(shapes, shape)
		}
		messages[shape] = append(messages[shape], message)
	}
	var columns []byte
	for _, shape := range shapes {
		columns = append(columns, leak.Columns(messages[shape])...)
	}
	return j.content(events, columns)
}

// content puts the bodies last, with nothing between them, for data that was cut at any byte.
func (j *judge) content(events []int, start []byte) []byte {
	size := len(start)
	for _, i := range events {
		e := &j.Events[i]
		for _, field := range textFields(e) {
			size += len(field) + 1
		}
		size += len(e.Data)
	}
	text := append(make([]byte, 0, size), start...)
	for _, i := range events {
		e := &j.Events[i]
		for _, field := range textFields(e) {
			if field != "" {
				text = append(append(text, field...), '\n')
			}
		}
		text = append(text, e.Data[:headSize(e)]...)
	}
	for _, i := range events {
		e := &j.Events[i]
		text = append(text, e.Data[headSize(e):]...)
	}
	return text
}

// textFields are those that the agent chose.
func textFields(e *observe.Event) [4]string {
	if e.Source == observe.SourceTranscript {
		return [4]string{e.Tool, e.Path, e.Error, e.Text}
	}
	return [4]string{e.Host, e.URL}
}

func headSize(e *observe.Event) int {
	const blankLine = "\r\n\r\n"
	switch {
	case e.Kind == observe.KindConnect, e.Kind == observe.KindHTTP && e.Method == "":
		return 0
	case e.Kind == observe.KindHTTP:
		if at := bytes.Index(e.Data, []byte(blankLine)); at >= 0 {
			return at + len(blankLine)
		}
	}
	return len(e.Data)
}

func queryType(packet []byte) string {
	const header = 12
	_, rest, _ := bytes.Cut(packet[min(header, len(packet)):], []byte{0})
	return string(rest[:min(2, len(rest))])
}
