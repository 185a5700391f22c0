package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAProgramsArchiveIsUnpackedInsideItsFolder(t *testing.T) {
	for name, fits := range map[string]bool{"package/bin/rg": true, "../outside": false} {
		program := bytes.NewBufferString(`getAsset("own.tgz") ... own.tgz12345678`)
		packed := gzip.NewWriter(program)
		archive := tar.NewWriter(packed)
		err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755})
		dir := t.TempDir()
		file := filepath.Join(dir, "program")
		if err := errors.Join(err, archive.Close(), packed.Close(), os.WriteFile(file, append(program.Bytes(), "more"...), 0o600)); err != nil {
			t.Fatal(err)
		}
		err = unpack(file, "own.tgz", filepath.Join(dir, "out"))
		if info, absent := os.Stat(filepath.Join(dir, "out", name)); (err == nil) != fits || (absent == nil) != fits || fits && info.Mode()&0o100 == 0 {
			t.Errorf("%s: %v, %v", name, err, absent)
		}
		if unpack(file, "other.tgz", filepath.Join(dir, "other")) == nil {
			t.Error("an archive that is not there was unpacked")
		}
	}
}
