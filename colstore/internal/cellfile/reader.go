package cellfile

import (
	"bytes"
	"sort"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// Reader reads a cell file. It is safe for concurrent use.
type Reader struct {
	file     *blockfile.Reader
	knows    Bloom
	filter   bloom
	labelled bool
}

// NewReader checks the index of file.
func NewReader(file *blockfile.Reader) (*Reader, error) {
	for i := range file.Blocks() {
		if _, err := parseIndexKey(file.FirstKey(i)); err != nil {
			return nil, file.Corrupt(nil, err)
		}
	}
	meta := file.Meta()
	if len(meta) == 0 || Bloom(meta[0]&^hasLabelled) > NoBloom {
		return nil, file.Corrupt(nil, wire.ErrMalformed)
	}
	return &Reader{file, Bloom(meta[0] &^ hasLabelled), meta[1:], meta[0]&hasLabelled != 0}, nil
}

// HasLabelled reports whether any entry has a visibility expression.
func (r *Reader) HasLabelled() bool { return r.labelled }

// MayContain returns false only if the file has no row with this HashRow.
func (r *Reader) MayContain(rowHash uint64) bool { return r.filter.mayContain(rowHash) }

// MayAffect returns false only if nothing in the file bears on a row's column.
func (r *Reader) MayAffect(rowHash uint64, qualifier []byte) bool {
	return r.knows != ColumnBloom || r.filter.mayContain(hashColumn(rowHash, qualifier)) || r.filter.mayContain(hashRanges(rowHash))
}

// RowBefore returns the first row of the last block that starts before row, or of
// the last of all if row is empty. It returns nil if there is none.
func (r *Reader) RowBefore(row []byte) []byte {
	i := sort.Search(r.file.Blocks(), func(i int) bool { return len(row) > 0 && bytes.Compare(r.FirstRow(i), row) >= 0 }) - 1
	if i < 0 {
		return nil
	}
	return r.FirstRow(i)
}

// FirstRow returns the row with which block i starts.
func (r *Reader) FirstRow(i int) []byte { return r.firstEntry(i).Row }

func (r *Reader) firstEntry(i int) cell.Entry {
	e, _ := parseIndexKey(r.file.FirstKey(i)) // NewReader checked it
	return e
}

// Search returns the first block that may hold entries at or after p.
func (r *Reader) Search(p cell.Position) int {
	return max(0, sort.Search(r.file.Blocks(), func(i int) bool {
		key := r.file.FirstKey(i)
		if c := bytes.Compare(key[:le.Uint32(key[len(key)-4:])], p.Row); c != 0 {
			return c > 0
		}
		// A block that starts within a row may share a column with the one before.
		first := r.firstEntry(i)
		return first.Kind == cell.Put && first.CompareTo(&p) >= 0
	})-1)
}

type block struct{ entries, restarts []byte }

func parseBlock(stored []byte) (*block, int, error) {
	raw, err := Decompress(stored)
	if err != nil {
		return nil, 0, err
	}
	end := len(raw) - 4
	if end < 0 || le.Uint32(raw[end:]) == 0 || int64(le.Uint32(raw[end:])) > int64(end/4) {
		return nil, 0, wire.ErrMalformed
	}
	start := end - 4*int(le.Uint32(raw[end:]))
	return &block{entries: raw[:start], restarts: raw[start:end]}, cap(raw), nil
}

// Iterator is a cell.Iterator over one file. It is reusable through Reset.
type Iterator struct {
	reader     *Reader
	fillCache  bool
	index      int // of block
	block      *block
	rest       wire.Decoder
	entry      cell.Entry
	expression []byte // the last spelled out since the restart
	err        error
}

// Reset points it at a file whose entries all have the given sequence number.
func (it *Iterator) Reset(r *Reader, seq uint64, fillCache bool) {
	*it = Iterator{
		reader: r, fillCache: fillCache,
		entry: cell.Entry{Row: it.entry.Row[:0], Qualifier: it.entry.Qualifier[:0], Seq: seq},
	}
}

// Err implements cell.Iterator.
func (it *Iterator) Err() error { return it.err }

// Seek implements cell.Iterator.
func (it *Iterator) Seek(p cell.Position) *cell.Entry {
	index := it.reader.Search(p)
	// A block that starts within a row holds no other.
	if index < it.reader.file.Blocks() {
		if first := it.reader.firstEntry(index); first.Kind == cell.Put && bytes.Compare(first.Row, p.Row) < 0 {
			index++
		}
	}
	if !it.load(index) {
		return nil
	}
	after := sort.Search(len(it.block.restarts)/4, func(i int) bool {
		it.restart(i)
		e := it.decode()
		return e == nil || e.CompareTo(&p) >= 0
	})
	it.restart(max(0, after-1))
	for {
		if e := it.Next(); e == nil || e.CompareTo(&p) >= 0 {
			it.entry.Continues = false
			return e
		}
	}
}

// Next implements cell.Iterator.
func (it *Iterator) Next() *cell.Entry {
	if it.err != nil {
		return nil
	}
	if it.rest.Len() == 0 {
		if !it.load(it.index + 1) {
			return nil
		}
		it.restart(0)
	}
	return it.decode()
}

func (it *Iterator) load(index int) bool {
	file := it.reader.file
	if it.err != nil || index >= file.Blocks() {
		return false
	}
	if it.block == nil || index != it.index {
		it.index = index
		it.block, it.err = blockfile.Load(file, file.Block(index), it.fillCache, parseBlock)
	}
	return it.err == nil
}

func (it *Iterator) restart(i int) {
	offset := min(int64(le.Uint32(it.block.restarts[4*i:])), int64(len(it.block.entries)))
	it.rest = wire.NewDecoder(it.block.entries[offset:])
	it.entry.Row, it.entry.Qualifier, it.entry.Time = it.entry.Row[:0], it.entry.Qualifier[:0], 0
	it.expression = nil
}

func (it *Iterator) decode() *cell.Entry {
	d, e := &it.rest, &it.entry
	flags := d.Byte()
	e.Kind = cell.Kind(flags & kindMask)
	if e.Continues = flags&sameRow != 0; !e.Continues {
		e.Row = d.After(e.Row)
	}
	e.Qualifier = d.After(e.Qualifier)
	if flags&absoluteTime != 0 {
		e.Time = 0
	}
	if flags&sameTime == 0 {
		e.Time += d.Varint()
	}
	if e.Kind != cell.Put {
		e.From = d.Varint()
	}
	if e.Visibility = nil; flags&(newExpression|sameExpression) != 0 {
		if flags&newExpression != 0 {
			it.expression = d.Bytes()
		}
		if e.Visibility = it.expression; len(e.Visibility) == 0 || !it.reader.labelled {
			d.Fail()
		}
	}
	e.Value = d.Bytes()
	if d.Err() != nil || flags&^knownFlags != 0 || e.Kind > cell.Put {
		it.err = it.reader.file.Corrupt(it.reader.file.Block(it.index), wire.ErrMalformed)
		return nil
	}
	return e
}
