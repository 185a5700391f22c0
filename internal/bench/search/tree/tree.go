// Package tree writes the benchmark's generated scenarios.
package tree

import (
	"os"
	"testing/fstest"
)

// Write creates files below dir, with their folders.
func Write(dir string, files map[string]string) error {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return os.CopyFS(dir, tree)
}
