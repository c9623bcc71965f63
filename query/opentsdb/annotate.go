package opentsdb

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// annotate adds the TSUIDs and annotations that the request asks for. read has the
// sub-queries that the results come from.
func (a *API) annotate(ctx context.Context, rc *fasthttp.RequestCtx, r *response, read []outcome) error {
	if r.showTSUIDs {
		if err := a.addTSUIDs(ctx, r); err != nil {
			return err
		}
	}
	if r.noAnnotations {
		return nil
	}
	if err := a.addAnnotations(ctx, r, read); err != nil || !r.globalAnnotations {
		return err
	}
	globals, err := a.globalAnnotations(ctx, r.resolved)
	if err != nil || len(globals) == 0 {
		return err
	}
	r.globals = jsontext.AppendValue([]byte(`,"globalAnnotations":`), globals)
	if httpkit.CanStream(rc) {
		return nil
	}
	// Every result repeats them, in an answer that is built whole.
	results := 0
	for i := range r.outcomes {
		results += len(r.outcomes[i].Results)
	}
	return allowance.Of(ctx).Spend(results * len(r.globals) * jsonCopies)
}

func (a *API) addTSUIDs(ctx context.Context, r *response) error {
	var sets []labels.Labels
	memory := allowance.Of(ctx)
	for o, i := range r.eachResult {
		for _, s := range o.Results[i].Series {
			if err := memory.Spend(s.Labels.Len() * tagBytes); err != nil {
				return err
			}
			sets = append(sets, s.Labels)
		}
	}
	tsuids, err := a.db.TSUIDs(ctx, sets)
	if err != nil {
		return err
	}
	for o, i := range r.eachResult {
		own := tsuids[:len(o.Results[i].Series)]
		slices.Sort(own)
		if err := o.addField(ctx, i, "tsuids", slices.Compact(own)); err != nil {
			return err
		}
		tsuids = tsuids[len(own):]
	}
	return nil
}

// addAnnotations gives each result those of its series.
func (a *API) addAnnotations(ctx context.Context, r *response, read []outcome) error {
	annotations, err := a.annotationsOf(ctx, read, r.resolved)
	if err != nil || len(annotations) == 0 {
		return err
	}
	shown, err := a.showAnnotations(ctx, annotations)
	if err != nil {
		return err
	}
	bySeries := map[string][]int{}
	var key []byte
	for i, annotation := range annotations {
		key = annotation.Series.Bytes(key[:0])
		bySeries[string(key)] = append(bySeries[string(key)], i)
	}
	for o, i := range r.eachResult {
		var indexes []int
		for _, s := range o.Results[i].Series {
			key = s.Labels.Bytes(key[:0])
			indexes = append(indexes, bySeries[string(key)]...)
		}
		slices.Sort(indexes) // into order of time
		var own []shownAnnotation
		for _, index := range slices.Compact(indexes) {
			own = append(own, shown[index])
		}
		if own == nil {
			continue
		}
		if err := o.addField(ctx, i, "annotations", own); err != nil {
			return err
		}
	}
	return nil
}

// annotationsOf returns, in order of time, those of the metrics that were read.
func (a *API) annotationsOf(ctx context.Context, read []outcome, span column.Span) (all []*tsdb.Annotation, _ error) {
	for i := range read {
		metric := read[i].query.Metric
		if slices.ContainsFunc(read[:i], func(o outcome) bool { return o.query.Metric == metric }) {
			continue
		}
		found, err := a.db.Annotations(ctx, metric, span)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(x, y *tsdb.Annotation) int { return cmp.Compare(x.Start, y.Start) })
	return all, nil
}

// eachResult yields an outcome with the index of each of its results.
func (r *response) eachResult(yield func(*outcome, int) bool) {
	for i := range r.outcomes {
		for result := range r.outcomes[i].Results {
			if !yield(&r.outcomes[i], result) {
				return
			}
		}
	}
}

func (o *outcome) addField(ctx context.Context, result int, name string, content any) error {
	if o.ownFields == nil {
		o.ownFields = make([][]byte, len(o.Results))
	}
	before := cap(o.ownFields[result])
	o.ownFields[result] = jsontext.AppendValue(append(o.ownFields[result], `,"`+name+`":`...), content)
	return allowance.Of(ctx).Spend(cap(o.ownFields[result]) - before)
}
