package keys

import (
	"encoding/binary"
	"math"
)

// AppendReversedTimestamp adds the eight big-endian bytes of MaxInt64 - timestamp,
// which is how HBase's users put the newest row first. In a composite key, use a
// descending [Time] or [Int].
func AppendReversedTimestamp(dst []byte, timestamp int64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.MaxInt64-uint64(timestamp))
}

// CutReversedTimestamp takes a reversed timestamp off the end of a key.
func CutReversedTimestamp(key []byte) (before []byte, timestamp int64, err error) {
	at := len(key) - numberSize
	if at < 0 {
		return nil, 0, invalid("key %q is too short to end in a timestamp", key)
	}
	return key[:at], int64(math.MaxInt64 - binary.BigEndian.Uint64(key[at:])), nil
}
