package promengine

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// Queryable shows a database as Prometheus's storage.Queryable. Series always
// come sorted by labels, so that answers which depend on their order, such as
// ties in topk, do not depend on salts or series IDs.
type Queryable struct{ db *tsdb.DB }

// NewQueryable returns a view of db.
func NewQueryable(db *tsdb.DB) *Queryable { return &Queryable{db} }

func (q *Queryable) database() *tsdb.DB { return q.db }

// Querier returns a view of the times from mint to maxt, both included. It and
// its series are for one goroutine.
func (q *Queryable) Querier(mint, maxt int64) (storage.Querier, error) {
	return &querier{db: q.db, span: column.Span{From: mint, To: maxt}}, nil
}

type querier struct {
	db     *tsdb.DB
	span   column.Span
	reader *tsdb.Reader // opened by the first read
	// expected is the set whose series the reader was last told of.
	expected *seriesSet
}

func (q *querier) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	span := q.span
	steps := int64(1)
	if hints != nil {
		span = span.Intersect(column.Span{From: hints.Start, To: hints.End})
		if hints.Step > 0 {
			steps += max(0, hints.End-hints.Start-hints.Range) / hints.Step
		}
	}
	sparing := hints != nil && holdsAllIterators(hints.Func)
	return &seriesSet{ctx: ctx, querier: q, span: span, sparing: sparing, find: func() ([]tsdb.Series, error) {
		found, err := q.db.Select(ctx, span, matchers...)
		if err == nil {
			err = footprintOf(ctx).add(len(found), steps)
		}
		if err == nil && sparing {
			err = allowance.Of(ctx).Spend(len(found) * sparingBytes)
		}
		if err != nil {
			return nil, err
		}
		return found, nil
	}}
}

func (q *querier) LabelNames(ctx context.Context, hints *storage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	names, err := q.db.LabelNames(ctx, q.span, matchers...)
	return limited(names, hints), nil, err
}

func (q *querier) LabelValues(ctx context.Context, name string, hints *storage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	values, err := q.db.LabelValues(ctx, q.span, name, matchers...)
	return limited(values, hints), nil, err
}

func limited(list []string, hints *storage.LabelHints) []string {
	if hints != nil && hints.Limit > 0 {
		return list[:min(len(list), hints.Limit)]
	}
	return list
}

func (q *querier) Close() error {
	if q.reader != nil {
		q.reader.Close()
		q.reader, q.expected = nil, nil
	}
	return nil
}

// readerOf returns the querier's one reader, made ready for a set's series within span.
func (q *querier) readerOf(set *seriesSet, span column.Span) (_ *tsdb.Reader, err error) {
	if q.reader == nil {
		if q.reader, err = q.db.NewReader(q.span); err != nil {
			return nil, err
		}
	}
	if q.expected != set {
		const parts = tsdb.ReadSamples | tsdb.ReadHistograms | tsdb.ReadStarts | tsdb.ReadLeadIn
		q.expected = set
		q.reader.SetSpan(set.span)
		if set.sparing {
			q.reader.ExpectPages(set.ctx, set.found, parts, sparingLen)
		} else {
			q.reader.Expect(set.ctx, set.found, parts)
		}
	}
	q.reader.SetSpan(span)
	return q.reader, nil
}

// seriesSet asks the index only on the first Next, because the engine also
// selects for nodes whose result it has been given.
type seriesSet struct {
	ctx     context.Context
	querier *querier
	span    column.Span
	find    func() ([]tsdb.Series, error) // nil once called
	found   []tsdb.Series                 // in order of labels
	series  []storedSeries
	next    int
	err     error
	longest int // samples of one read

	sparing bool
	scratch sampleIterator // shared by the sparing iterators
}

func (s *seriesSet) Next() bool {
	if s.find != nil {
		s.load()
	}
	s.next++
	return s.next <= len(s.series)
}

func (s *seriesSet) load() {
	found, err := s.find()
	slices.SortFunc(found, func(a, b tsdb.Series) int { return labels.Compare(a.Labels, b.Labels) })
	s.find, s.found, s.err = nil, found, queryError(err)
	s.series = make([]storedSeries, len(found))
	for i := range found {
		s.series[i] = storedSeries{set: s, series: &found[i]}
	}
}

// read fills an iterator with the samples of its series. It reads some earlier
// ones too where the first's reset hint, or type of stale marker, follows from them.
func (s *seriesSet) read(it *sampleIterator, span column.Span) error {
	reader, err := s.querier.readerOf(s, span)
	if err == nil {
		err = reader.Read(it.series, &it.samples)
	}
	if err == nil && it.samples.NeedLeadIn() {
		reader.SetSpan(tsdb.WithLeadIn(span))
		err = reader.Read(it.series, &it.samples)
	}
	if err != nil {
		return err
	}
	// One iterator serves series after series, and the engine buffers its samples once more.
	if more := it.samples.Len() - s.longest; more > 0 {
		s.longest += more
		if err := allowance.Of(s.ctx).Spend(more * valueBytes); err != nil {
			return err
		}
	}
	it.first, _ = it.samples.Search(span)
	it.starts, err = reader.Starts(it.series, &it.samples, it.starts[:0])
	return err
}

// Histograms serves the set's iterators. Those of another set, with another
// span, may have used the reader in between.
func (s *seriesSet) Histograms(series *tsdb.Series, samples *tsdb.Samples) ([]tsdb.Histogram, error) {
	reader, err := s.querier.readerOf(s, tsdb.WithLeadIn(s.span))
	if err != nil {
		return nil, err
	}
	return reader.Histograms(series, samples)
}

func (s *seriesSet) At() storage.Series              { return &s.series[s.next-1] }
func (s *seriesSet) Err() error                      { return s.err }
func (*seriesSet) Warnings() annotations.Annotations { return nil }

type storedSeries struct {
	set    *seriesSet
	series *tsdb.Series
}

func (s *storedSeries) Labels() labels.Labels { return s.series.Labels }

func (s *storedSeries) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	if s.set.sparing {
		const firstWidth = 15 * 60 * 1000
		return &sparingIterator{
			sampleIterator: sampleIterator{ctx: s.set.ctx, reader: s.set, series: s.series},
			set:            s.set, unread: s.set.span, width: firstWidth,
		}
	}
	it, ok := reuse.(*sampleIterator)
	if !ok {
		it = new(sampleIterator)
	}
	it.ctx, it.reader, it.series = s.set.ctx, s.set, s.series
	it.rewind(s.set.read(it, s.set.span))
	return it
}
