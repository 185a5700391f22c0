package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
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
				return extract(tar.NewReader(archive), dir)
			}
		}
	}
	return fmt.Errorf("its program does not hold %s", asset)
}

func extract(archive *tar.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Typeflag == tar.TypeDir:
			continue
		case entry.Typeflag != tar.TypeReg:
			return fmt.Errorf("%s in its archive is not a regular file", entry.Name)
		}
		data, err := io.ReadAll(archive)
		if err = errors.Join(err, root.MkdirAll(path.Dir(entry.Name), 0o755), root.WriteFile(entry.Name, data, entry.FileInfo().Mode().Perm())); err != nil {
			return err
		}
	}
}
