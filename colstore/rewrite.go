package colstore

import (
	"bytes"
	"context"
	"math"
	"sort"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/trackfile"
)

const (
	// cancelCheck is how many cells or tracks pass between looks at the context.
	cancelCheck = 256
	// maxBoundSize keeps long row keys out of the manifest.
	maxBoundSize = 32
)

// rewrite writes merged layers to new files, for a flush or a compaction.
type rewrite struct {
	shelf
	// older are the pieces beneath the layers. A tombstone is kept only where it
	// can hide something in them.
	older  []*piece
	filter *CompactionFilter

	// One track's share of one window.
	part    column.Run
	deleted []column.Span
}

// windowFile is the output for one time window, made when first needed.
type windowFile struct {
	window column.Span
	older  column.Span // the times in the window that older pieces cover
	*output
	cells             *cellfile.Writer
	tracks            *trackfile.Writer
	firstKey, lastKey []byte
	// depth sums that of the cells, or the length of the tracks and their number.
	depth, trackCount float64
}

// windowFiles returns the outputs for ascending windows, and the times of all.
func (r *rewrite) windowFiles(windows []column.Span) ([]windowFile, column.Span) {
	files := make([]windowFile, len(windows))
	for i, w := range windows {
		files[i] = windowFile{window: w, older: column.NoTime()}
		for _, p := range r.older {
			files[i].older = files[i].older.Hull(p.Times.Intersect(w))
		}
	}
	return files, windows[0].Hull(windows[len(windows)-1])
}

// prepare readies f for cells or tombstones at the given times. key is their
// row, or their tracks' group.
func (r *rewrite) prepare(f *windowFile, key []byte, times column.Span, tombstones bool, to *outputs) (err error) {
	if f.output == nil {
		if f.output, err = to.create(r.shelf); err != nil {
			return err
		}
		f.firstKey = bytes.Clone(key)
		if schema := r.family.schema(); r.packed {
			f.tracks = trackfile.NewWriter(f.blocks)
		} else {
			f.cells = cellfile.NewWriter(f.blocks, cellfile.Options{
				BlockSize: schema.BlockSize, Compression: cellfile.Compression(schema.Compression), Bloom: cellfile.Bloom(schema.Bloom),
			})
		}
	}
	f.Times, f.Tombstones, f.lastKey = f.Times.Hull(times), f.Tombstones || tombstones, append(f.lastKey[:0], key...)
	return nil
}

func finishFiles(files []windowFile, to *outputs) (err error) {
	for _, f := range files {
		switch {
		case f.tracks != nil:
			f.Depth, err = int64(f.depth/f.trackCount), f.tracks.Finish()
		case f.cells != nil:
			f.Depth, err = int64(f.depth), f.cells.Finish()
		default:
			continue
		}
		// Regions that the file has nothing for need never read or compact it.
		f.keys = f.keys.Intersect(KeyRange{f.firstKey[:min(len(f.firstKey), maxBoundSize)], Prefix(f.lastKey[:min(len(f.lastKey), maxBoundSize)]).End})
		if err == nil {
			err = to.commit(f.output)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) keepFrom(row []byte) int64 {
	if r.filter == nil {
		return math.MinInt64
	}
	// Dropping a cell above an older piece could uncover what it overwrote.
	keepFrom := (*r.filter)(row)
	for _, p := range r.older {
		keepFrom = min(keepFrom, p.Times.From)
	}
	return keepFrom
}

func timesOf(e *cell.Entry) column.Span {
	if e.Kind == cell.Put {
		return column.Span{From: e.Time, To: e.Time}
	}
	return column.Span{From: e.From, To: e.Time}
}

func depthOf(e *cell.Entry) float64 {
	return float64(len(e.Qualifier)+len(e.Visibility)+len(e.Value)+1) / bytesPerDepth
}

// writeCells writes a file for each of the windows, which ascend.
func (r *rewrite) writeCells(ctx context.Context, layers *cellLayers, windows []column.Span, to *outputs) error {
	files, _ := r.windowFiles(windows)
	var row []byte
	var keepFrom int64
	for e, n := layers.first(), 0; e != nil; e, n = layers.Next(), n+1 {
		if n%cancelCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if !bytes.Equal(e.Row, row) {
			row, keepFrom = append(row[:0], e.Row...), r.keepFrom(e.Row)
		}
		if e.Kind == cell.Put && e.Time < keepFrom {
			continue
		}
		if err := r.cutEntry(*e, files, to); err != nil {
			return err
		}
	}
	if err := layers.Err(); err != nil {
		return err
	}
	return finishFiles(files, to)
}

func (r *rewrite) cutEntry(e cell.Entry, files []windowFile, to *outputs) error {
	all := timesOf(&e)
	first := sort.Search(len(files), func(i int) bool { return files[i].window.To >= all.From })
	for i := first; i < len(files) && files[i].window.From <= all.To; i++ {
		f := &files[i]
		times := all.Intersect(f.window)
		if e.Kind != cell.Put {
			times = all.Intersect(f.older)
		}
		if times.IsEmpty() {
			continue
		}
		if err := r.prepare(f, e.Row, times, e.Kind != cell.Put, to); err != nil {
			return err
		}
		e.From, e.Time, f.depth = times.From, times.To, f.depth+depthOf(&e)
		if err := f.cells.Add(&e); err != nil {
			return err
		}
	}
	return nil
}

// writeTracks writes a file for each of the windows, which are consecutive.
func (r *rewrite) writeTracks(ctx context.Context, layers *trackLayers, windows []column.Span, to *outputs) error {
	files, all := r.windowFiles(windows)
	liveFrom := r.family.liveFrom()
	var (
		run     column.Run
		deleted []column.Span
		row     []byte
	)
	for ok, n := layers.first(), 0; ok; ok, n = layers.next(), n+1 {
		if n%cancelCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		keep := column.Span{From: max(all.From, liveFrom), To: all.To}
		if r.filter != nil {
			row = layers.packing.AppendRowKey(row[:0], layers.key, 0)
			keep.From = max(keep.From, r.keepFrom(row))
		}
		if err := layers.read(&run, keep); err != nil {
			return err
		}
		deleted = layers.deleted(deleted[:0], all)
		if err := r.cutTrack(layers.key, run, deleted, files, to); err != nil {
			return err
		}
	}
	if layers.err != nil {
		return layers.err
	}
	return finishFiles(files, to)
}

func (r *rewrite) cutTrack(key []byte, run column.Run, deleted []column.Span, files []windowFile, to *outputs) error {
	for i := 0; i < len(files) && (run.Len() > 0 || len(deleted) > 0); i++ {
		f := &files[i]
		times := column.NoTime()
		if r.part.Reset(); run.Len() > 0 && run.Times[0] <= f.window.To {
			_, end := run.Search(f.window)
			r.part, run = run.Slice(0, end), run.Slice(end, run.Len())
			times = column.Span{From: r.part.Times[0], To: r.part.Times[end-1]}
		}
		r.deleted = r.deleted[:0]
		for _, span := range deleted {
			if span = span.Intersect(f.older); !span.IsEmpty() {
				r.deleted, times = append(r.deleted, span), times.Hull(span)
			}
		}
		if times.IsEmpty() {
			continue
		}
		if err := r.prepare(f, r.family.packing.group(key), times, len(r.deleted) > 0, to); err != nil {
			return err
		}
		f.depth, f.trackCount = f.depth+float64(r.part.Len()), f.trackCount+1
		if err := f.tracks.Add(key, r.deleted, &r.part); err != nil {
			return err
		}
	}
	return nil
}
