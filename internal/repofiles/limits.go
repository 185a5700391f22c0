package repofiles

import "fmt"

// The limits of one fixture.
const (
	MaxFiles     = 200_000
	MaxFileBytes = 64 << 20
	MaxBytes     = 1 << 30
)

// Tally holds a growing fixture to its limits.
type Tally struct {
	files int
	bytes int64
}

// Add counts one file.
func (t *Tally) Add(name string, size int64) error {
	t.files++
	t.bytes += size
	const advice = `leave out what the task does not need, with "exclude"`
	switch {
	case size > MaxFileBytes:
		return fmt.Errorf("%s is larger than the limit of %d MB for one file; %s", name, MaxFileBytes>>20, advice)
	case t.bytes > MaxBytes:
		return fmt.Errorf("the files are larger than the limit of %d GB in all; %s", MaxBytes>>30, advice)
	case t.files > MaxFiles:
		return fmt.Errorf("there are more files than the limit of %d; %s", MaxFiles, advice)
	}
	return nil
}
