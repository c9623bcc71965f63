package keys

import (
	"bytes"
	"encoding/hex"

	"github.com/cespare/xxhash/v2"
)

const (
	// HashName names the hash behind [Bucket] and [HashPrefixed]: XXH64 with seed 0.
	HashName = "xxh64"

	hashPrefixSize = 4 // hex digits
	hashPrefixes   = 1 << (4 * hashPrefixSize)
)

// Bucket returns the key's hash modulo buckets, which must be positive.
func Bucket(key []byte, buckets int) int { return int(xxhash.Sum64(key) % uint64(buckets)) }

// HashPrefixed returns key behind the first four hex digits of its hash. Such keys
// spread evenly and can still be looked up, but their order is lost. Bytes appended
// to the result stay together, and in order, under the one prefix.
func HashPrefixed(key []byte) []byte {
	return append(appendHashPrefix(make([]byte, 0, hashPrefixSize+len(key)), hashPrefixOf(key)), key...)
}

// CutHashPrefix undoes [HashPrefixed], and fails if the prefix is not the hash of
// all the rest.
func CutHashPrefix(prefixed []byte) ([]byte, error) {
	key := prefixed[min(hashPrefixSize, len(prefixed)):]
	if !bytes.HasPrefix(prefixed, appendHashPrefix(nil, hashPrefixOf(key))) {
		return nil, invalid("key %.64q does not begin with its hash", prefixed)
	}
	return key, nil
}

// HashSplits returns the split keys that give a new table of hash-prefixed keys
// that many equal regions, or one for each of the 65,536 prefixes if that is fewer.
func HashSplits(regions int) (splits [][]byte) {
	regions = min(regions, hashPrefixes)
	for i := 1; i < regions; i++ {
		splits = append(splits, appendHashPrefix(nil, uint16(i*hashPrefixes/regions)))
	}
	return splits
}

func hashPrefixOf(key []byte) uint16 { return uint16(xxhash.Sum64(key) >> 48) }

func appendHashPrefix(dst []byte, prefix uint16) []byte {
	return hex.AppendEncode(dst, []byte{byte(prefix >> 8), byte(prefix)})
}
