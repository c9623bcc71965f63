package opentsdb

import (
	"context"
	"slices"

	"github.com/halitedb/halite/query/internal/jsontext"
)

// annotate adds the TSUIDs and annotations that the request asks for.
func (a *API) annotate(ctx context.Context, r *response) error {
	for i := range r.outcomes {
		if r.showTSUIDs {
			if err := a.showTSUIDs(ctx, &r.outcomes[i]); err != nil {
				return err
			}
		}
		if !r.noAnnotations {
			if err := a.showAnnotations(ctx, &r.outcomes[i]); err != nil {
				return err
			}
		}
	}
	if r.noAnnotations || !r.globalAnnotations {
		return nil
	}
	globals, err := a.globalAnnotations(ctx, r.outcomes[0].query.Range)
	if len(globals) > 0 {
		r.globals = jsontext.AppendValue([]byte(`,"globalAnnotations":`), globals)
	}
	return err
}

// showAnnotations gives each of an outcome's results those of its series.
func (a *API) showAnnotations(ctx context.Context, o *outcome) error {
	annotations, err := a.db.Annotations(ctx, o.query.Metric, o.query.Range)
	if err != nil || len(annotations) == 0 {
		return err
	}
	shown, err := a.showAnnotationList(ctx, annotations)
	if err != nil {
		return err
	}
	bySeries := map[string][]int{}
	var key []byte
	for i, annotation := range annotations {
		key = annotation.Series.Bytes(key[:0])
		bySeries[string(key)] = append(bySeries[string(key)], i)
	}
	for i := range o.Results {
		var indexes []int
		for _, s := range o.Results[i].Series {
			key = s.Labels.Bytes(key[:0])
			indexes = append(indexes, bySeries[string(key)]...)
		}
		slices.Sort(indexes) // into order of time
		var own []shownAnnotation
		for _, index := range indexes {
			own = append(own, shown[index])
		}
		if own != nil {
			o.addField(i, "annotations", own)
		}
	}
	return nil
}

func (o *outcome) addField(result int, name string, content any) {
	if o.ownFields == nil {
		o.ownFields = make([][]byte, len(o.Results))
	}
	o.ownFields[result] = jsontext.AppendValue(append(o.ownFields[result], `,"`+name+`":`...), content)
}
