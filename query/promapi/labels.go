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
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/promkit"
)

func (a *API) labelNames(rc *fasthttp.RequestCtx) (answer, error) {
	return a.listLabels(rc, a.db.LabelNames)
}

func (a *API) labelValues(rc *fasthttp.RequestCtx) (answer, error) {
	inPath, _ := rc.UserValue("name").(string)
	name, err := url.PathUnescape(inPath)
	name = model.UnescapeName(name, model.ValueEncodingEscaping) // undoes only names that begin with U__
	if err != nil || !model.UTF8Validation.IsValidLabelName(name) {
		return answer{}, promkit.BadData(fmt.Errorf("invalid label name: %q", cmp.Or(name, inPath)))
	}
	return a.listLabels(rc, func(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]string, error) {
		return a.db.LabelValues(ctx, span, name, matchers...)
	})
}

// listLabels answers with the sorted union of what list finds for each selector.
func (a *API) listLabels(rc *fasthttp.RequestCtx, list func(context.Context, column.Span, ...*labels.Matcher) ([]string, error)) (answer, error) {
	f := promkit.ReadForm(rc)
	limit, span := f.Limit(), f.Span()
	selectors, err := f.NarrowSelectors()
	if f.Refuse(err); f.Err() != nil {
		return answer{}, f.Err()
	}
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{nil}
	}

	ctx, cancel := httpkit.ContextWithTimeout(rc, a.timeout)
	defer cancel()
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
