package tsdb

import (
	"context"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// Samples is the samples of one series in time order, stale markers included.
// Integers stay exact, under Kinds, until ToFloats is called. A sample of kind
// column.Empty is a native histogram: see [Reader.Histograms].
type Samples struct {
	column.Run
}

// Reader reads the samples of series. It belongs to one goroutine.
type Reader struct {
	db        *DB
	span      column.Span
	expiry    *index.Expiry // as of NewReader
	unexpired int64         // expiry.Latest
	columns   *colstore.ColumnReader
	track     [trackKeyLen]byte

	// The other packed families are opened when first needed.
	starts, exemplarTimes *colstore.ColumnReader
	beside                column.Run
}

// NewReader returns a Reader of the samples in span that have not expired. Close
// it when done.
func (db *DB) NewReader(span column.Span) (*Reader, error) { return db.newReader(span, db.expiry()) }

func (db *DB) newReader(span column.Span, expiry *index.Expiry) (*Reader, error) {
	columns, err := db.samples.NewColumnReader(span)
	if err != nil {
		return nil, err
	}
	return &Reader{db: db, span: span, expiry: expiry, unexpired: expiry.Latest(), columns: columns}, nil
}

// spanOf returns the part of the span in which s has not expired.
func (r *Reader) spanOf(s *Series) column.Span {
	if r.span.From >= r.unexpired {
		return r.span
	}
	return column.Span{From: max(r.span.From, r.expiry.KeepFrom(s.Labels)), To: r.span.To}
}

// Read replaces the content of dst with the samples of s. It is fastest when
// series are read in the order that Select gave them.
func (r *Reader) Read(s *Series, dst *Samples) error {
	r.columns.SetSpan(r.spanOf(s))
	return r.columns.Read(appendTrackKey(r.track[:0], s.Key), &dst.Run)
}

// Starts replaces the content of dst with the start timestamp of each of the
// samples that Read gave for s, zero where it is unknown. If s has none within
// the span, the result is empty.
func (r *Reader) Starts(s *Series, samples *Samples, dst []int64) ([]int64, error) {
	dst = dst[:0]
	if err := r.readBeside(&r.starts, r.db.starts, s); err != nil || r.beside.Len() == 0 {
		return dst, err
	}
	next := 0
	for _, t := range samples.Times {
		for next < r.beside.Len() && r.beside.Times[next] < t {
			next++
		}
		var start int64
		if next < r.beside.Len() && r.beside.Times[next] == t {
			start = int64(r.beside.At(next).Bits)
		}
		dst = append(dst, start)
	}
	return dst, nil
}

// readBeside reads the series' track in another packed family into r.beside.
func (r *Reader) readBeside(reader **colstore.ColumnReader, family *colstore.Family, s *Series) (err error) {
	if *reader == nil {
		if *reader, err = family.NewColumnReader(r.span); err != nil {
			return err
		}
	}
	(*reader).SetSpan(r.spanOf(s))
	return (*reader).Read(appendTrackKey(r.track[:0], s.Key), &r.beside)
}

// scan opens a family's cells of s, from the first of the times to the last, in
// the rows that hold those times.
func (r *Reader) scan(family string, s *Series, times []int64) (*colstore.Scanner, error) {
	var rows []colstore.KeyRange
	track, hour := appendTrackKey(r.track[:0], s.Key), column.NoTime()
	for _, t := range times {
		if !hour.Contains(t) {
			row := rowPacking.AppendRowKey(make([]byte, 0, rowKeyLen), track, t)
			_, hour = rowPacking.SplitRowKey(track[:0], row)
			rows = append(rows, colstore.Row(row))
		}
	}
	return r.db.table.Scan(colstore.Selection{
		Columns: []colstore.Columns{{Family: family}}, Times: &column.Span{From: times[0], To: times[len(times)-1]},
	}, rows...)
}

// SetSpan changes the span of later reads.
func (r *Reader) SetSpan(span column.Span) { r.span = span }

// Close releases the files that the Reader holds open.
func (r *Reader) Close() {
	for _, reader := range []*colstore.ColumnReader{r.columns, r.starts, r.exemplarTimes} {
		if reader != nil {
			reader.Close()
		}
	}
}

// Parts is a set of the things that a series has.
type Parts uint8

// The parts of a series, each named for the method of [Reader] that gives it.
const (
	ReadSamples Parts = 1 << iota
	ReadHistograms
	ReadStarts
	ReadExemplars
)

// Expect tells the Reader which series it will be asked for, in order, and which
// parts of them within its present span. In a cluster it then fetches those of
// other nodes ahead, in few calls and bounded memory, for as long as ctx lasts.
// Whatever else is asked for is still answered, at the cost of a call each.
// The list must not change while the Reader is in use.
func (r *Reader) Expect(ctx context.Context, series []Series, parts Parts) {}
