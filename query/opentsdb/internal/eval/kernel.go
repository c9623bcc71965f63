package eval

import (
	"cmp"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/value"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// kernel turns the samples of one series into the points that it brings to its
// group: downsampled, and as rates, if the query says so.
type kernel struct {
	*pass
	*scratch
	downsampler *downsampler
	margins     *tsdb.Reader // opened when first needed
	samplesRead int64
}

type scratch struct {
	buckets, rates, own, resampled column.Run
	before, after                  tsdb.Samples
	times                          []int64
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// curve is a series' points, with the kernel's buffers for the fold to borrow.
type curve struct {
	points  column.Run
	rank    int32
	scratch *scratch
}

func newKernel(p *pass) *kernel {
	k := &kernel{pass: p, scratch: scratchPool.Get().(*scratch)}
	if d := p.query.Downsample; d != nil {
		k.downsampler = newDownsampler(d, p.window.grid)
	}
	return k
}

func (k *kernel) Close() {
	if k.margins != nil {
		k.margins.Close()
	}
	k.evaluation.samplesRead.Add(k.samplesRead)
	scratchPool.Put(k.scratch)
}

func (k *kernel) Apply(i int, samples *tsdb.Samples) (curve, bool, error) {
	series, raw := k.subset[i], &samples.Run
	k.keepPoints(raw)
	if first, end := raw.Search(k.window.members); first == end {
		return curve{}, false, nil
	}
	k.member[series] = true
	points, err := k.points(series, raw)
	return curve{points, k.rank(series), k.scratch}, err == nil, err
}

// points transforms raw, and again with its margins if the edges call for them.
func (k *kernel) points(series int, raw *column.Run) (column.Run, error) {
	if !k.usesMargins {
		return k.transform(raw, k.window.near), nil
	}
	points := k.transform(raw, k.span)
	before, after := k.wantedMargins(&points, k.groupSize(series) == 1)
	if err := cmp.Or(k.readMargin(&k.before, series, before), k.readMargin(&k.after, series, after)); err != nil {
		return points, err
	}
	span := k.span.Hull(before).Hull(after)
	if k.before.Len()+k.after.Len() == 0 && (!k.window.filled || span == k.span) {
		return points, nil
	}
	joined := &k.before.Run
	appendRun(joined, raw)
	appendRun(joined, &k.after.Run)
	return k.transform(joined, span), nil
}

// keepPoints removes the samples that are no points: stale markers and histograms.
func (k *kernel) keepPoints(r *column.Run) {
	k.samplesRead += int64(r.Len())
	if k.downsampler != nil {
		r.ToFloats()
	}
	if !anyStale(r.Values) && !slices.Contains(r.Kinds, column.Empty) {
		return
	}
	all := *r
	r.Reset()
	for i, t := range all.Times {
		if n := all.At(i); n.Kind == column.Int || n.Kind == column.Float && !value.IsStaleNaN(all.Values[i]) {
			r.Append(t, n)
		}
	}
}

// anyStale is unrolled because it sees every sample.
func anyStale(vs []float64) bool {
	for ; len(vs) >= 4; vs = vs[4:] {
		if value.IsStaleNaN(vs[0]) || value.IsStaleNaN(vs[1]) || value.IsStaleNaN(vs[2]) || value.IsStaleNaN(vs[3]) {
			return true
		}
	}
	return slices.ContainsFunc(vs, value.IsStaleNaN)
}

// transform downsamples the raw points within span, and takes their rate.
func (k *kernel) transform(raw *column.Run, span column.Span) column.Run {
	points := raw.Slice(raw.Search(span))
	if k.downsampler != nil {
		filled := column.NoTime()
		if k.window.filled {
			filled = span.Intersect(k.window.members)
		}
		k.downsampler.apply(&k.buckets, &points, filled)
		points = k.buckets
	}
	if k.query.Rate != nil {
		k.query.Rate.apply(&k.rates, &points)
		points = k.rates
	}
	return points
}

// wantedMargins returns the unread spans on the sides where points stop short
// of the output. A series alone in its group is never interpolated, so it needs
// no more than a point to start its rate from.
func (k *kernel) wantedMargins(points *column.Run, alone bool) (before, after column.Span) {
	w, have := &k.window, extent(points)
	before, after = column.NoTime(), column.NoTime()
	if have.From > w.output.From && (!alone || k.query.Rate != nil) {
		before = column.Span{From: w.reach.From, To: k.span.From - 1}
	}
	if have.To < w.output.To && !alone {
		after = column.Span{From: k.span.To + 1, To: w.reach.To}
	}
	return before, after
}

// readMargin puts into dst the series' points within span.
func (k *kernel) readMargin(dst *tsdb.Samples, series int, span column.Span) (err error) {
	if dst.Reset(); span.IsEmpty() {
		return nil
	}
	if k.margins == nil {
		if k.margins, err = k.db.NewReader(k.window.reach); err != nil {
			return err
		}
	}
	k.margins.SetSpan(span)
	if err := k.margins.Read(&k.series[series], dst); err != nil {
		return err
	}
	k.keepPoints(&dst.Run)
	return nil
}

func appendRun(dst, src *column.Run) {
	ts, values := dst.Extend(src.Len())
	copy(ts, src.Times)
	copy(values, src.Values)
	if len(src.Kinds) == 0 {
		dst.MarkKind(column.Float, src.Len())
		return
	}
	dst.MarkKind(column.Int, src.Len())
	copy(dst.Kinds[dst.Len()-src.Len():], src.Kinds)
}

// extent returns the span from the first point to the last.
func extent(points *column.Run) column.Span {
	if points.Len() == 0 {
		return column.NoTime()
	}
	return column.Span{From: points.Times[0], To: points.Times[points.Len()-1]}
}
