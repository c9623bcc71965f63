package trackfile

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/codec"
)

const (
	// minSharedValues is the size below which values are no larger than an entryID.
	minSharedValues = 3
	// minEntryCost keeps a short column out of the dictionary until it is common,
	// since each entry makes IDs longer and may cost a reader another block.
	minEntryCost = 32
)

// valueSharer codes values, and finds the columns that are stored already. The
// upper buckets of a histogram usually all hold the same counts, and many series
// are the same constant.
type valueSharer struct {
	dictionaryBuilder
	encoder codec.Encoder
	own     []byte
}

// encode returns a part that lasts until the next call.
func (s *valueSharer) encode(run *column.Run) part {
	s.own = s.encoder.AppendValues(s.own[:0], run)
	if len(s.own) < minSharedValues {
		return part{own: s.own}
	}
	hash := xxhash.Sum64(s.own)
	if id, ok := s.byHash[hash]; ok && bytes.Equal(s.column(id), s.own) {
		return part{entry: id}
	}
	if s.isWorthAdding(hash, max(len(s.own), minEntryCost), len(s.own)) {
		return part{entry: s.add(hash, s.own)}
	}
	return part{own: s.own}
}
