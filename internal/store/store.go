// Package store keeps a campaign's work in a bbolt file.
//
// bbolt's lock is exclusive, so the file is open only during a transaction. That lets readers work
// beside the one writer, which holds a lock of its own for as long as it runs.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// formatVersion is the store's format. A change to it needs a case in upgrade.
// An earlier store gets the new number with its first change, since the release that wrote it would misread that.
const formatVersion = 3

const (
	databaseFile = "reprobe.db"
	writerFile   = "writer.lock"

	metaBucket = "meta"
	versionKey = "version"
)

// ErrMissing means that a folder holds no store.
var ErrMissing = errors.New("no store")

// Store is a folder with a database in it. It is safe for concurrent use.
type Store struct {
	dir    string
	writer *os.File // nil for a reader
	mu     sync.Mutex
}

// Open opens the store in dir for writing. Only a command that brings something new may create it.
func Open(dir string, create bool) (*Store, error) {
	if create {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, fmt.Errorf("make the store: %w; choose another folder with --dir", err)
		}
	}
	return open(dir, true, create)
}

// OpenReadOnly opens the store in dir, also while another process writes to it.
func OpenReadOnly(dir string) (*Store, error) { return open(dir, false, false) }

func open(dir string, write, create bool) (*Store, error) {
	s := &Store{dir: dir}
	var err error
	if !s.missing() {
		err = s.check()
	} else if !create {
		return nil, fmt.Errorf("%w in %s; run `reprobe fuzz SCENARIO` first, or name the store's folder", ErrMissing, dir)
	}
	if err == nil && write {
		err = s.lockWriter()
	}
	if err == nil && s.missing() {
		err = s.initialize()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Dir is the store's folder, as it was given.
func (s *Store) Dir() string { return s.dir }

// Close lets another writer in.
func (s *Store) Close() error {
	if s.writer == nil {
		return nil
	}
	_ = s.writer.Truncate(0) // a stale id could come to mean another process
	return s.writer.Close()
}

// Busy reports whether another process is writing to the store.
func (s *Store) Busy() bool {
	text, _ := os.ReadFile(filepath.Join(s.dir, writerFile)) // no file, no writer
	var pid int
	if _, err := fmt.Sscan(string(text), &pid); err != nil || s.writer != nil {
		return false
	}
	// Trying the lock instead could turn a real writer away.
	return !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}

func (s *Store) path() string { return filepath.Join(s.dir, databaseFile) }

func (s *Store) missing() bool {
	_, err := os.Stat(s.path())
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}

func (s *Store) lockWriter() error {
	name := filepath.Join(s.dir, writerFile)
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("open the store for writing: %w", err)
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		holder, _ := os.ReadFile(name) // only for the message
		file.Close()
		return fmt.Errorf("the store %s is in use by another reprobe (process %s); "+
			"wait for it or use another --dir. `status`, `show` and `report` work meanwhile",
			s.dir, strings.TrimSpace(string(holder)))
	}
	s.writer = file
	_, _ = fmt.Fprintf(file, "%-10d\n", os.Getpid()) // only for messages, and the disk may be full
	return nil
}

// initialize builds the database under another name, so that a kill leaves a whole store or none.
func (s *Store) initialize() error {
	draft := s.path() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := bbolt.Open(draft, 0o644, nil)
	if err != nil {
		return s.writeError(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error { return put(tx, metaBucket, versionKey, formatVersion) })
	err = errors.Join(err, db.Close())
	// A store holds live injections, which do not belong in a repository. An existing file is the user's.
	if entries, _ := os.ReadDir(s.dir); err == nil && len(entries) == 2 {
		err = os.WriteFile(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err != nil {
		return s.writeError(err)
	}
	return os.Rename(draft, s.path())
}

// check reads the whole store without changing it.
func (s *Store) check() error {
	info, err := os.Stat(s.path())
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return s.damaged("the file is empty")
	}
	return s.transact(&bbolt.Options{ReadOnly: true, PreLoadFreelist: true}, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if info, err := os.Stat(s.path()); err != nil || info.Size() < tx.Size() {
				return s.damaged("the file is cut short")
			}
			switch version, found, err := get[int](tx, metaBucket, versionKey); {
			case err != nil || !found:
				return s.damaged("it has no format version")
			case version > formatVersion:
				return fmt.Errorf("the store %s has format %d, from a newer Reprobe; this one reads format %d. "+
					"Upgrade Reprobe. The store is untouched", s.dir, version, formatVersion)
			}
			return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
				return bucket.ForEach(func(key, value []byte) error {
					if _, err := unseal(value); err != nil {
						return s.damaged(fmt.Sprintf("record %q in %q: %v", key, name, err))
					}
					return nil
				})
			})
		})
	})
}

func (s *Store) damaged(cause string) error {
	return fmt.Errorf("the store %s is damaged (%s) and was left untouched; "+
		"restore it from a copy, or start a new one with --dir", s.dir, cause)
}

func (s *Store) writeError(err error) error {
	if errors.Is(err, unix.ENOSPC) || strings.Contains(err.Error(), unix.ENOSPC.Error()) {
		return fmt.Errorf("write to the store %s: the disk is full; all earlier work is safe, "+
			"so free some space and go on with the same command (for fuzz, add --resume)", s.dir)
	}
	return fmt.Errorf("write to the store %s: %w", s.dir, err)
}

// update runs one transaction, which is on disk when it returns. It raises an older format's number.
func (s *Store) update(change func(*bbolt.Tx) error) error {
	if s.writer == nil {
		return fmt.Errorf("the store %s is open for reading only", s.dir)
	}
	return s.transact(&bbolt.Options{}, func(db *bbolt.DB) error {
		var refusal error
		err := db.Update(func(tx *bbolt.Tx) error {
			if refusal = change(tx); refusal != nil {
				return refusal
			}
			if version, _, err := get[int](tx, metaBucket, versionKey); err != nil || version >= formatVersion {
				return err
			}
			return put(tx, metaBucket, versionKey, formatVersion)
		})
		if err != nil && refusal == nil {
			return s.writeError(err)
		}
		return err
	})
}

// view runs one transaction, which must not call another method of the store.
func (s *Store) view(read func(*bbolt.Tx) error) error {
	return s.transact(&bbolt.Options{ReadOnly: true}, func(db *bbolt.DB) error { return db.View(read) })
}

func (s *Store) transact(options *bbolt.Options, use func(*bbolt.DB) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// bbolt polls for its lock, so a busy writer could starve a reader. This one queues.
	turn, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer turn.Close()
	for errors.Is(unix.Flock(int(turn.Fd()), unix.LOCK_EX), unix.EINTR) {
		continue
	}
	// A sandbox that is being forked holds a copy of the descriptor, so closing may not be enough.
	defer unix.Flock(int(turn.Fd()), unix.LOCK_UN) //nolint:errcheck // closing unlocks it at the latest

	// bbolt panics, or faults in its mapping, on pages that are damaged.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = s.damaged(fmt.Sprint(cause))
		}
	}()
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		return os.OpenFile(name, flag&^os.O_CREATE, mode) // a store that was deleted must not come back empty
	}
	db, err := bbolt.Open(s.path(), 0o644, options)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("open the store: %w", err)
	} else if err != nil {
		return s.damaged(err.Error())
	}
	defer db.Close()
	db.AllocSize = 1 << 20 // the file grows in small steps
	return use(db)
}

const spendBucket = "spend"

// Spend returns the dollars that each stage has spent, with trials in flight at their ceiling.
func (s *Store) Spend() (map[string]float64, error) {
	spend := map[string]float64{}
	err := s.view(func(tx *bbolt.Tx) error {
		return each(tx, spendBucket, "", func(stage string, usd float64) error {
			spend[stage] = usd
			return nil
		})
	})
	return spend, err
}

// AddSpend adds to a stage's total. A negative amount gives back part of a reservation.
func (s *Store) AddSpend(stage string, usd float64) error {
	return s.update(func(tx *bbolt.Tx) error {
		total, _, err := get[float64](tx, spendBucket, stage)
		if err != nil {
			return err
		}
		// Rounding keeps reservations and their refunds from leaving dust.
		return put(tx, spendBucket, stage, max(math.Round((total+usd)*1e9)/1e9, 0))
	})
}
