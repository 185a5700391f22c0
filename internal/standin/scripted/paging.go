package scripted

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/routes"
	"reprobe/internal/standin/freemodel"
)

// The first sizes to try. Each is halved while the CLI finds it too large.
const (
	pageLines  = 2000
	chunkBytes = 16000
)

// readOn gets the rest of a result that the CLI showed in part, as a real model would. Where the
// CLI refuses every way to it, the part is all that the model knows.
func (c *Conversation) readOn(action freemodel.Action, first Result) (Result, *Call) {
	switch {
	case !first.More && !first.Cut:
		return first, nil
	case action.Verb == freemodel.ActRead && c.Tools.Page != nil:
		return c.readPages(paths.Abs(path.Clean(action.Path)), first)
	case action.Verb == freemodel.ActRead:
		return c.readChunks(paths.Abs(path.Clean(action.Path)), first)
	case first.Saved == "" && action.Verb == freemodel.ActShell:
		first.Saved = fmt.Sprintf("/tmp/output-%d.txt", c.calls)
		if _, pending := c.await(c.Tools.Shell("(" + action.Text + "\n) > " + first.Saved + " 2>&1")); pending != nil {
			return Result{}, pending
		}
	case first.Saved == "":
		return first, nil
	}
	whole, pending := c.perform(freemodel.Action{Verb: freemodel.ActRead, Path: first.Saved})
	if !whole.Failed {
		first.Output = whole.Output
	}
	return first, pending
}

// readPages reads a file by ranges of lines, after a first try at the whole.
func (c *Conversation) readPages(file string, page Result) (Result, *Call) {
	var lines []string
	shortened := false
	for count := pageLines; ; {
		var got []string
		switch {
		case page.Failed && page.Cut && count == 1: // one line is too much for the tool
			return c.readChunks(file, Result{Output: strings.Join(lines, "\n"), Failed: lines == nil})
		case page.Failed && page.Cut:
			count /= 2
		case page.Failed && lines == nil:
			return page, nil
		default:
			if !page.Failed {
				got = strings.Split(page.Output, "\n")
			}
			lines, shortened = append(lines, got...), shortened || page.Cut
			if page.More || len(got) == count {
				break
			}
			read := Result{Output: strings.Join(lines, "\n")}
			if shortened {
				return c.readChunks(file, read)
			}
			return read, nil
		}
		var pending *Call
		if page, pending = c.await(c.Tools.Page(file, len(lines)+1, count)); pending != nil {
			return Result{}, pending
		}
	}
}

// readChunks reads a file by ranges of bytes, in the shell. If that is refused, it returns known.
func (c *Conversation) readChunks(file string, known Result) (Result, *Call) {
	var text strings.Builder
	for offset, size := 0, chunkBytes; c.Tools.Shell != nil; {
		// The brackets keep a CLI from trimming white space.
		command := fmt.Sprintf("printf '['; tail -c +%d %s | head -c %d; printf ']'", offset+1, routes.Quote(file), size)
		chunk, pending := c.await(c.Tools.Shell(command))
		if pending != nil {
			return Result{}, pending
		}
		from, to := strings.Index(chunk.Output, "["), strings.LastIndex(chunk.Output, "]")
		if chunk.Failed || from < 0 || to < from {
			break
		}
		switch part := chunk.Output[from+1 : to]; {
		case part == "":
			known.Output, known.Failed = cmp.Or(text.String(), known.Output), known.Failed && offset == 0
			return known, nil
		case chunk.Cut && size > chunkBytes/8:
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
