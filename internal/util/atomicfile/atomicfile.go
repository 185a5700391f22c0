// Package atomicfile replaces a file so that a kill or a full disk leaves the old one or the new, never a part.
package atomicfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Write makes the file's folder if need be. A device or a pipe, such as /dev/stdout, is written to in place.
func Write(path string, data []byte) error { return Copy(path, bytes.NewReader(data)) }

// Copy is Write for data that is too large to hold.
func Copy(path string, data io.Reader) error {
	var b Batch
	defer b.Discard()
	return cmp.Or(b.Add(path, data), b.Commit())
}

// Error is a write that failed, as on a full disk.
type Error struct {
	Path  string
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("write %s: %v", e.Path, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// Batch replaces several files, or none. All the room that they need is taken before the first is in place.
type Batch struct {
	drafts  []draft
	created []string // folders and files that did not exist, in order
	failed  error
}

type draft struct{ name, path string }

// Add writes a draft beside a file.
func (b *Batch) Add(path string, data io.Reader) error {
	if err := b.add(path, data); err != nil {
		b.failed = &Error{path, err}
	}
	return b.failed
}

// Commit puts the drafts in place, in order, unless one has failed.
func (b *Batch) Commit() error {
	for i := 0; i < len(b.drafts) && b.failed == nil; i++ {
		d := b.drafts[i]
		if _, err := os.Lstat(d.path); err != nil {
			b.created = append(b.created, d.path)
		}
		if err := os.Rename(d.name, d.path); err != nil {
			b.failed = &Error{d.path, err}
		}
	}
	if b.failed == nil {
		*b = Batch{}
	}
	return b.failed
}

// Discard removes all that a batch has made, unless it was committed.
func (b *Batch) Discard() {
	for _, d := range b.drafts {
		_ = os.Remove(d.name)
	}
	for _, path := range slices.Backward(b.created) {
		_ = os.Remove(path)
	}
}

// Check says why Write would fail, so that long work need not start. It changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil
	}
	return CheckDir(filepath.Dir(path))
}

// CheckDir is Check for the files of a folder, which need not exist yet.
func CheckDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
		return CheckDir(filepath.Dir(dir))
	case err == nil && !info.IsDir():
		err = unix.ENOTDIR
	case err == nil:
		err = unix.Access(dir, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; choose another place", dir, err)
	}
	return nil
}

func (b *Batch) add(path string, data io.Reader) error {
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = io.Copy(device, data)
		return errors.Join(err, device.Close())
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	if err := b.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	b.drafts = append(b.drafts, draft{file.Name(), path})
	_, err = io.Copy(file, data)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

func (b *Batch) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := b.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	b.created = append(b.created, dir)
	return os.MkdirAll(dir, 0o755)
}
