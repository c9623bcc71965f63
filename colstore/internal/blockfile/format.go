// Package blockfile is the container of every store file: checksummed blocks,
// an index of their first keys, and a cache of parsed blocks. What a block holds
// is up to the format built on it. See docs/formats/block-file.md.
//
// Invariants:
//   - Every byte of a file is under a checksum, verified whenever it is read.
//   - Data blocks are numbered from zero in key order. Extra blocks have no key,
//     may lie between them, and are numbered apart.
package blockfile

const (
	magic = "HALITEbf"
	// version covers the container and the formats inside it.
	version = 1

	checksumSize = 4
	// The footer is: content sum (4), index length (4), version (4), checksum (4),
	// magic (8).
	footerSize = 24
)

// extraBlock is the low bit of an index entry, set if the block has no key.
const extraBlock = 1
