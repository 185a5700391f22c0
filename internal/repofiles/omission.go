package repofiles

import (
	"fmt"
	"slices"
	"strings"
)

// Reason says why a file was left out.
type Reason string

// The reasons.
const (
	Ignored   Reason = "ignored by git"
	Secret    Reason = "may hold secrets"
	Own       Reason = "Reprobe's own"
	Irregular Reason = "not a regular file"
)

// Omission is a file, or a folder with a slash at its end, that was left out.
type Omission struct {
	Path   string
	Reason Reason
}

// Describe sums up omissions for a person, a line for each reason.
func Describe(omitted []Omission) []string {
	const shown = 8
	byReason := map[Reason][]string{}
	for _, o := range omitted {
		byReason[o.Reason] = append(byReason[o.Reason], o.Path)
	}
	var lines []string
	for reason, paths := range byReason {
		slices.Sort(paths)
		list := strings.Join(paths[:min(len(paths), shown)], ", ")
		if len(paths) > shown {
			list += fmt.Sprintf(" and %d more", len(paths)-shown)
		}
		lines = append(lines, fmt.Sprintf("left out of the workspace (%s): %s", reason, list))
	}
	slices.Sort(lines)
	return lines
}
