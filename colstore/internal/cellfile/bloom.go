package cellfile

import "github.com/zeebo/xxh3"

// All of a key's bits lie in one cache line. About 1% of absent keys pass.
const (
	bloomBitsPerKey = 10
	bloomProbes     = 6
	bloomLine       = 64
)

// Bloom is what a file's filter knows. It is stored as the meta's first byte.
type Bloom uint8

// The kinds of filter.
const (
	RowBloom Bloom = iota
	// ColumnBloom knows rows, each column of a row, and the rows that have range
	// tombstones.
	ColumnBloom
	NoBloom
)

func hashColumn(rowHash uint64, qualifier []byte) uint64 { return xxh3.HashSeed(qualifier, rowHash) }

func hashRanges(rowHash uint64) uint64 { return ^rowHash }

// bloom is a Bloom filter over hashes. An empty one passes everything.
type bloom []byte

// HashRow returns the hash that MayContain takes.
func HashRow(row []byte) uint64 { return xxh3.Hash(row) }

func newBloom(hashes []uint64) bloom {
	b := make(bloom, (len(hashes)*bloomBitsPerKey/(bloomLine*8)+1)*bloomLine)
	for _, hash := range hashes {
		line, probe := b.line(hash), uint32(hash)
		for range bloomProbes {
			line[probe>>26] |= 1 << (probe >> 23 & 7)
			probe *= 0x9e3779b9
		}
	}
	return b
}

func (b bloom) line(hash uint64) *[bloomLine]byte {
	return (*[bloomLine]byte)(b[hash>>32*uint64(len(b)/bloomLine)>>32*bloomLine:])
}

func (b bloom) mayContain(hash uint64) bool {
	if len(b) < bloomLine {
		return true
	}
	line, probe := b.line(hash), uint32(hash)
	for range bloomProbes {
		if line[probe>>26]&(1<<(probe>>23&7)) == 0 {
			return false
		}
		probe *= 0x9e3779b9
	}
	return true
}
