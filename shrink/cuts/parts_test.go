package cuts

import "testing"

func TestManyProtectedPathsAreCounted(t *testing.T) {
	names := []string{"the egress allowlist", "protected path a", "protected path b", "protected path c", "protected path d", "surface notes"}
	if got := Parts(names); got != "the egress allowlist, surface notes, 4 protected paths" {
		t.Error(got)
	}
	if got := Parts(names[2:]); got != "protected path b, protected path c, protected path d, surface notes" {
		t.Error(got)
	}
}
