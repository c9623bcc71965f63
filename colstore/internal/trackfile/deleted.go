package trackfile

import (
	"encoding/binary"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// appendSpans writes each span as its distance from the one before and its length.
func appendSpans(dst []byte, spans []column.Span) []byte {
	var last int64
	for _, s := range spans {
		dst = binary.AppendUvarint(binary.AppendVarint(dst, s.From-last), uint64(s.To-s.From))
		last = s.To
	}
	return dst
}

func readSpans(dst []column.Span, src []byte) ([]column.Span, error) {
	in := wire.NewDecoder(src)
	for last := int64(0); in.Len() > 0; {
		from := last + in.Varint()
		last = from + int64(in.Uvarint())
		dst = append(dst, column.Span{From: from, To: last})
	}
	return dst, in.Err()
}
