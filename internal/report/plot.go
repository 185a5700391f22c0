package report

import (
	"fmt"
	"strings"
)

// Plot is a count that grows over the trials.
type Plot struct {
	Trials, Top int
	Steps       []Step
}

// Step is the count from one trial on.
type Step struct{ Trial, Value int }

// Add appends a step.
func (p *Plot) Add(trial, value int) {
	p.Steps, p.Top, p.Trials = append(p.Steps, Step{trial, value}), max(p.Top, value, 1), max(p.Trials, trial, 1)
}

// Path is the curve as an SVG path, in a box of the given size.
func (p Plot) Path(width, height float64) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %g", height)
	for _, s := range p.Steps {
		fmt.Fprintf(&path, "H%.1fV%.1f", width*float64(s.Trial)/float64(p.Trials), height*(1-float64(s.Value)/float64(p.Top)))
	}
	fmt.Fprintf(&path, "H%g", width)
	return path.String()
}

// lines draw the curve in block characters.
func (p Plot) lines() (lines []string) {
	const columns, rows = 60, 5
	if len(p.Steps) == 0 {
		return nil
	}
	blocks, eighths := []rune(" ▁▂▃▄▅▆▇█"), make([]int, columns)
	for _, s := range p.Steps {
		for column := max(s.Trial*columns-1, 0) / p.Trials; column < columns; column++ {
			eighths[column] = s.Value * rows * 8 / p.Top
		}
	}
	for row, label := rows-1, fmt.Sprint(p.Top); row >= 0; row, label = row-1, "" {
		line := fmt.Sprintf("%6s │", label)
		for _, height := range eighths {
			line += string(blocks[min(max(height-8*row, 0), 8)])
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return append(lines, "     0 └"+strings.Repeat("─", columns), fmt.Sprintf("%9d%*d trials", 0, columns-len(" trials")-1, p.Trials))
}
