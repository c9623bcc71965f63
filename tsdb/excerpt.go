package tsdb

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

const excerptsMethod = "tsdb.excerpts"

// An excerpt is what is stored of one series within a span, as its owner sends it.
// It includes what has expired, which the Reader that asked leaves out.
type excerpt struct {
	key   index.Key
	parts Parts // none, if it holds nothing
	span  column.Span
	// bodySpan is the part of span whose histograms are included.
	bodySpan column.Span
	// exemplarsEnd is the time up to which exemplars are included. Their times all are.
	exemplarsEnd int64

	samples, starts, exemplarTimes column.Run
	bodies, exemplars              []timedValue
}

// timedValue is a cell of a family that is not packed.
type timedValue struct {
	time  int64
	value []byte
}

// excerptRequest asks one owner for excerpts.
type excerptRequest struct {
	parts Parts
	// budget is the size of the reply after which no further excerpt is begun, and
	// the size of one excerpt's histograms or exemplars after which the rest are left out.
	budget int
	// page, unless it is 0, is the number of samples after which a span ends early.
	page  int
	items []excerptItem
}

type excerptItem struct {
	key  index.Key
	span column.Span
}

func (q *excerptRequest) append(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, int(q.parts)), q.budget), q.page)
	var previous column.Span
	return wire.AppendList(dst, q.items, func(dst []byte, item excerptItem) []byte {
		dst = wire.AppendSpan(wire.AppendKey(dst, item.key), column.Span{From: item.span.From - previous.From, To: item.span.To - previous.To})
		previous = item.span
		return dst
	})
}

func decodeExcerptRequest(d *wire.Decoder) excerptRequest {
	var span column.Span
	return excerptRequest{
		parts: Parts(d.Int(math.MaxUint8)), budget: d.Int(math.MaxInt), page: d.Int(math.MaxInt),
		items: wire.List(d, func(d *wire.Decoder) excerptItem {
			key, change := d.Key(), d.Span()
			span = column.Span{From: span.From + change.From, To: span.To + change.To}
			return excerptItem{key, span}
		}),
	}
}

// fetch returns the encoded excerpt of each item. One that its owner had no budget
// for is nil, but never the first. The caller refunds size to the allowance.
func (q *excerptRequest) fetch(ctx context.Context, db *DB) (excerpts [][]byte, size int, _ error) {
	var buckets BucketSet
	for _, item := range q.items {
		buckets.Add(item.key.Bucket())
	}
	answers, err := Scatter(ctx, db, buckets, rawQuestion(excerptsMethod, answerExcerpts, func(buckets BucketSet) []byte {
		share := *q
		share.items = slices.DeleteFunc(slices.Clone(q.items), func(item excerptItem) bool { return !buckets.Has(item.key.Bucket()) })
		share.budget = q.budget / len(q.items) * len(share.items)
		return share.append(nil)
	}))
	if err != nil {
		return nil, 0, err
	}
	excerpts = make([][]byte, len(q.items))
	for _, answer := range answers {
		size += len(answer.Value)
		d := wire.NewDecoder(answer.Value)
		for i := 0; i < len(q.items) && d.More(); i++ {
			if answer.Buckets.Has(q.items[i].key.Bucket()) {
				excerpts[i] = d.Bytes()
			}
		}
		err = cmp.Or(err, d.Finish())
	}
	if err == nil && excerpts[0] == nil {
		err = wire.ErrMalformed
	}
	return excerpts, size, err
}

func answerExcerpts(ctx context.Context, share Share, request []byte) (reply []byte, _ error) {
	d := wire.NewDecoder(request)
	q := decodeExcerptRequest(d)
	if err := d.Finish(); err != nil {
		return nil, err
	}
	r, err := share.DB.newReader(column.AllTime(), nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	w := excerptWriter{reader: r, request: &q, memory: allowance.Of(ctx)}
	for i, item := range q.items {
		if err := cmp.Or(ctx.Err(), w.write(&Series{Key: item.key}, item.span)); err != nil {
			return nil, err
		}
		if size := len(w.encoded) + binary.MaxVarintLen32; cap(reply)-len(reply) < size {
			// Make room for the rest, as if all were a little larger than this one.
			reply = slices.Grow(reply, size+min(q.budget-len(reply), (size+size/4)*(len(q.items)-i-1)))
		}
		if reply = wire.AppendText(reply, w.encoded); len(reply) > q.budget {
			break
		}
	}
	return reply, nil
}

// excerptWriter encodes excerpts on their owner.
type excerptWriter struct {
	reader  *Reader
	request *excerptRequest
	memory  *allowance.Allowance
	samples Samples
	times   []int64
	encoded []byte
}

func (w *excerptWriter) write(s *Series, span column.Span) (err error) {
	r, parts := w.reader, w.request.parts
	if w.request.page > 0 {
		if span.To, err = w.pageEnd(s, span); err != nil {
			return err
		}
	}
	r.SetSpan(span)
	if parts&(ReadSamples|ReadHistograms) != 0 {
		err = r.Read(s, &w.samples)
	}
	if err == nil && parts&ReadLeadIn != 0 && w.samples.NeedLeadIn() {
		r.SetSpan(WithLeadIn(span))
		err = r.Read(s, &w.samples)
	}
	w.encoded = wire.AppendSpan(w.encoded[:0], r.span)
	if parts&ReadSamples != 0 {
		w.encoded = wire.AppendRun(w.encoded, &w.samples.Run)
	}
	if err == nil && parts&ReadStarts != 0 {
		err = r.readTrack(ReadStarts, s, &r.beside)
		w.encoded = wire.AppendRun(w.encoded, &r.beside)
	}
	if err == nil && parts&ReadHistograms != 0 {
		err = w.writeBodies(s, span)
	}
	if err == nil && parts&ReadExemplars != 0 {
		err = w.writeExemplars(s)
	}
	return err
}

// pageEnd returns where the first page of samples within span ends.
func (w *excerptWriter) pageEnd(s *Series, span column.Span) (int64, error) {
	const firstWidth = 15 * 60 * 1000
	wanted, rest := w.request.page, span.Intersect(column.Span{From: MinTime, To: MaxTime})
	for width := int64(firstWidth); !rest.IsEmpty(); width *= 2 {
		next := column.Span{From: rest.From, To: min(rest.To, rest.From+width)}
		w.reader.SetSpan(next)
		if err := w.reader.Read(s, &w.samples); err != nil {
			return 0, err
		}
		if w.samples.Len() >= wanted {
			return w.samples.Times[wanted-1], nil
		}
		wanted, rest.From = wanted-w.samples.Len(), next.To+1
	}
	return span.To, nil
}

// writeBodies adds the histograms within span, and of a lead-in only the last.
func (w *excerptWriter) writeBodies(s *Series, span column.Span) error {
	first, _ := w.samples.Search(span)
	if first > 0 {
		first--
		span.From = w.samples.Times[first]
	}
	w.times = appendHistogramTimes(w.times[:0], w.samples.Slice(first, w.samples.Len()))
	end, err := w.writeCells(ReadHistograms, s, w.times)
	w.encoded = wire.AppendSpan(w.encoded, column.Span{From: span.From, To: min(span.To, end)})
	return err
}

// writeExemplars adds all their times, the first exemplars and, if any are left out, the last time that is not.
func (w *excerptWriter) writeExemplars(s *Series) error {
	times := &w.reader.beside
	if err := w.reader.readTrack(ReadExemplars, s, times); err != nil {
		return err
	}
	w.encoded = wire.AppendRun(w.encoded, times)
	end, err := w.writeCells(ReadExemplars, s, times.Times)
	if times.Len() > 0 && end < times.Times[times.Len()-1] {
		w.encoded = binary.AppendVarint(w.encoded, end)
	}
	return err
}

// writeCells adds those at some times, and returns up to which time they fit the budget.
// The cells of one time stay together, so only the allowance bounds those.
func (w *excerptWriter) writeCells(part Parts, s *Series, times []int64) (end int64, _ error) {
	end = math.MaxInt64
	if len(times) > 0 {
		cells, _, err := w.reader.scan(part, s, times)
		if err != nil {
			return 0, err
		}
		defer cells.Close()
		spent := 0
		defer func() { w.memory.Refund(spent) }() // the asker charges the reply
		for start := len(w.encoded); cells.Next() && cells.Cell().Timestamp <= end; {
			cell := cells.Cell()
			if cell.Timestamp == end {
				size := 3 * len(cell.Value) // in a buffer that grows, and in the reply
				spent += size
				if err := w.memory.Spend(size); err != nil {
					return 0, err
				}
			}
			w.encoded = wire.AppendText(binary.AppendVarint(wire.AppendBool(w.encoded, true), cell.Timestamp), cell.Value)
			if len(w.encoded)-start > w.request.budget {
				end = cell.Timestamp
			}
		}
		if err := cells.Err(); err != nil {
			return 0, err
		}
	}
	w.encoded = wire.AppendBool(w.encoded, false)
	return end, nil
}

// decode replaces the content of e, which goes on using encoded.
func (e *excerpt) decode(key index.Key, parts Parts, encoded []byte) error {
	d := wire.NewDecoder(encoded)
	e.key, e.parts, e.span = key, parts, d.Span()
	if parts&ReadSamples != 0 {
		d.Run(&e.samples)
	}
	if parts&ReadStarts != 0 {
		d.Run(&e.starts)
	}
	if parts&ReadHistograms != 0 {
		e.bodies, e.bodySpan = decodeCells(d, e.bodies[:0]), d.Span()
	}
	if parts&ReadExemplars != 0 {
		d.Run(&e.exemplarTimes)
		if e.exemplars, e.exemplarsEnd = decodeCells(d, e.exemplars[:0]), math.MaxInt64; d.More() {
			e.exemplarsEnd = d.Varint()
		}
	}
	if d.Finish() != nil {
		e.parts = 0
	}
	return d.Err()
}

func decodeCells(d *wire.Decoder, dst []timedValue) []timedValue {
	for d.Bool() {
		dst = append(dst, timedValue{d.Varint(), d.Bytes()})
	}
	return dst
}

// covers reports whether e holds all of one part of a series within span. Of exemplars
// it need hold only the first.
func (e *excerpt) covers(key index.Key, part Parts, span column.Span) bool {
	if e.key != key || e.parts&part == 0 {
		return false
	}
	if part == ReadHistograms {
		return e.bodySpan.Covers(span)
	}
	return e.span.Covers(span) && (part != ReadExemplars || span.From <= e.exemplarsEnd)
}

// readTrack is Reader.readTrack from the excerpt.
func (e *excerpt) readTrack(part Parts, span column.Span, dst *column.Run) {
	track := &e.samples
	switch part {
	case ReadStarts:
		track = &e.starts
	case ReadExemplars:
		track = &e.exemplarTimes
	}
	within := track.Slice(track.Search(span))
	dst.Times, dst.Values, dst.Kinds = append(dst.Times[:0], within.Times...), append(dst.Values[:0], within.Values...), dst.Kinds[:0]
	if slices.ContainsFunc(within.Kinds, func(kind column.Kind) bool { return kind != column.Float }) {
		dst.Kinds = append(dst.Kinds, within.Kinds...)
	}
}

// scan is Reader.scan from the excerpt.
func (e *excerpt) scan(part Parts, span column.Span) cellScanner {
	cells := e.bodies
	if part == ReadExemplars {
		cells = e.exemplars
	}
	cells = cells[sort.Search(len(cells), func(i int) bool { return cells[i].time >= span.From }):]
	return &excerptScanner{rest: cells[:sort.Search(len(cells), func(i int) bool { return cells[i].time > span.To })]}
}

type excerptScanner struct {
	rest []timedValue
	cell colstore.Cell
}

func (s *excerptScanner) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.cell.Timestamp, s.cell.Value, s.rest = s.rest[0].time, s.rest[0].value, s.rest[1:]
	return true
}

func (s *excerptScanner) Cell() *colstore.Cell { return &s.cell }
func (*excerptScanner) Err() error             { return nil }
func (*excerptScanner) Close()                 {}
