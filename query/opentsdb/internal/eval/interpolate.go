package eval

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// gapPolicy says what a series supplies at a time between two of its points.
type gapPolicy uint8

const (
	gapLinear gapPolicy = iota
	gapZero
	gapPrevious
	gapNothing
)

func (q *Query) gapPolicy() gapPolicy {
	if q.Rate != nil && q.Aggregator != aggregators["count"] {
		return gapPrevious
	}
	return q.Aggregator.gap
}

// resample puts into dst the value of points at each of the ascending times,
// which lie from its first point to its last.
func (g gapPolicy) resample(dst, points *column.Run, times []int64) {
	dst.Reset()
	i, _ := slices.BinarySearch(points.Times, times[0])
	if len(points.Kinds) == 0 && g == gapLinear {
		dstTimes, values := dst.Extend(len(times))
		copy(dstTimes, times)
		resampleFloats(values, times, points.Times, points.Values, i)
		return
	}
	for _, t := range times {
		for points.Times[i] < t {
			i++
		}
		n := points.At(i)
		if points.Times[i] != t {
			n = g.supply(points.At(i-1), n, t-points.Times[i-1], points.Times[i]-points.Times[i-1])
		}
		dst.Append(t, n)
	}
}

// resampleFloats is the common case of resample, from point i on.
func resampleFloats(dst []float64, times, pointTimes []int64, pointValues []float64, i int) {
	for k, t := range times {
		for pointTimes[i] < t {
			i++
		}
		if pointTimes[i] == t {
			dst[k] = pointValues[i]
		} else {
			dst[k] = floatBetween(pointValues[i-1], pointValues[i], t-pointTimes[i-1], pointTimes[i]-pointTimes[i-1])
		}
	}
}

// supply returns the value part/whole of the way through a gap.
func (g gapPolicy) supply(before, after column.Number, part, whole int64) column.Number {
	switch g {
	case gapLinear:
		return between(before, after, part, whole)
	case gapZero:
		return column.Number{Kind: before.Kind}
	case gapPrevious:
		return before
	}
	return noValue
}
