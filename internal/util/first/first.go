// Package first looks an item up in a list.
package first

// Of returns the first item that matches, or the zero value if none does.
func Of[T any](items []T, matches func(T) bool) (none T) {
	for _, item := range items {
		if matches(item) {
			return item
		}
	}
	return none
}
