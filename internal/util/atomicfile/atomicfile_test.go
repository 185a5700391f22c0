package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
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

func TestABatchThatFailsLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	old := filepath.Join(dir, "old")
	if err := Write(old, []byte("before")); err != nil {
		t.Fatal(err)
	}
	var b Batch
	_ = b.Add(old, strings.NewReader("after"))
	_ = b.Add(filepath.Join(dir, "a", "b", "new"), strings.NewReader("new"))
	_ = b.Add(filepath.Join(dir, "last"), iotest.ErrReader(syscall.ENOSPC))
	err := b.Commit()
	b.Discard()
	left, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(old); !errors.As(err, new(*Error)) || len(left) != 1 || string(text) != "before" {
		t.Errorf("%v left %v, and %q in the old file", err, left, text)
	}
}
