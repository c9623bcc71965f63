package trackfile

import (
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// Reader is an open track file, read through Cursors. It is safe for concurrent use.
type Reader struct {
	file         *blockfile.Reader
	keyLen       int
	base         int64 // the time from which every column of times counts
	dictionaries [sharedParts]dictionary
}

// NewReader returns a Reader of file. It does no I/O.
func NewReader(file *blockfile.Reader) (*Reader, error) {
	meta := wire.NewDecoder(file.Meta())
	r := &Reader{file: file, keyLen: int(meta.Byte()), base: meta.Varint()}
	pages := 0
	for i := range r.dictionaries {
		r.dictionaries[i] = readDictionary(&meta, pages)
		pages += len(r.dictionaries[i].lastIDs)
	}
	if meta.Err() != nil || meta.Len() > 0 || pages != file.Extras() ||
		r.keyLen > maxKeyLen || r.keyLen == 0 && file.Blocks() > 0 {
		return nil, file.Corrupt(nil, wire.ErrMalformed)
	}
	return r, nil
}

func (r *Reader) loadBlock(i int, fillCache bool) (*block, error) {
	return blockfile.Load(r.file, r.file.Block(i), fillCache, func(payload []byte) (*block, int, error) {
		return parseBlock(payload, r.keyLen)
	})
}
