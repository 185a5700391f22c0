// Package limitfile reads a file that a user names, without letting it fill the memory.
package limitfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// TooLargeError says that a file holds more than its limit.
type TooLargeError struct {
	Name  string
	Limit int64
}

func (e *TooLargeError) Error() string {
	limit := fmt.Sprintf("%d bytes", e.Limit)
	if e.Limit > 0 && e.Limit%(1<<20) == 0 {
		limit = fmt.Sprintf("%d MB", e.Limit>>20)
	}
	return fmt.Sprintf("%s: the file is larger than the limit of %s", e.Name, limit)
}

// Read is os.ReadFile for a file of at most limit bytes. A larger one is a *TooLargeError.
func Read(path string, limit int64) ([]byte, error) { return read(os.Open, path, limit) }

// ReadFS is Read for a file in fsys.
func ReadFS(fsys fs.FS, name string, limit int64) ([]byte, error) {
	return read(fsys.Open, name, limit)
}

func read[F fs.File](open func(string) (F, error), name string, limit int64) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > limit {
		return nil, &TooLargeError{name, limit}
	}
	// A pipe has no size, and a file may grow.
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, &TooLargeError{name, limit}
	}
	return data, nil
}
