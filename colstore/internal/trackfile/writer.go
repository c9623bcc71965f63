package trackfile

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
)

// maxTrackSize keeps a block's offsets within 32 bits.
const maxTrackSize = 1<<31 - 1

// Writer writes a track file.
type Writer struct {
	file     *blockfile.Writer
	lastKey  []byte
	hasTimes bool
	times    timeSharer
	values   valueSharer
	block    blockBuilder
	buf      []byte
}

// NewWriter returns a Writer onto file, which must be empty.
func NewWriter(file *blockfile.Writer) *Writer {
	return &Writer{
		file:   file,
		times:  timeSharer{dictionaryBuilder: newDictionaryBuilder(), byAnchor: map[uint64]entryID{}},
		values: valueSharer{dictionaryBuilder: newDictionaryBuilder()},
	}
}

// Add writes a track and keeps no reference to it. Keys must ascend strictly and
// have one length, from 1 to 20. The run's times must ascend strictly, and the
// deleted spans, which hide cells of older files, be sorted and disjoint. Either
// may be empty.
func (w *Writer) Add(key []byte, deleted []column.Span, run *column.Run) error {
	if err := w.checkKey(key); err != nil {
		return err
	}
	var parts [partCount]part
	if run != nil && run.Len() > 0 {
		if !w.hasTimes {
			w.times.base, w.hasTimes = run.Times[0], true
		}
		var ascending bool
		if parts[timesPart], ascending = w.times.encode(run.Times); !ascending {
			return fmt.Errorf("track %x: times do not ascend", key)
		}
		parts[valuesPart] = w.values.encode(run)
	}
	w.buf = appendSpans(w.buf[:0], deleted)
	parts[deletedPart].own = w.buf
	if size := int64(len(parts[timesPart].own)) + int64(len(parts[valuesPart].own)) + int64(len(w.buf)); size > maxTrackSize {
		return fmt.Errorf("track %x: %d bytes are over the limit of %d", key, size, maxTrackSize)
	}
	w.lastKey = append(w.lastKey[:0], key...)
	if w.block.add(key, &parts); w.block.isFull() {
		return w.writeBlock()
	}
	return nil
}

func (w *Writer) checkKey(key []byte) error {
	switch {
	case len(key) == 0 || len(key) > maxKeyLen:
		return fmt.Errorf("track key %x: length is not from 1 to %d", key, maxKeyLen)
	case len(w.lastKey) > 0 && len(key) != len(w.lastKey):
		return fmt.Errorf("track key %x: length differs from that of %x", key, w.lastKey)
	case bytes.Compare(key, w.lastKey) <= 0:
		return fmt.Errorf("track key %x does not follow %x", key, w.lastKey)
	}
	return nil
}

func (w *Writer) writeBlock() error {
	w.buf = w.block.finish(w.buf[:0])
	return w.file.AddBlock(w.block.firstKey, w.buf)
}

// Finish writes what is pending and finishes the block file.
func (w *Writer) Finish() (err error) {
	if w.block.len() > 0 {
		if err := w.writeBlock(); err != nil {
			return err
		}
	}
	meta := binary.AppendVarint([]byte{byte(len(w.lastKey))}, w.times.base)
	if meta, err = w.times.write(w.file, meta, w.times.stored); err != nil {
		return err
	}
	if meta, err = w.values.write(w.file, meta, w.values.column); err != nil {
		return err
	}
	return w.file.Finish(meta)
}
