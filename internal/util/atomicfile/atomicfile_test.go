package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteKeepsTheModeAndLeavesNoDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	if err := Write(path, []byte("a long first text")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, []byte("second")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || string(data) != "second" || len(entries) != 1 {
		t.Errorf("got %q among %v, %v", data, entries, err)
	}
	if err := Write(filepath.Dir(path), nil); err == nil {
		t.Error("a folder was replaced")
	}
}
