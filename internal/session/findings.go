package session

import (
	"fmt"
	"slices"
	"strings"

	"reprobe/triage"
)

// ChooseFindings returns the findings that the ids name, or with no ids all. An id may also be the start
// of one, a group, or the finding's candidate.
func ChooseFindings(all []triage.Finding, ids []string) ([]triage.Finding, error) {
	if len(ids) == 0 {
		return all, nil
	}
	var chosen []triage.Finding
	for _, id := range ids {
		named := slices.DeleteFunc(slices.Clone(all), func(f triage.Finding) bool {
			return id == "" || !strings.HasPrefix(f.ID, id) && f.Group != id && f.Candidate != id
		})
		switch {
		case len(named) == 0:
			return nil, fmt.Errorf("the store has no finding %q", id)
		case len(named) > 1:
			return nil, fmt.Errorf("%q names %d findings, such as %s and %s", id, len(named), named[0].ID, named[1].ID)
		case !slices.ContainsFunc(chosen, func(f triage.Finding) bool { return f.ID == named[0].ID }):
			chosen = append(chosen, named[0])
		}
	}
	return chosen, nil
}
