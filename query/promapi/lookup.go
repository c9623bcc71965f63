package promapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
)

// lookup bounds a question to the index about series, label names or label values.
type lookup struct {
	start, end int64 // inclusive, ms
	limit      int
}

// storageLimit asks for one more than the limit, which shows if any were cut.
func (l *lookup) storageLimit() int {
	if l.limit == 0 || l.limit == math.MaxInt {
		return 0
	}
	return l.limit + 1
}

func readLookup(f *promkit.Form) lookup {
	return lookup{limit: f.Limit(), start: f.TimeOr("start", promkit.MinTime).UnixMilli(), end: f.TimeOr("end", promkit.MaxTime).UnixMilli()}
}

// withQuerier calls ask with a querier over l's times, unless f has a fault.
func (a *API) withQuerier(rc *fasthttp.RequestCtx, f *promkit.Form, l *lookup, ask func(context.Context, storage.Querier) error) error {
	if f.Err() != nil {
		return f.Err()
	}
	ctx, cancel := httpkit.ContextWithTimeout(rc, a.timeout)
	defer cancel()
	querier, err := a.queryable.Querier(l.start, l.end)
	if err != nil {
		return err
	}
	defer querier.Close()
	return ask(ctx, querier)
}

func (a *API) series(rc *fasthttp.RequestCtx) (answer, error) {
	f := promkit.ReadForm(rc)
	if !f.Has("match[]") {
		f.Refuse(errors.New("no match[] parameter provided"))
	}
	l := readLookup(&f)
	selectors, err := f.NarrowSelectors()
	f.Check("match[]", err)

	var ans answer
	var found []labels.Labels
	err = a.withQuerier(rc, &f, &l, func(ctx context.Context, querier storage.Querier) error {
		// The function name "series" tells storage that no samples are needed.
		hints := &storage.SelectHints{Start: l.start, End: l.end, Func: "series", Limit: l.storageLimit()}
		for _, matchers := range selectors {
			set := querier.Select(ctx, false, hints, matchers...)
			for set.Next() {
				found = append(found, set.At().Labels())
			}
			if err := set.Err(); err != nil {
				return err
			}
			ans.notes.Merge(set.Warnings())
		}
		return nil
	})
	if err != nil {
		return answer{}, err
	}
	slices.SortFunc(found, labels.Compare)
	found = truncate(slices.CompactFunc(found, labels.Equal), l.limit, &ans.notes)
	for _, ls := range found {
		ans.size += labelsSize(ls)
	}
	ans.data = func(e encoder) { jsontext.List(e.Writer, found, e.labels) }
	return ans, nil
}

func (a *API) labelNames(rc *fasthttp.RequestCtx) (answer, error) {
	return a.listLabels(rc, storage.Querier.LabelNames)
}

func (a *API) labelValues(rc *fasthttp.RequestCtx) (answer, error) {
	inPath, _ := rc.UserValue("name").(string)
	name, err := url.PathUnescape(inPath)
	name = model.UnescapeName(name, model.ValueEncodingEscaping) // undoes only names that begin with U__
	if err != nil || !model.UTF8Validation.IsValidLabelName(name) {
		return answer{}, promkit.BadData(fmt.Errorf("invalid label name: %q", cmp.Or(name, inPath)))
	}
	return a.listLabels(rc, func(q storage.Querier, ctx context.Context, hints *storage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
		return q.LabelValues(ctx, name, hints, matchers...)
	})
}

type labelLister func(storage.Querier, context.Context, *storage.LabelHints, ...*labels.Matcher) ([]string, annotations.Annotations, error)

// listLabels answers with the sorted union of what lister finds for each selector.
func (a *API) listLabels(rc *fasthttp.RequestCtx, lister labelLister) (answer, error) {
	f := promkit.ReadForm(rc)
	l := readLookup(&f)
	selectors, err := f.NarrowSelectors()
	if err != nil {
		f.Refuse(err)
	}
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{nil}
	}

	var ans answer
	var found []string
	err = a.withQuerier(rc, &f, &l, func(ctx context.Context, querier storage.Querier) error {
		for _, matchers := range selectors {
			more, notes, err := lister(querier, ctx, &storage.LabelHints{Limit: l.storageLimit()}, matchers...)
			if err != nil {
				return err
			}
			found = append(found, more...)
			ans.notes.Merge(notes)
		}
		return nil
	})
	if err != nil {
		return answer{}, err
	}
	slices.Sort(found)
	found = truncate(slices.Compact(found), l.limit, &ans.notes)
	for _, s := range found {
		ans.size += len(s) + len(`"",`)
	}
	ans.data = func(e encoder) { jsontext.List(e.Writer, found, e.String) }
	return ans, nil
}
