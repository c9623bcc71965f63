package trackfile

import (
	"bytes"
	"sort"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/codec"
)

// Cursor walks over the tracks of a file, for one goroutine. The zero value is
// ready for Reset. Key, Deleted and AppendRun are for the track on which the
// last Seek or Next, which must have returned true, left it.
type Cursor struct {
	reader    *Reader
	fillCache bool
	err       error

	block      *block // nil before the first track and after the last
	blockIndex int    // -1 before the first track
	track      int    // in block
	passed     []byte // the last key of the block before, if c came from there
	pages      [sharedParts]recentPage

	deleted   []column.Span
	selection selection
	decoder   codec.Decoder
}

// Reset puts c before the first track of r, and keeps its scratch space. Without
// fillCache the data blocks that it reads stay out of the cache. A nil r drops
// c's references.
func (c *Cursor) Reset(r *Reader, fillCache bool) {
	c.reader, c.fillCache, c.err = r, fillCache, nil
	c.block, c.blockIndex, c.passed, c.pages = nil, -1, nil, [sharedParts]recentPage{}
}

// Err returns the error that stopped c, if any.
func (c *Cursor) Err() error { return c.err }

// Seek moves to the first track whose key is at least key, and reports whether
// there is one. Keys may come in any order, but ascending ones are fastest.
func (c *Cursor) Seek(key []byte) bool {
	if b := c.block; b != nil && c.track+1 < len(b.tracks) && bytes.Equal(b.key(c.track+1), key) {
		return c.moveTo(c.track + 1)
	}
	if !c.isInRightBlock(key) {
		c.enterBlock(max(c.reader.file.Search(key), 0), nil)
	}
	b := c.block
	return b != nil && c.moveTo(sort.Search(len(b.tracks), func(i int) bool { return bytes.Compare(b.key(i), key) >= 0 }))
}

// isInRightBlock reports whether the answer to a Seek is in the current block,
// or is the file's end where c is already. Thanks to c.passed, keys that fall
// between two blocks do not send it back and forth.
func (c *Cursor) isInRightBlock(key []byte) bool {
	b := c.block
	if b != nil && bytes.Compare(key, b.lastKey()) > 0 {
		return false
	}
	if c.passed != nil {
		return bytes.Compare(key, c.passed) > 0
	}
	return b != nil && bytes.Compare(key, b.key(0)) >= 0
}

// Next moves to the next track, and reports whether there is one.
func (c *Cursor) Next() bool {
	if c.block == nil {
		return c.blockIndex < 0 && c.enterBlock(0, nil) && c.moveTo(0)
	}
	return c.moveTo(c.track + 1)
}

// moveTo goes to a track of the current block or, past its last, to the next block.
func (c *Cursor) moveTo(track int) bool {
	if c.track = track; track == len(c.block.tracks) {
		return c.enterBlock(c.blockIndex+1, c.block.lastKey()) && c.moveTo(0)
	}
	c.deleted = c.deleted[:0]
	if src := c.block.own(track, deletedPart); len(src) > 0 {
		var err error
		if c.deleted, err = readSpans(c.deleted, src); err != nil {
			c.block, c.err = nil, c.corrupt(err)
			return false
		}
	}
	return true
}

func (c *Cursor) enterBlock(i int, passed []byte) bool {
	if c.block == nil || i != c.blockIndex {
		c.block, c.blockIndex, c.passed = nil, i, passed
		if c.err == nil && i < c.reader.file.Blocks() {
			c.block, c.err = c.reader.loadBlock(i, c.fillCache)
		}
	}
	return c.block != nil
}

func (c *Cursor) corrupt(cause error) error {
	return c.reader.file.Corrupt(c.reader.file.Block(c.blockIndex), cause)
}

// Key returns the track's key, which must not be changed.
func (c *Cursor) Key() []byte { return c.block.key(c.track) }

// Deleted returns the spans in which the track hides the cells of older files.
// They last until c moves.
func (c *Cursor) Deleted() []column.Span { return c.deleted }

// AppendRun adds the track's cells within the span to dst. After an error dst is
// as it was.
func (c *Cursor) AppendRun(dst *column.Run, within column.Span) error {
	start := dst.Len()
	err := c.appendRun(dst, within)
	if err != nil {
		dst.Truncate(start)
	}
	return err
}

func (c *Cursor) appendRun(dst *column.Run, within column.Span) error {
	first, err := c.appendTimes(dst, within)
	if err != nil || len(dst.Times) == len(dst.Values) {
		return err
	}
	values, _, err := c.column(valuesPart)
	if err != nil {
		return err
	}
	if err := c.decoder.ReadValues(dst, values, first); err != nil {
		return c.corrupt(err)
	}
	return nil
}

// appendTimes also returns the position in the track of the first time added.
func (c *Cursor) appendTimes(dst *column.Run, within column.Span) (first int, err error) {
	times, selected, err := c.column(timesPart)
	if err != nil {
		return 0, err
	}
	start, among := len(dst.Times), codec.AllPositions()
	if len(selected) > 0 {
		if err := c.selection.read(selected); err != nil {
			return 0, c.corrupt(err)
		}
		among = c.selection.hull()
	}
	if dst.Times, first, err = c.decoder.ReadTimes(dst.Times, times, c.reader.base, within, among); err != nil {
		return 0, c.corrupt(err)
	}
	if len(selected) > 0 {
		var kept int
		kept, first = c.selection.apply(dst.Times[start:], first)
		dst.Times = dst.Times[:start+kept]
	}
	return first, nil
}

// column returns one of the track's columns. If that is in a dictionary, it also
// returns the bytes that the track has besides.
func (c *Cursor) column(part int) (column, besides []byte, err error) {
	own, id := c.block.own(c.track, part), c.block.tracks[c.track].entries[part]
	if id == noEntry {
		return own, nil, nil
	}
	column, err = c.reader.dictionaries[part].column(c.reader.file, id, &c.pages[part])
	return column, own, err
}
