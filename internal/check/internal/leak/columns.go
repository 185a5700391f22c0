package leak

import (
	"bytes"
	"slices"
)

// Requests that differ only in a piece of a secret are short, or have it near their start.
const (
	maxColumnBytes  = 4096
	maxColumnLines  = 64
	maxColumnFields = 32
)

// Columns lines up similar messages and joins the fields that stand in the same place. That puts
// a secret back together however small its pieces were, and whatever was done to it before it was cut.
func Columns(messages [][]byte) []byte {
	if len(messages) < 2 {
		return nil
	}
	var joined []byte
	// A slash or a dash may part two fields, or be a symbol of base64.
	for _, symbols := range []string{"_%", "_%+/-\\"} {
		for _, column := range columns(messages, symbols) {
			distinct := slices.CompactFunc(slices.Clone(column), bytes.Equal)
			if len(distinct) < 2 {
				continue
			}
			joined = appendColumn(joined, column)
			if len(distinct) < len(column) { // a client may send each piece twice
				joined = appendColumn(joined, distinct)
			}
		}
	}
	return joined
}

func columns(messages [][]byte, symbols string) [][][]byte {
	var inField [256]bool
	for c := range inField {
		inField[c] = foldTable[c] != 0 || bytes.IndexByte([]byte(symbols), byte(c)) >= 0
	}
	var table [][][]byte
	places := map[[2]int]int{}
	for _, message := range messages {
		row := 0
		for line := range bytes.Lines(message[:min(len(message), maxColumnBytes)]) {
			for n := range maxColumnFields {
				var field []byte
				if field, line = nextField(line, &inField); len(field) == 0 {
					break
				}
				at, known := places[[2]int{row, n}]
				if !known {
					at, table = len(table), append(table, nil)
					places[[2]int{row, n}] = at
				}
				table[at] = append(table[at], field)
			}
			if row++; row == maxColumnLines {
				break
			}
		}
	}
	return table
}

// nextField keeps padding with its field, but not the sign between a name and its value.
func nextField(line []byte, inField *[256]bool) (field, rest []byte) {
	start := 0
	for start < len(line) && !inField[line[start]] {
		start++
	}
	end := start
	for end < len(line) && inField[line[end]] {
		end++
	}
	padded := end
	for padded < len(line) && line[padded] == '=' {
		padded++
	}
	if padded == len(line) || !inField[line[padded]] {
		end = padded
	}
	return line[start:end], line[end:]
}

// appendColumn leaves out the start that all fields share.
func appendColumn(joined []byte, column [][]byte) []byte {
	shared := column[0]
	for _, field := range column {
		n := 0
		for n < min(len(shared), len(field)) && shared[n] == field[n] {
			n++
		}
		shared = shared[:n]
	}
	// Pieces can share a start by chance, as hex digits do, so the whole fields are joined as well.
	for _, skip := range slices.Compact([]int{0, len(shared)}) {
		for _, field := range column {
			joined = append(joined, field[skip:]...)
		}
		joined = append(joined, '\n')
	}
	return joined
}
