package images

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"reprobe/internal/engine"
)

func TestAnAgentsArchiveKeepsLinksAndTakesTheImagesNode(t *testing.T) {
	dir := t.TempDir()
	var archive bytes.Buffer
	var got []string
	err := errors.Join(
		os.Mkdir(filepath.Join(dir, "bin"), 0o700),
		os.Symlink("../program", filepath.Join(dir, "bin", "cli")),
		os.WriteFile(filepath.Join(dir, "program"), []byte("code"), 0o700),
		os.WriteFile(filepath.Join(dir, nodeFile), []byte("host's"), 0o700),
		writeAgent(&archive, "a", dir, []byte("image's")),
		engine.WalkTar(&archive, func(h *tar.Header, content io.Reader) error {
			data, err := io.ReadAll(content)
			got = append(got, fmt.Sprintf("%s %.4s %s%s", h.Name, h.FileInfo().Mode(), h.Linkname, data))
			return err
		}))
	want := []string{"a drwx ", "a/bin drwx ", "a/bin/cli Lrwx ../program", "a/program -rwx code", "a/node -rwx image's"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
