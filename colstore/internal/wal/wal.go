// Package wal frames the records of the write-ahead log. See docs/formats/log.md.
//
// Invariants:
//   - A header is written only once every record before it is synced. So damage
//     that a sound header follows is corruption, and only the end can be torn.
//   - A synced record is followed at once by a seal: a header with no payload, which
//     vouches for the last record. A seal may be torn, so nothing else depends on it.
//   - A record's checksum covers the log's number and the record's offset, so
//     bytes of another log, or from another place, never pass for a record.
package wal

import (
	"encoding/binary"

	"github.com/halitedb/halite/colstore/internal/wire"
)

const (
	// The first record of a log holds the magic and the version.
	magic   = "HALITEwl"
	version = 1

	// A header is: offset (8), payload length (4), payload checksum (4),
	// checksum of the log's number and those three (4).
	headerSize = 20
	sealSize   = headerSize
)

var le = binary.LittleEndian

func headerChecksum(number uint64, header []byte) uint32 {
	return wire.Checksum(uint32(number), header[:headerSize-4])
}

// isHeader reports whether b starts with the header of a record at offset.
func isHeader(b []byte, number uint64, offset int64) bool {
	return le.Uint64(b) == uint64(offset) && le.Uint32(b[headerSize-4:]) == headerChecksum(number, b)
}
