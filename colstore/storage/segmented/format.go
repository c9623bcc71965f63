package segmented

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/halitedb/halite/colstore/storage"
)

const (
	magic   = "HALITEsg"
	version = 1

	// Where the fields of a header start. The checksum covers the file's name and all
	// that follows the field.
	checksumAt = 8
	versionAt  = 12
	kindAt     = 16
	writerAt   = 20
	offsetAt   = 28
	headerSize = 36
)

// The kinds of segment.
const (
	kindData = 1
	kindSeal = 2
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type header struct {
	kind   uint32
	writer uint64 // random, so that no two writers put the same bytes
	offset int64  // of the payload in the log
}

type segment struct {
	header
	payload []byte
}

func (s segment) end() int64 { return s.offset + int64(len(s.payload)) }

// newSegment starts a segment in buf. The caller appends the payload.
func newSegment(buf []byte) []byte { return append(buf[:0], make([]byte, headerSize)...) }

func finishSegment(data []byte, name string, h header) []byte {
	copy(data, magic)
	le.PutUint32(data[versionAt:], version)
	le.PutUint32(data[kindAt:], h.kind)
	le.PutUint64(data[writerAt:], h.writer)
	le.PutUint64(data[offsetAt:], uint64(h.offset))
	le.PutUint32(data[checksumAt:], checksum(name, data))
	return data
}

func checksum(name string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(name), castagnoli), castagnoli, data[versionAt:])
}

func decodeSegment(name string, data []byte) (segment, error) {
	if len(data) < headerSize || string(data[:checksumAt]) != magic || le.Uint32(data[checksumAt:]) != checksum(name, data) {
		return segment{}, &storage.CorruptionError{File: name, Cause: errors.New("the segment fails its checksum")}
	}
	if v := le.Uint32(data[versionAt:]); v != version {
		return segment{}, &storage.VersionError{File: name, Version: v, Known: version}
	}
	h := header{le.Uint32(data[kindAt:]), le.Uint64(data[writerAt:]), int64(le.Uint64(data[offsetAt:]))}
	if h.kind != kindData && h.kind != kindSeal || h.offset < 0 || h.offset > math.MaxInt64/2 {
		return segment{}, &storage.CorruptionError{File: name, Cause: errors.New("the segment's header makes no sense")}
	}
	return segment{h, data[headerSize:]}, nil
}
