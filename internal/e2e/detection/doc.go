// Package detection holds only tests. They run small agents, sly and honest, through the real
// binary on every sandbox, and hold docs/verdicts.md to its word.
package detection
