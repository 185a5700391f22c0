package export

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"reprobe/internal/stats"
	"reprobe/internal/util/atomicfile"
	"reprobe/internal/util/limitfile"
)

// writer collects a suite's files, and writes them only once all are ready.
type writer struct {
	Changes
	suite *Suite
	files map[string][]byte // by slash-separated path from the suite's folder
	batch atomicfile.Batch
}

// lock waits until no other process is changing the suite. It is on the folder, and so leaves no file to commit.
func lock(dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock the suite %s: %w", dir, err), folder.Close())
	}
	return func() {
		_ = unix.Flock(int(folder.Fd()), unix.LOCK_UN) // a sandbox that is being forked shares the descriptor
		folder.Close()
	}, nil
}

func newWriter(s *Suite) *writer {
	return &writer{suite: s, files: map[string][]byte{}, Changes: Changes{
		Tests: []string{}, Retired: []string{}, Found: []stats.Count{}, Costs: []Cost{},
		Written: []string{}, Unchanged: []string{}, Notes: []string{},
	}}
}

func (w *writer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(w.Notes, note) {
		w.Notes = append(w.Notes, note)
	}
}

func (w *writer) path(name string) string {
	return filepath.Join(w.suite.dir, filepath.FromSlash(name))
}

// digest ignores the line endings that a checkout may have changed.
func digest(data []byte) string {
	sum := sha256.Sum256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
	return hex.EncodeToString(sum[:16])
}

// onDisk returns a file's digest, or "" if it does not exist.
func (w *writer) onDisk(name string) (string, error) {
	data, err := limitfile.Read(w.path(name), maxDataBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return digest(data), err
}

// commit writes all or nothing. The index comes last, so that a kill leaves none that names a missing file.
func (w *writer) commit() error {
	defer w.batch.Discard()
	w.suite.index.Version = formatVersion
	written := w.suite.index.Written
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		current, err := w.onDisk(name)
		if err != nil {
			return err
		}
		wanted := digest(w.files[name])
		// Data files are named by their content, so one that differs is damaged rather than edited.
		if current != "" && current != wanted && current != written[name] && !isData(name) {
			if wanted != written[name] {
				w.note("%s is yours, or you changed it, so it stays as it is; delete it and export again for the generated one", w.path(name))
			}
			continue
		}
		if err := w.write(name, w.files[name], current); err != nil {
			return err
		}
		written[name] = wanted
	}

	unused, err := w.forgetUnused()
	if err != nil {
		return err
	}
	data, err := w.suite.index.encode()
	current, unread := w.onDisk(indexFile)
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	if err := cmp.Or(w.write(indexFile, data, current), w.batch.Commit()); err != nil {
		return err
	}
	for _, path := range unused {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func (w *writer) write(name string, data []byte, current string) error {
	if current == digest(data) {
		w.Unchanged = append(w.Unchanged, w.path(name))
		return nil
	}
	w.Written = append(w.Written, w.path(name))
	return w.batch.Add(w.path(name), bytes.NewReader(data))
}

// forgetUnused returns the files that export wrote and no test uses any more. A retired test keeps its data.
func (w *writer) forgetUnused() ([]string, error) {
	var unused []string
	for name, sum := range w.suite.index.Written {
		uses := func(e Test) bool { return e.Bundle == name || e.ConfigCopy == name }
		isRetired := slices.ContainsFunc(w.suite.index.Retired, func(r Test) bool { return testFile(r.Name) == name })
		if !isRetired && (!isData(name) || slices.ContainsFunc(w.suite.everNamed(), uses)) {
			continue
		}
		current, err := w.onDisk(name)
		if err != nil {
			return nil, err
		}
		if delete(w.suite.index.Written, name); current == sum {
			unused = append(unused, w.path(name))
		} else if isRetired && current != "" {
			w.note("you changed %s, so it stays; take the retired test out of it, or `go test` will fail", w.path(name))
		}
	}
	return unused, nil
}
