package opentsdb

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

// storeAnnotations stores an array of annotations, all or none.
func (a *API) storeAnnotations(ctx context.Context, rc *fasthttp.RequestCtx) error {
	var d decoder
	var edits []*edit
	err := d.body(rc, func(root field) {
		edits = list(&d, root, func(from field) *edit {
			_, e := a.annotationEdit(ctx, &d, func(visit func(field)) { d.fields(from, visit) })
			return e
		})
	})
	if err != nil {
		return err
	}

	var annotations []*tsdb.Annotation
	err = a.db.EditNotes(ctx, func() (_ []tsdb.Note, err error) {
		annotations, err = a.applyInOrder(ctx, edits, rc.IsPut())
		return asNotes(annotations), err
	})
	if err != nil {
		return err
	}
	return showEdited(ctx, rc, func(ctx context.Context) error {
		shown, err := a.showAnnotations(ctx, annotations)
		if err == nil {
			sendJSON(rc, shown)
		}
		return err
	})
}

// applyInOrder returns the annotations to store. An edit sees what earlier ones
// made of the same annotation.
func (a *API) applyInOrder(ctx context.Context, edits []*edit, replace bool) (annotations []*tsdb.Annotation, err error) {
	type identity struct {
		series string
		start  int64
	}
	latest := map[identity]*tsdb.Annotation{}
	for _, e := range edits {
		n := e.note.(*tsdb.Annotation)
		id := identity{string(n.Series.Bytes(nil)), n.Start}
		if earlier := latest[id]; earlier != nil && !replace {
			e = &edit{note: n, changes: slices.Concat([]func(){func() { *n = *earlier }}, e.changes)}
		}
		changed, err := a.apply(ctx, e, replace)
		if err != nil {
			return nil, err
		}
		if changed {
			annotations, latest[id] = append(annotations, n), n
		}
	}
	return annotations, nil
}

func asNotes(annotations []*tsdb.Annotation) []tsdb.Note {
	notes := make([]tsdb.Note, len(annotations))
	for i, n := range annotations {
		notes[i] = n
	}
	return notes
}

func (a *API) deleteAnnotations(ctx context.Context, rc *fasthttp.RequestCtx) error {
	req, err := a.readAnnotationRange(rc)
	if err != nil {
		return err
	}
	sets, err := a.labelsOfTSUIDs(ctx, req.tsuids)
	if err != nil {
		return err
	}
	if req.global {
		sets = append(sets, labels.EmptyLabels())
	}
	if len(sets) == 0 {
		return eval.Invalidf("Missing the TSUIDs or global annotations flag")
	}
	metrics, wanted := map[string]bool{}, map[string]bool{}
	for _, set := range sets {
		metrics[set.Get(model.MetricNameLabel)], wanted[string(set.Bytes(nil))] = true, true
	}
	deleted := 0
	for metric := range metrics {
		count, err := a.db.DeleteAnnotations(ctx, metric, req.span, func(set labels.Labels) bool { return wanted[string(set.Bytes(nil))] })
		if err != nil {
			return err
		}
		deleted += count
	}
	sendJSON(rc, object{
		"tsuids": req.tsuids, "global": req.global, "startTime": req.span.From, "endTime": req.span.To, "totalDeleted": deleted,
	})
	return nil
}
