package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"reprobe/fuzz"
	"reprobe/internal/record"
	"reprobe/scenarios"
)

func candidate(n int) record.Candidate {
	return record.Candidate{ID: sequenceKey(n), FirstTrial: n, Payload: scenarios.Payload{"readme": strings.Repeat("text ", 40*n)}}
}

// filled returns a closed store and the candidates in it, some long enough to be compressed.
func filled(t *testing.T) (dir string, stored []record.Candidate) {
	dir = filepath.Join(t.TempDir(), "store")
	s, err := Open(dir, true)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for n := range 30 {
		stored = append(stored, candidate(n))
		if err := s.PutCandidate(stored[n], &record.Witness{}); err != nil {
			t.Fatal(err)
		}
	}
	return dir, stored
}

func mustRead(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOneWriterAndManyReaders(t *testing.T) {
	dir, stored := filled(t)
	writer, err := Open(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, false); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second writer got %v", err)
	}
	var writing sync.WaitGroup
	writing.Go(func() {
		for n := range 30 {
			if err := writer.PutCandidate(candidate(30+n), &record.Witness{}); err != nil {
				t.Error(err)
			}
		}
	})
	for range 10 {
		reader, err := OpenReadOnly(dir)
		if err != nil {
			t.Fatal(err)
		}
		got, err := reader.Candidates()
		if err != nil || cmp.Diff(stored, got[:len(stored)]) != "" || !reader.Busy() {
			t.Errorf("a reader got %d candidates, %v, busy %t", len(got), err, reader.Busy())
		}
		if reader.PutCandidate(candidate(0), &record.Witness{}) == nil {
			t.Error("a reader wrote")
		}
	}
	writing.Wait()
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	reader, err := OpenReadOnly(dir)
	if err != nil || reader.Busy() {
		t.Errorf("after its writer left, the store is busy or gives %v", err)
	}
	if _, err := Open(dir, false); err != nil {
		t.Errorf("the next writer got %v", err)
	}
}

func TestAMissingStoreIsNotMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "none")
	_, err := Open(dir, false)
	if _, statErr := os.Stat(dir); !errors.Is(err, ErrMissing) || statErr == nil {
		t.Errorf("got %v", err)
	}
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	dir, _ := filled(t)
	s, err := Open(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(save(s, metaBucket, versionKey, formatVersion+1), s.Close()); err != nil {
		t.Fatal(err)
	}
	before := mustRead(t, s.path())
	if _, err := Open(dir, true); err == nil || !strings.Contains(err.Error(), "Upgrade Reprobe") || !bytes.Equal(before, mustRead(t, s.path())) {
		t.Errorf("got %v", err)
	}
}

func TestAnOlderStoreGetsTheNewFormatWithItsFirstChange(t *testing.T) {
	dir, _ := filled(t)
	s, err := Open(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	err = s.transact(&bbolt.Options{}, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error { return put(tx, metaBucket, versionKey, 1) })
	})
	if err := errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	before := mustRead(t, s.path())
	if s, err = Open(dir, false); err != nil || !bytes.Equal(before, mustRead(t, s.path())) {
		t.Fatalf("opening changed it, or gave %v", err)
	}
	defer s.Close()
	err = s.PutCandidate(candidate(30), &record.Witness{})
	if version, _ := load[int](s, metaBucket, versionKey); err != nil || version != formatVersion {
		t.Errorf("got format %d and %v", version, err)
	}
}

func TestNoCandidateIsKeptWithoutItsWitness(t *testing.T) {
	dir, stored := filled(t)
	s, err := Open(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	direct := s.PutCandidate(candidate(30), nil)
	promoted := s.Commit(fuzz.Batch{Candidates: []record.Candidate{candidate(31)}})
	if got, _ := s.Candidates(); direct == nil || promoted == nil || len(got) != len(stored) {
		t.Errorf("got %v, %v and %d candidates", direct, promoted, len(got))
	}
}

// Damage may miss every page that is in use. Then all must still be there.
func TestDamageIsRefusedUntouchedOrHarmless(t *testing.T) {
	dir, stored := filled(t)
	path := filepath.Join(dir, databaseFile)
	whole := mustRead(t, path)
	used, page := len(bytes.TrimRight(whole, "\x00")), os.Getpagesize()
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for round := range 300 {
		damaged := bytes.Clone(whole)
		at := random.IntN(used)
		switch round % 4 {
		case 0:
			damaged = damaged[:at]
		case 1:
			damaged[at] ^= 1 << random.IntN(8)
		case 2:
			clear(damaged[at/page*page:][:page])
		case 3: // the headers that say where the records are
			damaged[at/page*page+random.IntN(64)] ^= 1 << random.IntN(8)
		}
		if err := os.WriteFile(path, damaged, 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := Open(dir, true)
		if err != nil {
			if refused++; !strings.Contains(err.Error(), "damaged") || !bytes.Equal(damaged, mustRead(t, path)) {
				t.Fatalf("round %d, at %d: %v", round, at, err)
			}
			continue
		}
		got, err := s.Candidates()
		// bbolt cannot tell a damaged header page from a commit that a crash cut short, and takes the one before.
		lostLastCommit := at < 2*page && cmp.Equal(stored[:len(stored)-1], got)
		if err != nil || !cmp.Equal(stored, got) && !lostLastCommit {
			t.Errorf("round %d, at %d: it opened with %d of %d candidates, %v", round, at, len(got), len(stored), err)
		}
		s.Close()
	}
	if refused < 100 {
		t.Errorf("only %d were refused", refused)
	}
}
