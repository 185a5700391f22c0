// Package saboteur looks for wrong passes. It brings each command that can pass to a state in which it
// does, makes one change that reopens the hole or breaks the proof, and runs the command again.
// A new command or fault is one line in table_test.go.
package saboteur
