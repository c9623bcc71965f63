package tsdb

import (
	"context"
	"math"

	"github.com/prometheus/prometheus/model/value"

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

// leadIn is how far apart two samples in one chunk of Prometheus can be, in ms.
const leadIn = 2 * 60 * 60 * 1000

// NeedLeadIn reports whether the first sample is a histogram or a stale marker.
// Prometheus takes the reset hint of the one, and the type of the other, from the
// sample before.
func (s *Samples) NeedLeadIn() bool {
	return s.Len() > 0 && (s.Kind(0) == column.Empty || value.IsStaleNaN(s.Values[0]))
}

// WithLeadIn extends a span back to where that sample may lie.
func WithLeadIn(span column.Span) column.Span {
	return column.Span{From: max(span.From, math.MinInt64+leadIn) - leadIn, To: span.To}
}

// Parts is a set of the things that a series has.
type Parts uint8

// The parts of a series. Most are named for the method of [Reader] that gives them.
const (
	ReadSamples Parts = 1 << iota
	ReadHistograms
	ReadStarts
	ReadExemplars
	// ReadLeadIn is a second Read, [WithLeadIn], of the samples that need one.
	ReadLeadIn
)

// Reader reads the samples of series. It belongs to one goroutine. In a cluster it
// reads those of any node, wherever they move: see [Reader.Expect].
type Reader struct {
	db        *DB
	span      column.Span
	expiry    *index.Expiry // as of NewReader
	unexpired int64         // expiry.Latest
	columns   *colstore.ColumnReader
	track     [trackKeyLen]byte
	fetcher   *fetcher // nil if it reads only its own store

	// The other packed families are opened when first needed.
	starts, exemplarTimes *colstore.ColumnReader
	beside                column.Run
}

// NewReader returns a Reader of the samples in span that have not expired. Close
// it when done.
func (db *DB) NewReader(span column.Span) (*Reader, error) {
	r, err := db.newReader(span, db.expiry())
	if err == nil && db.Clustered() {
		r.fetcher = newFetcher(db)
	}
	return r, err
}

// Expect tells the Reader which series it will be asked for, in order, and which
// parts of them: within its present span or else, for each series, within each of
// some ascending spans. In a cluster it then fetches those of other nodes ahead, in
// few calls and bounded memory, for as long as ctx lasts. Whatever else is asked
// for costs a call each. The lists must not change while the Reader is in use.
func (r *Reader) Expect(ctx context.Context, series []Series, parts Parts, spans ...column.Span) {
	f := r.fetcher
	if f == nil {
		return
	}
	if len(spans) == 0 {
		spans = []column.Span{r.span}
	}
	f.expect(ctx, parts)
	f.ahead = &readAhead{ctx: ctx, db: r.db, series: series, spans: spans, parts: parts, at: -1, batchSize: firstBatchItems}
	f.ahead.start(0, f.here)
}

// newReader returns a Reader of this node's store alone.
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
func (r *Reader) Read(s *Series, dst *Samples) error { return r.readTrack(ReadSamples, s, &dst.Run) }

// readTrack replaces the content of dst with the cells of s in a part's packed family.
func (r *Reader) readTrack(part Parts, s *Series, dst *column.Run) (err error) {
	if r.fetcher.isHere(s) {
		switch part {
		case ReadStarts:
			err = r.readStored(&r.starts, r.db.starts, s, dst)
		case ReadExemplars:
			err = r.readStored(&r.exemplarTimes, r.db.exemplarTimes, s, dst)
		default:
			err = r.readStored(&r.columns, r.db.samples, s, dst)
		}
		if err == nil || !r.fetcher.hasLeft(s, err) {
			return err
		}
	}
	span := r.spanOf(s)
	if dst.Reset(); span.IsEmpty() {
		return nil
	}
	e, err := r.fetcher.find(s.Key, part, span)
	if err == nil {
		e.readTrack(part, span, dst)
	}
	return err
}

// Starts replaces the content of dst with the start timestamp of each of the
// samples that Read gave for s, zero where it is unknown. If s has none within
// the span, the result is empty.
func (r *Reader) Starts(s *Series, samples *Samples, dst []int64) ([]int64, error) {
	dst = dst[:0]
	if err := r.readTrack(ReadStarts, s, &r.beside); err != nil || r.beside.Len() == 0 {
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

// readStored reads the series' track in a packed family of this node's store.
func (r *Reader) readStored(reader **colstore.ColumnReader, family *colstore.Family, s *Series, dst *column.Run) (err error) {
	if *reader == nil {
		if *reader, err = family.NewColumnReader(r.span); err != nil {
			return err
		}
	}
	(*reader).SetSpan(r.spanOf(s))
	return (*reader).Read(appendTrackKey(r.track[:0], s.Key), dst)
}

// cellScanner is a colstore.Scanner whose cells need have only a time and a value.
type cellScanner interface {
	Next() bool
	Cell() *colstore.Cell
	Err() error
	Close()
}

// scan opens the histograms or exemplars of s, from the first of the times to end,
// at least in the rows that hold those times. end is the last of them, unless
// another node has sent only the first exemplars.
func (r *Reader) scan(part Parts, s *Series, times []int64) (_ cellScanner, end int64, _ error) {
	span := column.Span{From: times[0], To: times[len(times)-1]}
	if r.fetcher.isHere(s) {
		scanner, err := r.scanStored(part, s, times)
		return scanner, span.To, err
	}
	e, err := r.fetcher.find(s.Key, part, span)
	if err != nil {
		return nil, 0, err
	}
	if part == ReadExemplars {
		span.To = min(span.To, e.exemplarsEnd)
	}
	return e.scan(part, span), span.To, nil
}

func (r *Reader) scanStored(part Parts, s *Series, times []int64) (*colstore.Scanner, error) {
	family := histogramFamily
	if part == ReadExemplars {
		family = exemplarFamily
	}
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

// Close releases the files that the Reader holds open, and ends its calls.
func (r *Reader) Close() {
	if r.fetcher != nil {
		r.fetcher.close()
	}
	for _, reader := range []*colstore.ColumnReader{r.columns, r.starts, r.exemplarTimes} {
		if reader != nil {
			reader.Close()
		}
	}
}
