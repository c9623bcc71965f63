// Package cellfile is the format of files that hold ordinary cells: sorted
// entries in prefix-compressed blocks, and a Bloom filter over their rows. See
// docs/formats/cell-file.md.
package cellfile

import (
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// An entry starts with a byte of these flags. A reader refuses the other bit.
const (
	kindMask       = 0b00011
	sameRow        = 0b00100
	sameTime       = 0b01000
	absoluteTime   = 0b10000   // the time is coded against zero, as at a restart
	newExpression  = 0b100000  // a visibility expression is spelled out
	sameExpression = 0b1000000 // it has the one last spelled out since the restart
	knownFlags     = kindMask | sameRow | sameTime | absoluteTime | newExpression | sameExpression
)

// hasLabelled is set in the first byte of the meta if any entry has an expression.
const hasLabelled = 0x80

// restartInterval is the number of entries between those that are written in
// full, where a search can begin.
const restartInterval = 16

// Within a row, a block ends at this multiple of the block size, up to a limit.
const (
	wideRowBlocks   = 8
	maxWideRowBlock = 64 << 10
)

// appendIndexKey adds e's position to dst, or its row's if it starts that. The row
// leads and has its length last, so that neighbouring keys share a prefix.
func appendIndexKey(dst []byte, e *cell.Entry, startsRow bool) []byte {
	dst = append(dst, e.Row...)
	if !startsRow {
		dst = append(append(dst, 1), e.Qualifier...)
	}
	return le.AppendUint32(dst, uint32(len(e.Row)))
}

// parseIndexKey returns an entry at the key's position.
func parseIndexKey(key []byte) (cell.Entry, error) {
	end := len(key) - 4
	if end < 0 || int64(le.Uint32(key[end:])) > int64(end) {
		return cell.Entry{}, wire.ErrMalformed
	}
	rowLen := int(le.Uint32(key[end:]))
	e := cell.Entry{Row: key[:rowLen:rowLen]}
	if rowLen < end {
		e.Kind, e.Qualifier = cell.Put, key[rowLen+1:end]
	}
	return e, nil
}
