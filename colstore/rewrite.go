package colstore

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/trackfile"
)

// cancelCheck is how many cells or tracks pass between looks at the context.
const cancelCheck = 256

// rewrite writes merged layers to new files, for a flush or a compaction.
type rewrite struct {
	shelf
	// older are the pieces beneath the layers. A tombstone is kept only where it
	// can hide something in them.
	older  []*piece
	filter *CompactionFilter
}

func (r *rewrite) olderTimes(window column.Span) column.Span {
	times := column.NoTime()
	for _, p := range r.older {
		times = times.Hull(p.Times.Intersect(window))
	}
	return times
}

func (r *rewrite) keepFrom(row []byte) int64 {
	if r.filter == nil {
		return math.MinInt64
	}
	return (*r.filter)(row)
}

func (r *rewrite) writeCells(ctx context.Context, layers *cellLayers, to *outputs) (err error) {
	var (
		file     *output
		writer   *cellfile.Writer
		row      []byte
		keepFrom int64
	)
	older, schema := r.olderTimes(column.AllTime()), &r.family.schema
	for e, n := layers.first(), 0; e != nil; e, n = layers.Next(), n+1 {
		if n%cancelCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if !bytes.Equal(e.Row, row) {
			row, keepFrom = append(row[:0], e.Row...), r.keepFrom(e.Row)
		}
		times := column.Span{From: e.Time, To: e.Time}
		if e.Kind != cell.Put {
			times = column.Span{From: e.From, To: e.Time}.Intersect(older)
		}
		if times.IsEmpty() || e.Time < keepFrom && e.Kind == cell.Put {
			continue
		}
		if file == nil {
			if file, err = to.create(r.shelf); err != nil {
				return err
			}
			writer = cellfile.NewWriter(file.blocks, cellfile.Options{
				BlockSize: schema.BlockSize, Compression: cellfile.Compression(schema.Compression), Bloom: !schema.NoBloom,
			})
		}
		file.Times, file.Tombstones = file.Times.Hull(times), file.Tombstones || e.Kind != cell.Put
		if err := writer.Add(e); err != nil {
			return err
		}
	}
	if layers.Err() != nil || file == nil {
		return layers.Err()
	}
	if err := writer.Finish(); err != nil {
		return err
	}
	return to.commit(file)
}

// windowFile is the output for one time window, made when first needed.
type windowFile struct {
	window, older column.Span
	file          *output
	writer        *trackfile.Writer
	cells, tracks int64
	deleted       []column.Span
}

// writeTracks writes a file for each of the windows, which are consecutive.
func (r *rewrite) writeTracks(ctx context.Context, layers *trackLayers, windows []column.Span, to *outputs) error {
	files := make([]windowFile, len(windows))
	for i, w := range windows {
		files[i] = windowFile{window: w, older: r.olderTimes(w)}
	}
	all := windows[0].Hull(windows[len(windows)-1])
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
	for _, f := range slices.DeleteFunc(files, func(f windowFile) bool { return f.file == nil }) {
		f.file.Depth = f.cells / f.tracks
		if err := f.writer.Finish(); err != nil {
			return err
		}
		if err := to.commit(f.file); err != nil {
			return err
		}
	}
	return nil
}

func (r *rewrite) cutTrack(key []byte, run column.Run, deleted []column.Span, files []windowFile, to *outputs) (err error) {
	for i := 0; i < len(files) && (run.Len() > 0 || len(deleted) > 0); i++ {
		f := &files[i]
		var part column.Run
		times := column.NoTime()
		if run.Len() > 0 && run.Times[0] <= f.window.To {
			_, end := run.Search(f.window)
			part, run = run.Slice(0, end), run.Slice(end, run.Len())
			times = column.Span{From: part.Times[0], To: part.Times[end-1]}
		}
		f.deleted = f.deleted[:0]
		for _, span := range deleted {
			if span = span.Intersect(f.older); !span.IsEmpty() {
				f.deleted, times = append(f.deleted, span), times.Hull(span)
			}
		}
		if times.IsEmpty() {
			continue
		}
		if f.file == nil {
			if f.file, err = to.create(r.shelf); err != nil {
				return err
			}
			f.writer = trackfile.NewWriter(f.file.blocks)
		}
		f.file.Times, f.file.Tombstones = f.file.Times.Hull(times), f.file.Tombstones || len(f.deleted) > 0
		f.cells, f.tracks = f.cells+int64(part.Len()), f.tracks+1
		if err := f.writer.Add(key, f.deleted, &part); err != nil {
			return err
		}
	}
	return nil
}
