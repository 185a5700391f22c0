package first

import "testing"

func TestOf(t *testing.T) {
	for least, want := range map[int]int{0: 3, 4: 9, 10: 0} {
		if got := Of([]int{3, 9, 5}, func(n int) bool { return n >= least }); got != want {
			t.Errorf("the first from %d up is %d, not %d", least, got, want)
		}
	}
}
