package promapi

import (
	"context"
	"errors"
	"math"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// chunkRange is the length, in ms, of the stretches of time that no chunk of
// Prometheus crosses. They are also the windows of tsdb's index.
const chunkRange = 2 * 3600 * 1000

func (a *API) series(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	if !f.Has("match[]") {
		f.Refuse(errors.New("no match[] parameter provided"))
	}
	limit, span := f.Limit(), f.Span()
	selectors, err := f.NarrowSelectors()
	if f.Check("match[]", err); f.Err() != nil {
		return answer{}, f.Err()
	}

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
// span out to whole windows.
func (a *API) dropOutsiders(ctx context.Context, found []tsdb.Series, span column.Span, asked int, matchers []*labels.Matcher) ([]tsdb.Series, error) {
	span = span.Intersect(column.Span{From: tsdb.MinTime, To: tsdb.MaxTime})
	if innerWindows(span) == span || len(found) == 0 {
		return found, nil
	}
	listed, err := seriesCheck.Apply(ctx, a.db, seriesSearch{span, asked, matchers}, found)
	if err != nil {
		return nil, err
	}
	kept := found[:0]
	for i := range found {
		if listed[i] {
			kept = append(kept, found[i])
		}
	}
	return kept, nil
}

func innerWindows(span column.Span) column.Span {
	return column.Span{From: windowStart(span.From + chunkRange - 1), To: windowStart(span.To+1) - 1}
}

// seriesSearch is what the index was asked.
type seriesSearch struct {
	span     column.Span
	limit    int
	matchers []*labels.Matcher
}

var seriesCheck = tsdb.SeriesMap[seriesSearch, bool]{
	Method: "promapi.series", Run: checkSeries, AppendValue: wire.AppendBool, DecodeValue: (*wire.Decoder).Bool,
	AppendArgs: func(dst []byte, s seriesSearch) []byte {
		return wire.AppendMatchers(wire.AppendInt(wire.AppendSpan(dst, s.span), s.limit), s.matchers)
	},
	DecodeArgs: func(d *wire.Decoder) seriesSearch { return seriesSearch{d.Span(), d.Int(math.MaxInt), d.Matchers()} },
}

// checkSeries tells which of the series that a search found Prometheus would list.
// It reads just those that no inner window vouches for.
func checkSeries(ctx context.Context, share tsdb.Share, search seriesSearch, found []tsdb.Series) ([]bool, error) {
	span := search.span
	inside, err := share.Select(ctx, innerWindows(span), search.limit, search.matchers...)
	if err != nil {
		return nil, err
	}
	// Prometheus lists a series if a chunk overlaps the span. So within one
	// window, a sample on each side of the span is as good as one in it.
	searched := span
	if start := windowStart(span.From); start == windowStart(span.To) {
		searched = column.Span{From: start, To: start + chunkRange - 1}
	}
	listed := make([]bool, len(found))
	var doubtful []tsdb.Series
	for i, s := range found {
		if listed[i] = len(inside) > 0 && inside[0].Key == s.Key; listed[i] {
			inside = inside[1:]
		} else {
			doubtful = append(doubtful, s)
		}
	}
	overlaps, err := executor.Run(ctx, share.DB, executor.Plan[struct{}, *overlap]{
		Series: doubtful, Span: searched,
		NewKernel: func() executor.Kernel[struct{}] { return &overlap{span} },
		NewFold:   func(int) *overlap { return &overlap{} },
	})
	if err != nil {
		return nil, err
	}
	for i := range listed {
		if !listed[i] {
			listed[i], overlaps = overlaps[0] != nil, overlaps[1:]
		}
	}
	return listed, nil
}

// overlap is a kernel that passes the series whose samples reach into or across a
// span, and the fold that only says that one passed.
type overlap struct{ span column.Span }

func (o *overlap) Apply(_ int, s *tsdb.Samples) (struct{}, bool, error) {
	return struct{}{}, o.span.Overlaps(column.Span{From: s.Times[0], To: s.Times[s.Len()-1]}), nil
}

func (*overlap) Close()                  {}
func (*overlap) Add(int, struct{}) error { return nil }
func (*overlap) Merge(*overlap) error    { return nil }

func windowStart(t int64) int64 { return t - (t%chunkRange+chunkRange)%chunkRange }
