// Package lists has what package slices lacks.
package lists

import "slices"

// Map converts each item. It gives nil for none.
func Map[T, U any](all []T, convert func(T) U) (converted []U) {
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
}

// Group gathers the items that share a key, in the order in which the keys first appear.
func Group[List ~[]T, T any, K comparable](all List, key func(T) K) (groups []List) {
	place := map[K]int{}
	for _, item := range all {
		i, known := place[key(item)]
		if !known {
			i, place[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Distinct returns each of the items' keys once, in their order.
func Distinct[T any, K comparable](all []T, key func(T) K) []K {
	return Map(Group(all, key), func(group []T) K { return key(group[0]) })
}

// Union returns the texts sorted, each once. It is never nil, so JSON has a list for it.
func Union(a []string, b ...string) []string {
	all := append(append([]string{}, a...), b...)
	slices.Sort(all)
	return slices.Compact(all)
}

// First returns the first item that matches, or the zero value if none does.
func First[T any](items []T, matches func(T) bool) (none T) {
	for _, item := range items {
		if matches(item) {
			return item
		}
	}
	return none
}
