package trackfile

import (
	"encoding/binary"
	"math"
	"sync"
	"unsafe"

	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
	"github.com/halitedb/halite/colstore/internal/wire"
)

const (
	maxKeyLen = 20
	// A key is stored as big-endian words, of which the first may be short.
	wordLen     = 8
	maxKeyWords = (maxKeyLen + wordLen - 1) / wordLen

	// A block ends at either limit. Both keep a cache miss to a few microseconds.
	blockTracks = 128
	blockSize   = 16 << 10
)

// The parts of a track, in the order in which they are stored.
const (
	timesPart = iota
	valuesPart
	deletedPart
	partCount

	// The parts before this one have a dictionary.
	sharedParts = deletedPart
)

// part is a piece of a track: an entry of a dictionary, bytes of its own, or both.
type part struct {
	entry entryID
	own   []byte
}

func firstWordLen(keyLen int) int { return (keyLen-1)%wordLen + 1 }

// blockBuilder gathers the tracks of one data block. Its directory is stored by
// column, so that whatever neighbours have in common takes next to no space.
type blockBuilder struct {
	firstKey  []byte
	keyWords  [maxKeyWords][]int64
	entries   [sharedParts][]int64
	sizes     [partCount][]int64
	data      []byte
	sequences intseq.Encoder
}

func (b *blockBuilder) len() int { return len(b.keyWords[0]) }

func (b *blockBuilder) isFull() bool { return b.len() == blockTracks || len(b.data) >= blockSize }

func (b *blockBuilder) add(key []byte, parts *[partCount]part) {
	if b.len() == 0 {
		b.firstKey = append(b.firstKey[:0], key...)
	}
	var padded [maxKeyWords * wordLen]byte
	padding := wordLen - firstWordLen(len(key))
	copy(padded[padding:], key)
	for i := range (padding + len(key)) / wordLen {
		b.keyWords[i] = append(b.keyWords[i], int64(binary.BigEndian.Uint64(padded[i*wordLen:])))
	}
	for i := range parts {
		if i < sharedParts {
			b.entries[i] = append(b.entries[i], int64(parts[i].entry))
		}
		b.sizes[i] = append(b.sizes[i], int64(len(parts[i].own)))
		b.data = append(b.data, parts[i].own...)
	}
}

// finish adds the block to dst and empties the builder.
func (b *blockBuilder) finish(dst []byte) []byte {
	dst = append(dst, byte(b.len()-1))
	for _, columns := range [...][][]int64{b.keyWords[:], b.entries[:], b.sizes[:]} {
		for i, column := range columns {
			if len(column) > 0 {
				dst, columns[i] = b.sequences.AppendSized(dst, column), column[:0]
			}
		}
	}
	dst, b.data = append(dst, b.data...), b.data[:0]
	return dst
}

// block is a data block with its directory decoded.
type block struct {
	keyLen int
	keys   []byte
	tracks []trackInfo
	data   []byte
}

type trackInfo struct {
	entries [sharedParts]entryID
	ends    [partCount]uint32 // in data; a part starts where the one before ends
}

func (b *block) key(i int) []byte { return b.keys[i*b.keyLen:][:b.keyLen:b.keyLen] }

func (b *block) lastKey() []byte { return b.key(len(b.tracks) - 1) }

// own returns the bytes that track i holds itself for one of its parts.
func (b *block) own(i, part int) []byte {
	var start uint32
	if part > 0 {
		start = b.tracks[i].ends[part-1]
	} else if i > 0 {
		start = b.tracks[i-1].ends[partCount-1]
	}
	return b.data[start:b.tracks[i].ends[part]]
}

// directoryDecoder is the scratch space for decoding a block's directory.
type directoryDecoder struct {
	sequences intseq.Decoder
	column    [math.MaxUint8 + 1]int64
}

var directoryDecoders = sync.Pool{New: func() any { return new(directoryDecoder) }}

// next decodes a column of n elements, which lasts until the next call.
func (d *directoryDecoder) next(in *wire.Decoder, n int) []int64 {
	if intseq.Decode(&d.sequences, d.column[:n], in.Bytes(), 0) != nil {
		in.Fail()
	}
	return d.column[:n]
}

// parseBlock also returns the memory that the block holds.
func parseBlock(payload []byte, keyLen int) (*block, int, error) {
	d := directoryDecoders.Get().(*directoryDecoder)
	defer directoryDecoders.Put(d)
	in := wire.NewDecoder(payload)
	n := int(in.Byte()) + 1
	b := &block{keyLen: keyLen, keys: make([]byte, n*keyLen+wordLen), tracks: make([]trackInfo, n)}

	// A short word spills over bytes that are written later.
	for at, size := 0, firstWordLen(keyLen); at < keyLen; at, size = at+size, wordLen {
		for i, word := range d.next(&in, n) {
			binary.BigEndian.PutUint64(b.keys[i*keyLen+at:], uint64(word)<<(8*(wordLen-size)&63))
		}
	}
	var allBits int64
	for part := range sharedParts {
		for i, entry := range d.next(&in, n) {
			b.tracks[i].entries[part], allBits = entryID(entry), allBits|entry
		}
	}
	for part := range partCount {
		for i, size := range d.next(&in, n) {
			b.tracks[i].ends[part], allBits = uint32(size), allBits|size
		}
	}
	var end uint64
	for i := range b.tracks {
		for part, size := range &b.tracks[i].ends {
			end += uint64(size)
			b.tracks[i].ends[part] = uint32(end)
		}
	}
	if b.data = in.Take(end); in.Err() != nil || in.Len() > 0 || uint64(allBits)|end > math.MaxUint32 {
		return nil, 0, wire.ErrMalformed
	}
	return b, int(unsafe.Sizeof(*b)) + cap(payload) + len(b.keys) + n*int(unsafe.Sizeof(trackInfo{})), nil
}
