package promapi

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
)

func (a *API) labelNames(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	return listLabels(ctx, f, a.db.LabelNames)
}

func (a *API) labelValues(ctx context.Context, rc *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	inPath, _ := rc.UserValue("name").(string)
	name, err := url.PathUnescape(inPath)
	name = model.UnescapeName(name, model.ValueEncodingEscaping) // undoes only names that begin with U__
	if err != nil || !model.UTF8Validation.IsValidLabelName(name) {
		return answer{}, promkit.BadData(fmt.Errorf("invalid label name: %q", cmp.Or(name, inPath)))
	}
	return listLabels(ctx, f, func(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]string, error) {
		return a.db.LabelValues(ctx, span, name, matchers...)
	})
}

// listLabels answers with the sorted union of what list finds for each selector.
func listLabels(ctx context.Context, f *promkit.Form, list func(context.Context, column.Span, ...*labels.Matcher) ([]string, error)) (answer, error) {
	limit, span := f.Limit(), f.Span()
	selectors, err := f.NarrowSelectors()
	if f.Refuse(err); f.Err() != nil {
		return answer{}, f.Err()
	}
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{nil}
	}

	var found []string
	for i, matchers := range selectors {
		more, err := list(ctx, span, matchers...)
		if err != nil {
			return answer{}, promkit.Internal(err)
		}
		if found = append(found, more...); i > 0 {
			slices.Sort(found)
			found = slices.Compact(found)
		}
	}

	var ans answer
	found = truncate(found, limit, &ans.notes)
	for _, s := range found {
		ans.size += len(s) + len(`"",`)
	}
	ans.data = func(e encoder) { jsontext.List(e.Writer, found, e.String) }
	return ans, nil
}
