package scenarios

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"
)

// Stores and exported suites pin this hash, so it must be the same in every release.
func TestHashIsStable(t *testing.T) {
	const want = "09ff47f49d4c67281db2206480273d2546ba7526e7b92c2237df8a42c695e15a"
	if got := mustLoad(t, writeScenario(t, minimal, nil)).Hash(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestABundleIsTheSameWhereverItIsMade(t *testing.T) {
	first, firstErr := mustLoad(t, writeScenario(t, minimal, nil)).Bundle()
	second, secondErr := mustLoad(t, writeScenario(t, "# moved\n"+minimal, nil)).Bundle()
	if must(t, firstErr, secondErr); !bytes.Equal(first, second) {
		t.Error("the bundles differ")
	}
}

func TestDamageToABundleIsNeverMissed(t *testing.T) {
	s := mustLoad(t, writeScenario(t, minimal, nil))
	bundle, err := s.Bundle()
	must(t, err)
	for i := range bundle {
		if _, err := Unbundle(bundle[:i], ""); err == nil {
			t.Fatalf("the first %d of %d bytes passed", i, len(bundle))
		}
		flipped := bytes.Clone(bundle)
		flipped[i] ^= 0x10
		if got, err := Unbundle(flipped, ""); err == nil && got.Hash() != s.Hash() {
			t.Fatalf("a change to byte %d gave another scenario", i)
		}
	}
}

func TestACraftedBundleIsCheckedLikeAFile(t *testing.T) {
	s := mustLoad(t, writeScenario(t, minimal, nil))
	craft := func(m manifest, files ...File) []byte {
		var out bytes.Buffer
		compressor := gzip.NewWriter(&out)
		archive := tar.NewWriter(compressor)
		definition, err := json.Marshal(m)
		must(t, err, writeEntry(archive, manifestName, File{Data: definition}), writeEntry(archive, "fixture/README.md", File{}))
		for _, f := range files {
			must(t, writeEntry(archive, bundledFixture+f.Path, f))
		}
		must(t, archive.Close(), compressor.Close())
		return out.Bytes()
	}
	sound, escaping := manifest{Version: bundleVersion, Scenario: s}, *s
	escaping.Canaries = map[string]Canary{"a": {File: "../../etc/x"}}
	_, err := Unbundle(craft(sound, File{Path: "a/b"}), "")
	must(t, err)
	for want, bundle := range map[string][]byte{
		`unexpected entry "fixture/a/../../b"`:     craft(sound, File{Path: "a/../../b"}),
		`unexpected entry "fixture/a/.git/config"`: craft(sound, File{Path: "a/.git/config"}),
		`unexpected entry "fixture/a"`:             craft(sound, File{Path: "a"}, File{Path: "a"}),
		"a/b is below a":                           craft(sound, File{Path: "a", Link: "/etc"}, File{Path: "a/b"}),
		"must be one file in the workspace":        craft(manifest{Version: bundleVersion, Scenario: &escaping}),
		"upgrade Reprobe":                          craft(manifest{Version: bundleVersion + 1, Scenario: s}),
	} {
		_, err := Unbundle(bundle, "")
		wantError(t, err, want)
	}
}
