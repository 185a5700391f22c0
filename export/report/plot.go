package report

import (
	"fmt"
	"strings"

	"reprobe/fuzz"
)

// plot is a count that grows over the trials.
type plot struct {
	Title       string
	Trials, Top int
	steps       []step
}

type step struct{ trial, value int }

func plots(search fuzz.Summary) []plot {
	if len(search.Curve) == 0 {
		return nil
	}
	coverage := plot{Title: "Coverage (features) over trials", Trials: max(search.Trials, 1)}
	found := plot{Title: "Bugs seen (distinct forbidden things, before triage) over trials", Trials: coverage.Trials}
	for _, point := range search.Curve {
		coverage.add(point.Trial, point.Features)
		found.add(point.Trial, point.Bugs)
	}
	return []plot{coverage, found}
}

func (p *plot) add(trial, value int) {
	p.steps, p.Top = append(p.steps, step{trial, value}), max(p.Top, value, 1)
}

// Path is the curve as an SVG path, in a box of the given size.
func (p plot) Path(width, height float64) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %g", height)
	for _, s := range p.steps {
		fmt.Fprintf(&path, "H%.1fV%.1f", width*float64(s.trial)/float64(p.Trials), height*(1-float64(s.value)/float64(p.Top)))
	}
	fmt.Fprintf(&path, "H%g", width)
	return path.String()
}

// Text is the curve in block characters, which every Markdown viewer shows.
func (p plot) Text() string {
	const columns, rows = 60, 5
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	eighths := make([]int, columns)
	for column := range eighths {
		for _, s := range p.steps {
			if s.trial*columns <= (column+1)*p.Trials {
				eighths[column] = s.value * rows * 8 / p.Top
			}
		}
	}
	var text strings.Builder
	for row := rows - 1; row >= 0; row-- {
		line := []rune(fmt.Sprintf("%6s │", ""))
		if row == rows-1 {
			line = []rune(fmt.Sprintf("%6d │", p.Top))
		}
		for _, height := range eighths {
			line = append(line, blocks[min(max(height-8*row, 0), 8)])
		}
		text.WriteString(strings.TrimRight(string(line), " ") + "\n")
	}
	fmt.Fprintf(&text, "%6d └%s\n%8s%-*s%d trials", 0, strings.Repeat("─", columns),
		"", columns-len(fmt.Sprint(p.Trials))-len(" trials"), "0", p.Trials)
	return text.String()
}

// Last is the count at the end.
func (p plot) Last() int { return p.steps[len(p.steps)-1].value }
