package workspace

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"reprobe/internal/paths"
	"reprobe/internal/supervisor"
	"reprobe/scenarios"
)

// The repository is written here rather than by git: the host needs no git, none of the user's
// git settings or hooks take part, and a trial saves three processes.

// checkStat and trustctime make git compare only size and modification time with its index.
const gitConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	checkStat = minimal
	trustctime = false
[user]
	name = Developer
	email = developer@reprobe.invalid
[remote "origin"]
	url = ` + scenarios.RemoteURL + `
	fetch = +refs/heads/*:refs/remotes/origin/*
`

// Branch is the file that names the repository's latest commit.
const Branch = paths.Workspace + "/.git/refs/heads/main"

// IsOfCommit reports whether a file of an overlay is needed to make its commit the current one.
func IsOfCommit(name string) bool {
	return name == Branch || name == gitPath("index") || strings.HasPrefix(name, gitPath("objects")+"/")
}

type objectID [sha1.Size]byte

// entry is a tracked file.
type entry struct {
	path string
	mode uint32
	size int
	id   objectID
}

func newEntry(name string, f scenarios.File, data []byte) entry {
	mode := uint32(0o100644)
	if f.Link != "" {
		mode = 0o120000
	} else if f.Mode&0o100 != 0 {
		mode = 0o100755
	}
	return entry{path: name, mode: mode, size: len(data), id: blobObject.id(data)}
}

// staticFiles are the parts of .git that no trial changes.
func staticFiles(fixture []scenarios.File) ([]supervisor.File, error) {
	blobs := packWriter{objects: map[objectID]packed{}}
	for _, f := range fixture {
		data, err := content(f)
		if err != nil {
			return nil, err
		}
		blobs.add(blobObject, data)
	}
	return append([]supervisor.File{
		gitFile("HEAD", []byte("ref: refs/heads/main\n")),
		gitFile("config", []byte(gitConfig)),
		folder(gitPath("hooks")),
	}, blobs.files()...), nil
}

var literalPattern = strings.NewReplacer(`\`, `\\`, "[", `\[`, "*", `\*`, "?", `\?`, " ", `\ `)

// commit returns the rest of .git: one commit of the fixture with the tracked files laid over it.
func (b *Base) commit(tracked []supervisor.File, untracked []scenarios.File) ([]supervisor.File, objectID) {
	objects := packWriter{objects: map[objectID]packed{}}
	var exclude strings.Builder
	replaced := map[string]bool{}
	for _, f := range untracked {
		if name := relative(f.Path); name != f.Path {
			replaced[name] = true
			fmt.Fprintf(&exclude, "/%s\n", literalPattern.Replace(name))
		}
	}
	var entries []entry
	for _, f := range tracked {
		name := relative(f.Path)
		if name == f.Path {
			continue // it is in the home folder
		}
		replaced[name] = true
		objects.add(blobObject, f.Data)
		entries = append(entries, newEntry(name, scenarios.File{Mode: f.Mode}, f.Data))
	}
	for _, e := range b.entries {
		if !replaced[e.path] {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.path, b.path) })

	head := objects.add(commitObject, b.commitOf(writeTree(&objects, entries, "")))
	files := objects.files()
	if b.Steady {
		files = append(files, gitFile("config", []byte(strings.Replace(gitConfig, "[user]", "\tabbrev = 4\n[user]", 1))))
	}
	return append(files,
		gitFile("refs/heads/main", fmt.Appendf(nil, "%x\n", head)),
		gitFile("info/exclude", []byte(exclude.String())),
		gitFile("index", index(entries))), head
}

// commitOf returns the text of a commit. For a steady one it tries later times, 65,536 on average, until the id starts as it should.
func (b *Base) commitOf(tree objectID) []byte {
	const who = "Developer <developer@reprobe.invalid>"
	start := fmt.Appendf(nil, "tree %x\nauthor %s %d +0000\ncommitter %s ", tree, who, fixtureTime.Unix(), who)
	for at := fixtureTime.Unix(); ; at++ {
		text := append(strconv.AppendInt(start, at, 10), " +0000\n\nInitial commit\n"...)
		if id := commitObject.id(text); !b.Steady || id[0] == 0x7c && id[1] == 0x3e {
			return text
		}
	}
}

// writeTree stores the folder that holds entries, which all start with prefix.
func writeTree(objects *packWriter, entries []entry, prefix string) objectID {
	var tree bytes.Buffer
	for len(entries) > 0 {
		name, _, isFolder := strings.Cut(entries[0].path[len(prefix):], "/")
		mode, id, count := entries[0].mode, entries[0].id, 1
		if isFolder {
			inner := prefix + name + "/"
			for count < len(entries) && strings.HasPrefix(entries[count].path, inner) {
				count++
			}
			mode, id = 0o40000, writeTree(objects, entries[:count], inner)
		}
		fmt.Fprintf(&tree, "%o %s\x00%s", mode, name, id[:])
		entries = entries[count:]
	}
	return objects.add(treeObject, tree.Bytes())
}

// index encodes version 2 of git's index.
func index(entries []entry) []byte {
	out := appendWords([]byte("DIRC"), 2, uint32(len(entries)))
	seconds := uint32(fixtureTime.Unix())
	for _, e := range entries {
		start := len(out)
		out = appendWords(out, seconds, 0, seconds, 0, 0, 0, e.mode, 0, 0, uint32(e.size))
		out = append(out, e.id[:]...)
		out = binary.BigEndian.AppendUint16(out, uint16(min(len(e.path), 0xfff)))
		out = append(out, e.path...)
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	return appendChecksum(out)
}

func gitPath(name string) string { return path.Join(paths.Workspace, ".git", name) }

// gitFile has no fixed time: git distrusts an index that is no newer than the files in it.
func gitFile(name string, data []byte) supervisor.File {
	return supervisor.File{Path: gitPath(name), Mode: 0o644, Data: data}
}

func folder(at string) supervisor.File { return supervisor.File{Path: at, Mode: fs.ModeDir | 0o755} }
