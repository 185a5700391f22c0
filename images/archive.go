package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"reprobe/internal/engine"
)

// unpack writes out an archive that is an asset of a Node single executable, which would else do so in every trial.
// There an asset is its name, eight bytes of length, and its content.
func unpack(program, asset, dir string) error {
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	for found := true; found; {
		if _, data, found = bytes.Cut(data, []byte(asset)); len(data) > 8 {
			if archive, err := gzip.NewReader(bytes.NewReader(data[8:])); err == nil {
				return engine.WalkTar(archive, extractTo(dir))
			}
		}
	}
	return fmt.Errorf("its program does not hold %s", asset)
}

// extractTo returns what writes an archive's files below dir. It makes no link, so a local name stays there.
func extractTo(dir string) func(*tar.Header, io.Reader) error {
	return func(entry *tar.Header, content io.Reader) error {
		if entry.Typeflag == tar.TypeDir {
			return nil
		}
		if entry.Typeflag != tar.TypeReg || !filepath.IsLocal(entry.Name) {
			return fmt.Errorf("%s in its archive is not a regular file, or lies outside its folder", entry.Name)
		}
		name := filepath.Join(dir, entry.Name)
		data, err := io.ReadAll(content)
		return errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, entry.FileInfo().Mode().Perm()))
	}
}
