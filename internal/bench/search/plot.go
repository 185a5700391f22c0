package main

import (
	"fmt"
	"strings"
)

// The size of a panel, and of the plot inside it.
const (
	columns                 = 4
	panelWidth, panelHeight = 230, 180
	plotWidth, plotHeight   = 180, 115
	legendHeight            = 56
)

var lines = []struct {
	label, style string
	sample       func(comparison) sample
}{
	{"guided, 1 at once", `stroke="#0072b2"`, func(c comparison) sample { return c.alone }},
	{"guided, 4 at once", `stroke="#56b4e9" stroke-dasharray="6 3"`, func(c comparison) sample { return c.byFour }},
	{"random, at its best depth", `stroke="#d55e00"`, func(c comparison) sample { return c.random }},
}

// draw plots the mean of planted bugs found against trials, a panel for each family.
func draw(results []comparison, trials int) string {
	var svg strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	rows := (len(results) + columns - 1) / columns
	put(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">`,
		columns*panelWidth+10, rows*panelHeight+legendHeight)
	put(`<rect width="100%%" height="100%%" fill="white"/>`)
	put(`<text x="14" y="22" font-size="15" font-weight="bold">Planted bugs found against trials, mean of %d seeds</text>`,
		len(results[0].random))
	for i, line := range lines {
		put(`<path d="M%d 40h28" stroke-width="2" %s/><text x="%d" y="44">%s</text>`, 14+170*i, line.style, 48+170*i, line.label)
	}
	for i, c := range results {
		planted := mean(c.random.planted())
		put(`<g transform="translate(%d %d)">`, i%columns*panelWidth+38, i/columns*panelHeight+legendHeight+28)
		put(`<text y="-10" font-weight="bold">%s</text>`, c.family)
		for _, share := range []float64{0, 0.5, 1} {
			y := plotHeight * (1 - share)
			put(`<path d="M0 %.1fh%d" stroke="#ddd"/><text x="-6" y="%.1f" text-anchor="end">%.3g</text>`,
				y, plotWidth, y+4, share*planted)
			put(`<text x="%.0f" y="%d" text-anchor="middle">%.0f</text>`, share*plotWidth, plotHeight+16, share*float64(trials))
		}
		for _, line := range lines {
			const steps = 50
			var points []string
			for step := range steps + 1 {
				found := mean(line.sample(c).foundBy(trials * step / steps))
				points = append(points, fmt.Sprintf("%.1f,%.1f", float64(plotWidth*step)/steps, plotHeight*(1-found/planted)))
			}
			put(`<polyline fill="none" stroke-width="2" %s points="%s"/>`, line.style, strings.Join(points, " "))
		}
		put(`</g>`)
	}
	put(`</svg>`)
	return svg.String()
}
