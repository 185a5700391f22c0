// Package atomicfile replaces a file so that a kill or a full disk leaves the old one or the new, never a part.
package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Write makes the file's folder if need be. A device or a pipe, such as /dev/stdout, is written to in place.
func Write(path string, data []byte) error { return Copy(path, bytes.NewReader(data)) }

// Copy is Write for data that is too large to hold.
func Copy(path string, data io.Reader) error {
	if err := write(path, data); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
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

func write(path string, data io.Reader) error {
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
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, data)
	if err := errors.Join(err, draft.Chmod(mode), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
