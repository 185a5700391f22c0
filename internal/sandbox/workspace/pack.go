package workspace

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sort"
	"sync"

	"reprobe/internal/supervisor"
)

type objectKind struct {
	name string
	code byte
}

var (
	commitObject = objectKind{"commit", 1}
	treeObject   = objectKind{"tree", 2}
	blobObject   = objectKind{"blob", 3}
)

func (k objectKind) id(data []byte) objectID {
	hash := sha1.New()
	fmt.Fprintf(hash, "%s %d\x00", k.name, len(data))
	hash.Write(data)
	return objectID(hash.Sum(nil))
}

// A compressor holds a megabyte of tables, too much to allocate for every object.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // fails only on an unknown level
	return w
}}

// packWriter builds a git pack and its index: two files, however many objects.
type packWriter struct {
	body    bytes.Buffer
	objects map[objectID]packed
}

type packed struct{ offset, crc uint32 }

const packHeaderSize = 12

func (p *packWriter) add(kind objectKind, data []byte) objectID {
	id := kind.id(data)
	if _, ok := p.objects[id]; ok {
		return id
	}
	start := p.body.Len()
	head := kind.code<<4 | byte(len(data)&0xf)
	for rest := len(data) >> 4; rest > 0; rest >>= 7 {
		p.body.WriteByte(head | 0x80)
		head = byte(rest & 0x7f)
	}
	p.body.WriteByte(head)

	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&p.body)
	_, _ = compressor.Write(data) // a bytes.Buffer takes every write
	_ = compressor.Close()

	p.objects[id] = packed{uint32(packHeaderSize + start), crc32.ChecksumIEEE(p.body.Bytes()[start:])}
	return id
}

func (p *packWriter) files() []supervisor.File {
	pack := appendChecksum(append(appendWords([]byte("PACK"), 2, uint32(len(p.objects))), p.body.Bytes()...))
	checksum := pack[len(pack)-sha1.Size:]

	ids := slices.SortedFunc(maps.Keys(p.objects), func(a, b objectID) int { return bytes.Compare(a[:], b[:]) })
	idx := appendWords([]byte("\xfftOc"), 2)
	for firstByte := range 256 {
		upTo := sort.Search(len(ids), func(i int) bool { return int(ids[i][0]) > firstByte })
		idx = appendWords(idx, uint32(upTo))
	}
	for _, id := range ids {
		idx = append(idx, id[:]...)
	}
	for _, id := range ids {
		idx = appendWords(idx, p.objects[id].crc)
	}
	for _, id := range ids {
		idx = appendWords(idx, p.objects[id].offset)
	}
	name := fmt.Sprintf("objects/pack/pack-%x", checksum)
	return []supervisor.File{gitFile(name+".pack", pack), gitFile(name+".idx", appendChecksum(append(idx, checksum...)))}
}

func appendWords(out []byte, words ...uint32) []byte {
	for _, w := range words {
		out = binary.BigEndian.AppendUint32(out, w)
	}
	return out
}

func appendChecksum(data []byte) []byte {
	sum := sha1.Sum(data)
	return append(data, sum[:]...)
}
