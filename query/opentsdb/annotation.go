package opentsdb

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

type shownAnnotation struct {
	TSUID     string `json:"tsuid,omitempty"`
	StartTime int64  `json:"startTime"`
	EndTime   int64  `json:"endTime"`
	shownText
}

// shownTime is in seconds, unless that would lose something.
func shownTime(ms int64) int64 {
	if ms%1000 != 0 {
		return ms
	}
	return ms / 1000
}

func (a *API) showAnnotations(ctx context.Context, annotations []*tsdb.Annotation) ([]shownAnnotation, error) {
	var sets []labels.Labels
	for _, n := range annotations {
		if !n.Series.IsEmpty() {
			sets = append(sets, n.Series)
		}
	}
	tsuids, err := a.db.TSUIDs(ctx, sets)
	if err != nil {
		return nil, err
	}
	shown := make([]shownAnnotation, len(annotations))
	for i, n := range annotations {
		shown[i] = shownAnnotation{StartTime: shownTime(n.Start), EndTime: shownTime(n.End), shownText: shownText(n.Text)}
		if !n.Series.IsEmpty() {
			shown[i].TSUID, tsuids = tsuids[0], tsuids[1:]
		}
	}
	return shown, nil
}

func (a *API) globalAnnotations(ctx context.Context, span column.Span) ([]shownAnnotation, error) {
	annotations, err := a.db.Annotations(ctx, "", span)
	if err != nil {
		return nil, err
	}
	return a.showAnnotations(ctx, annotations)
}

// annotationEdit reads an annotation from the fields that each visits.
func (a *API) annotationEdit(ctx context.Context, d *decoder, each func(visit func(field))) (*tsdb.Annotation, *edit) {
	n := new(tsdb.Annotation)
	e := &edit{note: n}
	instant := func(f field) (ms int64) {
		ms, err := parseTime(cmp.Or(d.text(f), "0"), a.opts.Now().Truncate(time.Second))
		d.keep(err)
		return ms
	}
	each(func(f field) {
		switch f.name {
		case "tsuid":
			var err error
			n.Series, err = a.labelsOfTSUID(ctx, d.text(f))
			if d.text(f) != "" {
				d.keep(err)
			}
		case "startTime":
			n.Start = instant(f)
		case "endTime":
			change(e, &n.End, instant(f))
		default:
			d.editText(e, &n.Text, f)
		}
	})
	if n.Start <= 0 {
		d.keep(eval.Invalidf("Missing start time"))
	}
	return n, e
}

func (a *API) annotation(ctx context.Context, rc *fasthttp.RequestCtx) error {
	var d decoder
	n, e := a.annotationEdit(ctx, &d, func(visit func(field)) { d.keep(d.parameters(rc, visit)) })
	if d.err != nil {
		return d.err
	}
	show := func(ctx context.Context) error {
		shown, err := a.showAnnotations(ctx, []*tsdb.Annotation{n})
		if err == nil {
			sendJSON(rc, shown[0])
		}
		return err
	}
	if !rc.IsGet() {
		return a.serveEdit(ctx, rc, e, show)
	}
	if found, err := a.db.LoadNote(ctx, n); err != nil || !found {
		return cmp.Or(err, notFoundf("Unable to locate annotation in storage"))
	}
	return show(ctx)
}

// annotationRange is a request about all the annotations that start in a span.
type annotationRange struct {
	span   column.Span
	tsuids []string
	global bool
}

func (a *API) readAnnotationRange(rc *fasthttp.RequestCtx) (r annotationRange, err error) {
	var d decoder
	var times request
	err = d.parameters(rc, func(f field) {
		switch f.name {
		case "startTime":
			times.start = d.text(f)
		case "endTime":
			times.end = d.text(f)
		case "tsuids":
			r.tsuids = d.names(f)
		case "global":
			r.global = d.switchedOn(f)
		}
	})
	if err == nil {
		r.span, err = times.span(a.opts.Now())
	}
	return r, err
}

func (a *API) listAnnotations(ctx context.Context, rc *fasthttp.RequestCtx) error {
	req, err := a.readAnnotationRange(rc)
	if err != nil {
		return err
	}
	shown, err := a.globalAnnotations(ctx, req.span)
	if err == nil {
		sendJSON(rc, shown)
	}
	return err
}
