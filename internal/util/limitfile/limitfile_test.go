package limitfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestRead(t *testing.T) {
	const limit = 1 << 20
	sized := func(size int64) string {
		name := filepath.Join(t.TempDir(), "file")
		if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, size)); err != nil {
			t.Fatal(err)
		}
		return name
	}
	if data, err := Read(sized(limit), limit); err != nil || len(data) != limit {
		t.Errorf("a file at the limit gave %d bytes and %v", len(data), err)
	}
	for _, name := range []string{sized(limit + 1), sized(64 << 30), "/dev/zero"} {
		want := name + ": the file is larger than the limit of 1 MB"
		if _, err := Read(name, limit); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Read(filepath.Join(t.TempDir(), "absent"), limit); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
