package opentsdb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

type shownSeriesMeta struct {
	TSUID       string          `json:"tsuid"`
	Metric      shownNameMeta   `json:"metric"`
	Tags        []shownNameMeta `json:"tags"` // keys and values in turn
	Created     int64           `json:"created"`
	DisplayName string          `json:"displayName"`
	Units       string          `json:"units"`
	DataType    string          `json:"dataType"`
	Retention   int64           `json:"retention"`
	Min         json.RawMessage `json:"min"`
	Max         json.RawMessage `json:"max"`
	shownText
}

// tsMetaRequest names a series by TSUID or, if that is empty, by a pattern.
type tsMetaRequest struct {
	edit
	meta    tsdb.SeriesMeta
	tsuid   string
	pattern seriesPattern
	create  bool
}

func (r *tsMetaRequest) read(rc *fasthttp.RequestCtx) error {
	var d decoder
	e, m := &r.edit, &r.meta
	e.note = m
	err := d.parameters(rc, func(f field) {
		switch f.name {
		case "tsuid":
			r.tsuid = d.text(f)
		case "m":
			r.pattern = d.pattern(f)
		case "create":
			r.create = d.switchedOn(f)
		case "displayName":
			change(e, &m.DisplayName, d.text(f))
		case "units":
			change(e, &m.Units, d.text(f))
		case "dataType":
			change(e, &m.DataType, d.text(f))
		case "retention":
			change(e, &m.Retention, int64(d.count(f)))
		case "min":
			change(e, &m.Min, d.bound(f))
		case "max":
			change(e, &m.Max, d.bound(f))
		default:
			d.editText(e, &m.Text, f)
		}
	})
	if err == nil && r.tsuid == "" && r.pattern.metric == "" {
		return eval.Invalidf("Missing parameter: give tsuid or m")
	}
	return err
}

// bound reads a least or greatest value. NaN means that there is none.
func (d *decoder) bound(f field) *float64 {
	v, err := strconv.ParseFloat(d.text(f), 64)
	if err != nil || math.IsInf(v, 0) {
		d.keep(eval.Invalidf("Unable to parse '%s' as a finite number or NaN: %.100s", f.name, f.value))
	}
	if math.IsNaN(v) {
		return nil
	}
	return &v
}

func shownBound(v *float64) json.RawMessage {
	return appendNumber(nil, column.FloatNumber(*cmp.Or(v, new(math.NaN()))))
}

func (a *API) tsMeta(ctx context.Context, rc *fasthttp.RequestCtx) (err error) {
	r := &tsMetaRequest{meta: tsdb.SeriesMeta{Created: a.opts.Now().UnixMilli()}}
	switch err := r.read(rc); {
	case err != nil:
		return err
	case rc.IsGet() && r.create:
		return notAllowed(rc, "A GET changes nothing: send create=true by POST or PUT", "POST, PUT")
	case rc.IsGet() && r.tsuid == "":
		return a.listSeriesMetas(ctx, rc, r.pattern)
	}
	if r.tsuid != "" {
		r.meta.Series, err = a.labelsOfTSUID(ctx, r.tsuid)
	} else if r.meta.Series = r.pattern.labels(); !r.create && !rc.IsDelete() {
		err = a.requireSeries(ctx, r.meta.Series)
	}
	if err != nil {
		return err
	}
	show := func(ctx context.Context) error {
		shown, err := a.showSeriesMetas(ctx, &r.meta)
		if err == nil {
			sendJSON(rc, shown[0])
		}
		return err
	}
	if !rc.IsGet() {
		if r.create { // which is a change by itself
			r.changes = append(r.changes, func() {})
		}
		if !rc.IsDelete() && httpkit.Permit(rc, httpkit.Read) == nil {
			// An answer that is too large must be refused before the edit is stored.
			if _, _, err := a.describeNames(ctx, r.meta.Series); errors.Is(err, allowance.ErrExceeded) {
				return err
			}
		}
		return a.serveEdit(ctx, rc, &r.edit, show)
	}
	if found, err := a.db.LoadNote(ctx, &r.meta); err != nil || !found {
		return cmp.Or(err, notFoundf("Could not find Timeseries meta data"))
	}
	return show(ctx)
}

// requireSeries keeps a slip of the pen from describing a series that is not there.
func (a *API) requireSeries(ctx context.Context, set labels.Labels) error {
	if described, err := a.db.LoadNote(ctx, &tsdb.SeriesMeta{Series: set}); described || err != nil {
		return err
	}
	if series, err := a.selectExactly(ctx, set); len(series) > 0 || err != nil {
		return err
	}
	return eval.Invalidf(`Could not find TSMeta, specify "create=true" to create a new one`)
}

func (a *API) listSeriesMetas(ctx context.Context, rc *fasthttp.RequestCtx, p seriesPattern) error {
	selector, err := p.selector()
	if err != nil {
		return err
	}
	metas, err := a.db.SeriesMetas(ctx, p.metric, selector.Matches)
	if err == nil && len(metas) == 0 {
		err = a.checkNames(ctx, p)
	}
	if err != nil {
		return err
	}
	shown, err := a.showSeriesMetas(ctx, metas...)
	if err == nil {
		slices.SortFunc(shown, func(x, y shownSeriesMeta) int { return cmp.Compare(x.TSUID, y.TSUID) })
		sendJSON(rc, shown)
	}
	return err
}

func (a *API) showSeriesMetas(ctx context.Context, metas ...*tsdb.SeriesMeta) ([]shownSeriesMeta, error) {
	sets := make([]labels.Labels, len(metas))
	for i, m := range metas {
		sets[i] = m.Series
	}
	tsuids, err := a.db.TSUIDs(ctx, sets)
	shown := make([]shownSeriesMeta, len(metas))
	for i := 0; i < len(metas) && err == nil; i++ {
		m := metas[i]
		shown[i] = shownSeriesMeta{
			TSUID: tsuids[i], Created: eval.Seconds(m.Created), DisplayName: m.DisplayName, Units: m.Units, DataType: m.DataType,
			Retention: m.Retention, Min: shownBound(m.Min), Max: shownBound(m.Max), shownText: shownText(m.Text),
		}
		shown[i].Metric, shown[i].Tags, err = a.describeNames(ctx, m.Series)
	}
	return shown, err
}

// describeNames describes a series' metric, and its tags' keys and values in turn.
func (a *API) describeNames(ctx context.Context, set labels.Labels) (metric shownNameMeta, tags []shownNameMeta, err error) {
	describe := func(kind tsdb.NameKind, name string) (shown shownNameMeta) {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			shown, err = a.describeName(ctx, kind, name)
		}
		return shown
	}
	metric, tags = describe(tsdb.MetricName, set.Get(model.MetricNameLabel)), []shownNameMeta{}
	set.Range(func(l labels.Label) {
		if l.Name != model.MetricNameLabel {
			tags = append(tags, describe(tsdb.TagKey, l.Name), describe(tsdb.TagValue, l.Value))
		}
	})
	return metric, tags, err
}
