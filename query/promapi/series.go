package promapi

import (
	"context"
	"errors"
	"math"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
)

// chunkRange is the length, in ms, of the stretches of time that no chunk of
// Prometheus crosses. They are also the windows of tsdb's index.
const chunkRange = 2 * 3600 * 1000

func (a *API) series(rc *fasthttp.RequestCtx) (answer, error) {
	f := promkit.ReadForm(rc)
	if !f.Has("match[]") {
		f.Refuse(errors.New("no match[] parameter provided"))
	}
	limit, span := f.Limit(), f.Span()
	selectors, err := f.NarrowSelectors()
	if f.Check("match[]", err); f.Err() != nil {
		return answer{}, f.Err()
	}

	ctx, cancel := httpkit.ContextWithTimeout(rc, a.timeout)
	defer cancel()
	var found []tsdb.Series
	for _, matchers := range selectors {
		more, err := a.listSeries(ctx, span, limit, matchers)
		if err != nil {
			return answer{}, promkit.Internal(err)
		}
		found = promkit.Union(found, more)
	}
	promkit.SortByLabels(found)

	var ans answer
	found = truncate(found, limit, &ans.notes)
	for i := range found {
		ans.size += labelsSize(found[i].Labels)
	}
	ans.data = func(e encoder) { jsontext.List(e.Writer, found, func(s tsdb.Series) { e.labels(s.Labels) }) }
	return ans, nil
}

// listSeries returns the series that Prometheus lists for span: all of them or,
// if there is a limit, at least one more than that, which shows that some were cut.
func (a *API) listSeries(ctx context.Context, span column.Span, limit int, matchers []*labels.Matcher) ([]tsdb.Series, error) {
	asked := 0
	if limit > 0 && limit < math.MaxInt32 {
		asked = limit + 1
	}
	for ; ; asked *= 4 {
		found, err := a.db.SeriesIn(ctx, span, asked, matchers...)
		if err != nil {
			return nil, err
		}
		isAll := asked == 0 || len(found) < asked
		if found, err = a.dropOutsiders(ctx, found, span, asked, matchers); err != nil || isAll || len(found) > limit {
			return found, err
		}
	}
}

// dropOutsiders removes the series that the index found only because it rounds
// span out to whole windows. It reads just those that no inner window vouches for.
func (a *API) dropOutsiders(ctx context.Context, found []tsdb.Series, span column.Span, asked int, matchers []*labels.Matcher) ([]tsdb.Series, error) {
	span = span.Intersect(column.Span{From: tsdb.MinTime, To: tsdb.MaxTime})
	inner := column.Span{From: windowStart(span.From + chunkRange - 1), To: windowStart(span.To+1) - 1}
	if inner == span || len(found) == 0 {
		return found, nil
	}
	inside, err := a.db.SeriesIn(ctx, inner, asked, matchers...)
	if err != nil {
		return nil, err
	}
	// Prometheus lists a series if a chunk overlaps the span. So within one
	// window, a sample on each side of the span is as good as one in it.
	searched := span
	if start := windowStart(span.From); start == windowStart(span.To) {
		searched = column.Span{From: start, To: start + chunkRange - 1}
	}
	kept := found[:0]
	var samples tsdb.Samples
	err = promkit.ReadEach(ctx, a.db, searched, found, func(reader *tsdb.Reader, s *tsdb.Series) error {
		if len(inside) > 0 && inside[0].Key == s.Key {
			kept, inside = append(kept, *s), inside[1:]
			return nil
		}
		err := reader.Read(s, &samples)
		if n := samples.Len(); n > 0 && span.Overlaps(column.Span{From: samples.Times[0], To: samples.Times[n-1]}) {
			kept = append(kept, *s)
		}
		return err
	})
	return kept, err
}

func windowStart(t int64) int64 { return t - (t%chunkRange+chunkRange)%chunkRange }
