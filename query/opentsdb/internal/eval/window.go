package eval

import "github.com/halitedb/halite/colstore/column"

const (
	// maxFilledBuckets bounds the buckets that a fill gives each series.
	maxFilledBuckets = 1_000_000
	// nearby is how far from the range a raw series' neighbouring points
	// usually are. It only affects speed.
	nearby = int64(2 * minute)
)

// window is the spans of time that a query looks at. Points outside the range
// feed interpolation and rates; those far outside it are read only for a series
// that has none nearer.
type window struct {
	// output runs from the first to the last time at which a result can have a point.
	output column.Span
	// members is what OpenTSDB reads. A series belongs to its group if it has a point here.
	members column.Span
	// near is read from every series, and reach is the most that is read from
	// any. Both hold whole buckets.
	near, reach column.Span
	// grid is nil without downsampling.
	grid *grid
	// filled says that empty buckets are given a value.
	filled bool
}

func newWindow(q *Query) (window, error) {
	start, end := q.Range.From, q.Range.To
	hours := grid{width: int64(hour)}
	w := window{
		output:  q.Range,
		members: column.Span{From: hours.floor(start), To: hours.last(end + int64(second))},
		near:    column.Span{From: start - nearby, To: end + nearby},
	}
	// Reaching an hour each way keeps the edges from depending on where the hour falls.
	w.reach = w.members.Hull(column.Span{From: start - int64(hour), To: end + int64(hour)})
	if q.Downsample == nil {
		return w, nil
	}
	g := q.Downsample.grid(q.Range)
	w.grid = &g
	if q.Downsample.wholeRange() {
		w.output.To, w.near = start, column.Span{From: start, To: end - 1}
		return w, nil
	}

	w.output = column.Span{From: g.last(start-1) + 1, To: g.floor(end)}
	w.members = column.Span{From: hours.floor(g.floor(start)), To: hours.last(g.last(end + int64(second)))}
	w.reach = w.reach.Hull(w.members)
	w.reach = column.Span{From: g.floor(w.reach.From), To: g.last(w.reach.To)}
	w.near = column.Span{From: w.output.From, To: g.last(end)}
	if q.Rate != nil {
		w.near.From = g.floor(w.near.From - 1)
	}
	if w.filled = q.Downsample.Fill != FillNone; w.filled {
		span := w.near
		if w.usesMargins(q) {
			span = w.reach
		}
		if buckets := g.bucket(span.To) - g.bucket(span.From) + 1; buckets > maxFilledBuckets {
			return w, Limitf("The fill would give each series %d buckets, and the limit is %d: use a longer interval or a shorter range",
				buckets, maxFilledBuckets)
		}
	}
	return w, nil
}

// usesMargins reports whether points beyond the near span can change a result.
func (w *window) usesMargins(q *Query) bool {
	switch {
	case w.filled:
		return q.Rate != nil // nothing else leaves a gap
	case q.Downsample != nil:
		return !q.Downsample.wholeRange()
	}
	return true
}
