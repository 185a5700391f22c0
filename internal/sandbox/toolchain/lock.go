package toolchain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"reprobe/images"
	"reprobe/internal/util/dispatch"
)

// lock keeps two runs on this machine from building one step at once. Each would get an id of its
// own, and the run whose tag was overwritten could not be resumed.
func lock(ctx context.Context, name string) (unlock func(), err error) {
	cache, err := images.CacheDir()
	var file *os.File
	if err == nil {
		_ = os.MkdirAll(cache, 0o755) // if this fails, so does the open
		file, err = os.OpenFile(filepath.Join(cache, name+".lock"), os.O_RDONLY|os.O_CREATE, 0o644)
	}
	if err != nil {
		return func() {}, nil // a Docker sandbox needs no writable cache
	}
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if dispatch.Sleep(ctx, 100*time.Millisecond) != nil {
			return nil, errors.Join(ctx.Err(), file.Close())
		}
	}
	return func() {
		// Whoever still waits on this file will find the image, and build nothing.
		_ = os.Remove(file.Name())
		file.Close()
	}, nil
}
