package cellfile

import (
	"bytes"
	"encoding/binary"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// Options shape a file. A reader needs none of them.
type Options struct {
	// BlockSize is the uncompressed size from which a block ends with its row.
	BlockSize   int
	Compression Compression
	Bloom       Bloom
}

// Writer writes entries, which must come in order.
type Writer struct {
	file     *blockfile.Writer
	options  Options
	hashes   []uint64
	rowHash  uint64
	labelled bool // some entry is

	block, restarts, firstKey, compressed []byte
	withinRow                             bool // the block did not start with a row
	sinceRestart, restartAt               int
	last                                  cell.Entry
}

// NewWriter returns a Writer onto file.
func NewWriter(file *blockfile.Writer, options Options) *Writer {
	return &Writer{file: file, options: options}
}

// Add writes e, without its sequence number.
func (w *Writer) Add(e *cell.Entry) error {
	newRow := !bytes.Equal(e.Row, w.last.Row)
	if w.options.Bloom != NoBloom {
		w.addHashes(e, newRow)
	}
	if w.endsBefore(e, newRow) {
		if err := w.endBlock(); err != nil {
			return err
		}
	}
	if len(w.block) == 0 {
		w.firstKey, w.withinRow = appendIndexKey(w.firstKey[:0], e, newRow), !newRow
	}
	// A long row key is repeated only as often as the cells pay for it.
	if len(w.block) == 0 || w.sinceRestart >= restartInterval && len(w.block)-w.restartAt > 2*len(e.Row) {
		w.restarts = le.AppendUint32(w.restarts, uint32(len(w.block)))
		w.sinceRestart, w.restartAt, newRow = 0, len(w.block), true
		w.last = cell.Entry{Row: w.last.Row[:0], Qualifier: w.last.Qualifier[:0], Visibility: w.last.Visibility[:0]}
	}
	w.appendEntry(e, newRow)
	w.sinceRestart++
	return nil
}

// endsBefore prefers to end a block between rows, so that a read of one row takes
// one small block, and a wide row streams in large ones.
func (w *Writer) endsBefore(e *cell.Entry, newRow bool) bool {
	size := max(w.options.BlockSize, 8*len(e.Row))
	if newRow {
		return len(w.block) >= size || w.withinRow
	}
	return len(w.block) >= max(size, min(wideRowBlocks*w.options.BlockSize, maxWideRowBlock)) && e.Kind != cell.DeleteRange
}

func (w *Writer) addHashes(e *cell.Entry, newRow bool) {
	if newRow {
		w.rowHash = HashRow(e.Row)
		w.hashes = append(w.hashes, w.rowHash)
	}
	if w.options.Bloom == ColumnBloom {
		hash := hashColumn(w.rowHash, e.Qualifier)
		if e.Kind == cell.DeleteRange {
			hash = hashRanges(w.rowHash)
		}
		if hash != w.hashes[len(w.hashes)-1] {
			w.hashes = append(w.hashes, hash)
		}
	}
}

func (w *Writer) appendEntry(e *cell.Entry, newRow bool) {
	flagsAt := len(w.block)
	b := append(w.block, byte(e.Kind))
	if newRow {
		b = wire.AppendAfter(b, w.last.Row, e.Row)
		w.last.Row = append(w.last.Row[:0], e.Row...)
	} else {
		b[flagsAt] |= sameRow
	}
	b = wire.AppendAfter(b, w.last.Qualifier, e.Qualifier)
	w.last.Qualifier = append(w.last.Qualifier[:0], e.Qualifier...)
	if w.sinceRestart == 0 {
		b[flagsAt] |= absoluteTime
	}
	if e.Time != w.last.Time {
		b = binary.AppendVarint(b, e.Time-w.last.Time)
		w.last.Time = e.Time
	} else {
		b[flagsAt] |= sameTime
	}
	if e.Kind != cell.Put {
		b = binary.AppendVarint(b, e.From)
	}
	switch {
	case len(e.Visibility) == 0:
	case bytes.Equal(e.Visibility, w.last.Visibility):
		b[flagsAt] |= sameExpression
	default:
		b[flagsAt] |= newExpression
		b = wire.AppendBytes(b, e.Visibility)
		w.last.Visibility, w.labelled = append(w.last.Visibility[:0], e.Visibility...), true
	}
	w.block = wire.AppendBytes(b, e.Value)
}

func (w *Writer) endBlock() error {
	if len(w.block) == 0 {
		return nil
	}
	w.block = le.AppendUint32(append(w.block, w.restarts...), uint32(len(w.restarts)/4))
	w.compressed = w.options.Compression.Compress(w.compressed, w.block)
	w.block, w.restarts = w.block[:0], w.restarts[:0]
	return w.file.AddBlock(w.firstKey, w.compressed)
}

// Finish completes the file. Its meta is the Bloom filter.
func (w *Writer) Finish() error {
	if err := w.endBlock(); err != nil {
		return err
	}
	meta := []byte{byte(w.options.Bloom)}
	if w.labelled {
		meta[0] |= hasLabelled
	}
	if w.options.Bloom != NoBloom {
		meta = append(meta, newBloom(w.hashes)...)
	}
	return w.file.Finish(meta)
}
