// Package plural puts a number before a noun.
package plural

import "fmt"

// Count writes "1 trial" or "2 trials".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
