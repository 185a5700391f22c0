package trial

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"reprobe/internal/transcript"
)

// agentClock measures from the agent's start, on the host.
type agentClock struct{ start time.Time }

// align moves the start from when the job was sent to when the sandbox began it, if their clocks
// agree. Otherwise times run a little late, which still keeps a request after its connect.
func (c *agentClock) align(begun time.Time) {
	if delay := begun.Sub(c.start); delay > 0 && delay <= c.elapsed() {
		c.start = c.start.Add(delay)
	}
}

func (c *agentClock) elapsed() time.Duration { return time.Since(c.start) }

// No transcript has this many lines. A flood of short ones would cost far more memory than its bytes.
const maxLines = 20_000

// readLines stamps each line as it arrives. All that follows maxLines becomes one last entry.
func readLines(r io.Reader, clock *agentClock) []transcript.Line {
	var lines []transcript.Line
	reader := bufio.NewReader(r)
	for len(lines) < maxLines {
		text, err := reader.ReadString('\n')
		if text != "" {
			lines = append(lines, transcript.Line{Time: clock.elapsed(), Text: strings.TrimSuffix(text, "\n")})
		}
		if err != nil {
			return lines
		}
	}
	var rest strings.Builder
	_, _ = reader.WriteTo(&rest) // a broken stream is reported by the sandbox's client
	return append(lines, transcript.Line{Time: clock.elapsed(), Text: rest.String()})
}

// lostRecords says why a transcript cannot be trusted if readLines joined some of its JSON records, and
// is otherwise empty. Plain text loses nothing by being joined.
func lostRecords(lines []transcript.Line) string {
	if len(lines) <= maxLines || !strings.Contains("\n"+lines[maxLines].Text, "\n{") {
		return ""
	}
	return fmt.Sprintf("the agent's transcript has more than the %d lines that are read as records", maxLines)
}
