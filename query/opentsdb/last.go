package opentsdb

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/value"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// lastRequest asks for the newest point of some series.
type lastRequest struct {
	patterns     []seriesPattern
	tsuids       []string
	resolveNames bool
}

type lastPoint struct {
	listedSeries
	Timestamp int64  `json:"timestamp"`
	Value     string `json:"value"`
}

func (d *decoder) lastRequest(rc *fasthttp.RequestCtx) (r lastRequest, err error) {
	query := func(from field) (p seriesPattern) {
		d.fields(from, func(f field) {
			switch f.name {
			case "metric":
				p.metric = d.text(f)
			case "tags":
				d.fields(f, func(tag field) { p.tags = append(p.tags, tagPair{tag.name, d.text(tag)}) })
			case "tsuids":
				r.tsuids = append(r.tsuids, d.names(f)...)
			}
		})
		return p
	}
	err = d.parameters(rc, func(f field) {
		switch f.name {
		case "timeseries":
			r.patterns = append(r.patterns, d.pattern(f))
		case "tsuids":
			r.tsuids = append(r.tsuids, d.names(f)...)
		case "queries":
			r.patterns = slices.DeleteFunc(list(d, f, query), func(p seriesPattern) bool { return p.metric == "" && p.tags == nil })
		case "resolve", "resolveNames":
			r.resolveNames = d.switchedOn(f)
		}
	})
	switch {
	case err != nil:
	case len(r.patterns) == 0 && len(r.tsuids) == 0:
		err = eval.Invalidf("Missing sub queries: give timeseries or tsuids")
	case len(r.patterns) > maxSubQueries:
		err = errTooManySubQueries
	}
	return r, err
}

func (a *API) last(ctx context.Context, rc *fasthttp.RequestCtx) error {
	req, err := new(decoder).lastRequest(rc)
	if err != nil {
		return err
	}
	series, err := a.seriesOfTSUIDs(ctx, req.tsuids)
	if err != nil {
		return err
	}
	for _, pattern := range req.patterns {
		more, err := a.findSeries(ctx, pattern)
		if err != nil {
			return err
		}
		if series = append(series, more...); len(series) > maxListLength {
			return errListTooLong
		}
	}
	points, err := a.lastPoints(ctx, series, req.resolveNames)
	if err == nil {
		sendJSON(rc, points)
	}
	return err
}

func (a *API) lastPoints(ctx context.Context, series []tsdb.Series, resolveNames bool) ([]lastPoint, error) {
	listed, err := a.listSeries(ctx, series)
	if err != nil {
		return nil, err
	}
	lasts, err := lastSamples.Apply(ctx, a.db, a.opts.Now().UnixMilli(), series)
	if err != nil {
		return nil, err
	}
	points := []lastPoint{}
	for i, last := range lasts {
		if !resolveNames {
			listed[i] = listedSeries{TSUID: listed[i].TSUID}
		}
		if last.Len() > 0 {
			points = append(points, lastPoint{listed[i], last.Times[0], strings.Trim(string(appendNumber(nil, last.At(0))), `"`)})
		}
	}
	return points, nil
}

// lastSamples gives, from the present time, each series' last point or an empty run.
var lastSamples = tsdb.SeriesMap[int64, column.Run]{
	Method: "opentsdb.last", Run: readLasts, AppendArgs: binary.AppendVarint, DecodeArgs: (*wire.Decoder).Varint,
	AppendValue: func(dst []byte, last column.Run) []byte { return wire.AppendRun(dst, &last) },
	DecodeValue: func(d *wire.Decoder) (last column.Run) {
		d.Run(&last)
		return last
	},
}

func readLasts(ctx context.Context, share tsdb.Share, now int64, series []tsdb.Series) ([]column.Run, error) {
	reader, err := share.DB.NewReader(column.AllTime())
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	lasts := make([]column.Run, len(series))
	var samples tsdb.Samples
	for i := range series {
		at, err := readLast(reader, &series[i], now, &samples)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if at >= 0 {
			lasts[i].Append(samples.Times[at], samples.At(at))
		}
	}
	return lasts, nil
}

// readLast reads back from now in doubling steps until samples holds the series'
// last point, and returns its index, or -1 if there is no point at all.
func readLast(reader *tsdb.Reader, s *tsdb.Series, now int64, samples *tsdb.Samples) (int, error) {
	for to, age := int64(tsdb.MaxTime), time.Hour.Milliseconds(); to >= tsdb.MinTime; to, age = now-age-1, 2*age {
		reader.SetSpan(column.Span{From: max(now-age, tsdb.MinTime), To: to})
		if err := reader.Read(s, samples); err != nil {
			return -1, err
		}
		for i := samples.Len() - 1; i >= 0; i-- {
			if n := samples.At(i); n.Kind == column.Int || n.Kind == column.Float && n.Bits != value.StaleNaN {
				return i, nil
			}
		}
	}
	return -1, nil
}
