package scenarios

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"reprobe/internal/repofiles"
	"reprobe/internal/util/limitfile"
)

// A bundle is a gzipped tar archive: the manifest, then the fixture's files in order.
const (
	bundleVersion  = 1
	manifestName   = "bundle.json"
	bundledFixture = "fixture/"
	// The definition with every alias expanded and every character escaped.
	maxManifestBytes = 128 << 20
)

type manifest struct {
	Version    int         `json:"version"`
	Scenario   *Scenario   `json:"scenario"`
	Definition *Definition `json:"definition,omitempty"`
}

// Hash identifies the definition as it now stands, and the fixture unless that is a "repo:" path.
func (s *Scenario) Hash() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(s) // strings and numbers always encode
	if !s.live() {
		hash.Write(s.filesDigest())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// FilesHash changes with the fixture's files, also where Hash leaves them out.
func (s *Scenario) FilesHash() string { return hex.EncodeToString(s.filesDigest()) }

// SetupDigest identifies what runs with the network before any trial: the setup command and the Dockerfile, with the
// image and the fixture that they run on. It is empty if there is neither.
func (s *Scenario) SetupDigest() string {
	if len(s.Setup) == 0 && s.DockerfileText == "" {
		return ""
	}
	fixture := []byte(s.Fixture)
	if !s.live() {
		fixture = s.filesDigest()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", s.Setup, s.DockerfileText, s.Image, fixture)))
}

// fixtureDigest remembers the digest of one slice, as a variant may have other Files.
type fixtureDigest struct {
	files []File
	sum   []byte
}

func (s *Scenario) rememberDigest() {
	if !s.live() {
		s.digest = fixtureDigest{s.Files, s.filesDigest()}
	}
}

func (s *Scenario) filesDigest() []byte {
	if known := s.digest.files; len(known) > 0 && len(known) == len(s.Files) && &known[0] == &s.Files[0] {
		return s.digest.sum
	}
	hash := sha256.New()
	for _, f := range s.Files {
		if f.onDisk == "" {
			f.sum = sha256.Sum256(f.Data)
		}
		fmt.Fprintf(hash, "%q %o %q %x\n", f.Path, f.Mode, f.Link, f.sum)
	}
	return hash.Sum(nil)
}

// Bundle returns the scenario as one archive, the same for the same scenario. It holds no path of
// this host, and none of the files of a "repo:" fixture.
func (s *Scenario) Bundle() ([]byte, error) {
	definition, err := json.Marshal(manifest{bundleVersion, s, s.Definition})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	err = writeEntry(archive, manifestName, File{Mode: 0o644, Data: definition})
	files := map[bool][]File{false: s.Files, true: s.repository}[s.Job != nil]
	for i := 0; i < len(files) && !s.live() && err == nil; i++ {
		err = writeEntry(archive, bundledFixture+files[i].Path, files[i])
	}
	if err := cmp.Or(err, archive.Close(), compressor.Close()); err != nil {
		return nil, fmt.Errorf("bundle scenario %s: %w", s.Name, err)
	}
	return out.Bytes(), nil
}

func writeEntry(archive *tar.Writer, name string, f File) error {
	data, err := f.Read()
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(f.Mode), Size: int64(len(data))}
	if f.Link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.Link
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}

var errNewerBundle = errors.New("the scenario's bundle was written by a newer Reprobe; upgrade Reprobe")

// Unbundle is the reverse of Bundle. It reads a "repo:" fixture afresh from the checkout at repoRoot.
// A bundle may come from anyone's pull request, so it is checked like a scenario's file.
func Unbundle(data []byte, repoRoot string) (*Scenario, error) {
	s, err := readBundle(data)
	if errors.Is(err, errNewerBundle) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the scenario's bundle is damaged (%w); restore it, or export it again", err)
	}
	l := linter{s: s, file: "scenario " + s.Name}
	l.checkDefinition()
	if (!s.live() && l.checkDepth() || s.live() && l.readFixture(origin{repoRoot: repoRoot})) && l.readJob() {
		l.checkFixture()
	}
	if err := asError(l.faults); err != nil {
		return nil, err
	}
	s.rememberDigest()
	return s, nil
}

func readBundle(data []byte) (*Scenario, error) {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(stream)
	s, err := readManifest(archive)
	if err != nil {
		return nil, err
	}
	var tally repofiles.Tally
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.CopyN(io.Discard, stream, 1) // gzip compares its checksum at the very end
			if errors.Is(err, io.EOF) {
				return s, nil
			}
			return nil, cmp.Or(err, errors.New("data follows the archive"))
		} else if err != nil {
			return nil, err
		}
		name, ok := strings.CutPrefix(header.Name, bundledFixture)
		inOrder := len(s.Files) == 0 || s.Files[len(s.Files)-1].Path < name
		isFile := header.Typeflag == tar.TypeReg && header.Linkname == "" || header.Typeflag == tar.TypeSymlink
		if !ok || !isFile || !inOrder || !isFixturePath(name) || s.live() {
			return nil, fmt.Errorf("unexpected entry %q", header.Name)
		}
		if err := cmp.Or(s.obstacle(name), tally.Add(name, header.Size)); err != nil {
			return nil, err
		}
		file := File{Path: name, Mode: fs.FileMode(header.Mode).Perm(), Link: header.Linkname}
		if file.Link == "" {
			file.Size, file.Data = header.Size, make([]byte, header.Size)
		}
		if _, err := io.ReadFull(archive, file.Data); err != nil {
			return nil, err
		}
		s.Files = append(s.Files, file)
	}
}

func readManifest(archive *tar.Reader) (*Scenario, error) {
	header, err := archive.Next()
	if err != nil {
		return nil, err
	}
	if header.Size > maxManifestBytes {
		return nil, &limitfile.TooLargeError{Name: manifestName, Limit: maxManifestBytes}
	}
	var m manifest
	err = json.NewDecoder(archive).Decode(&m)
	switch {
	case m.Version > bundleVersion || m.Scenario != nil && m.Scenario.Version > formatVersion:
		return nil, errNewerBundle
	case err != nil:
		return nil, err
	case header.Name != manifestName || m.Scenario == nil:
		return nil, errors.New("it has no manifest")
	}
	m.Scenario.Definition = m.Definition
	return m.Scenario, nil
}
