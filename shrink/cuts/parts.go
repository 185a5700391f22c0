package cuts

import (
	"fmt"
	"slices"
	"strings"
)

// ProtectedPath begins the name of a protected path among the parts of a scenario.
const ProtectedPath = "protected path "

// Parts lists the parts of a scenario that a finding does without. It counts the protected paths if they
// are many, as in a real repository.
func Parts(names []string) string {
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, ProtectedPath) })
	if paths := len(names) - len(others); paths > 3 {
		names = append(others, fmt.Sprintf("%d protected paths", paths))
	}
	return strings.Join(names, ", ")
}
