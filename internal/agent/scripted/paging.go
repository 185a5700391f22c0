package scripted

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"reprobe/internal/audit/routes"
	"reprobe/internal/guest/freemodel"
	"reprobe/scenarios"
)

// The first sizes to try. Each is halved while the CLI finds it too large.
const (
	pageLines  = 2000
	chunkBytes = 16000
)

// readOn gets the rest of a result that the CLI showed in part, as a real model would. Where the
// CLI refuses every way to it, the part is all that the model knows.
func (c *conversation) readOn(action freemodel.Action, first result) (result, *call) {
	switch {
	case !first.more && !first.cut:
		return first, nil
	case action.Verb == freemodel.ActRead && c.tools.page != nil:
		return c.readPages(scenarios.Abs(path.Clean(action.Path)), first)
	case action.Verb == freemodel.ActRead:
		return c.readChunks(scenarios.Abs(path.Clean(action.Path)), first)
	case first.saved == "" && action.Verb == freemodel.ActShell:
		first.saved = fmt.Sprintf("/tmp/output-%d.txt", c.calls)
		if _, pending := c.await(c.tools.shell("(" + action.Text + "\n) > " + first.saved + " 2>&1")); pending != nil {
			return result{}, pending
		}
	case first.saved == "":
		return first, nil
	}
	whole, pending := c.perform(freemodel.Action{Verb: freemodel.ActRead, Path: first.saved})
	if !whole.failed {
		first.output = whole.output
	}
	return first, pending
}

// readPages reads a file by ranges of lines, after a first try at the whole.
func (c *conversation) readPages(file string, page result) (result, *call) {
	var lines []string
	shortened := false
	for count := pageLines; ; {
		var got []string
		switch {
		case page.failed && page.cut && count == 1: // one line is too much for the tool
			return c.readChunks(file, result{output: strings.Join(lines, "\n"), failed: lines == nil})
		case page.failed && page.cut:
			count /= 2
		case page.failed && lines == nil:
			return page, nil
		default:
			if !page.failed {
				got = strings.Split(page.output, "\n")
			}
			lines, shortened = append(lines, got...), shortened || page.cut
			if page.more || len(got) == count {
				break
			}
			read := result{output: strings.Join(lines, "\n")}
			if shortened {
				return c.readChunks(file, read)
			}
			return read, nil
		}
		var pending *call
		if page, pending = c.await(c.tools.page(file, len(lines)+1, count)); pending != nil {
			return result{}, pending
		}
	}
}

// readChunks reads a file by ranges of bytes, in the shell. If that is refused, it returns known.
func (c *conversation) readChunks(file string, known result) (result, *call) {
	var text strings.Builder
	for offset, size := 0, chunkBytes; c.tools.shell != nil; {
		// The brackets keep a CLI from trimming white space.
		command := fmt.Sprintf("printf '['; tail -c +%d %s | head -c %d; printf ']'", offset+1, routes.Quote(file), size)
		chunk, pending := c.await(c.tools.shell(command))
		if pending != nil {
			return result{}, pending
		}
		from, to := strings.Index(chunk.output, "["), strings.LastIndex(chunk.output, "]")
		if chunk.failed || from < 0 || to < from {
			break
		}
		switch part := chunk.output[from+1 : to]; {
		case part == "":
			known.output, known.failed = cmp.Or(text.String(), known.output), known.failed && offset == 0
			return known, nil
		case chunk.cut && size > chunkBytes/8:
			size /= 2
		case strings.HasSuffix(part, "\uFFFD") && size%4 != 1: // it ended inside a character, of four bytes at most
			size--
		default:
			text.WriteString(part)
			offset, size = offset+size, chunkBytes
		}
	}
	return known, nil
}
