package promengine

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

const (
	minute = 60_000
	hour   = 60 * minute
)

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

type testSeries struct {
	labels  labels.Labels
	samples []sample
}

// process returns the next value of a series at each call.
type process func() sample

// data returns irregular series, sorted by labels, from 90 minutes before
// midnight to 90 after.
func (g generator) data() (all []testSeries) {
	for _, region := range []string{"a", "b"} {
		for host := range 4 {
			times := g.times()
			named := func(name string, extra ...string) labels.Labels {
				return labels.FromStrings(append(extra, "__name__", name, "region", region, "host", strconv.Itoa(host))...)
			}
			add := func(name string, next process, extra ...string) {
				if g.IntN(3) == 0 {
					times = g.times()
				}
				all = append(all, testSeries{named(name, extra...), g.samples(times, next)})
			}
			add("events_total", g.counter(func() float64 { return float64(g.IntN(50)) }))
			add("seconds", g.counter(g.Float64), "Mode", pick(g, "user", "idle"))
			add("level", g.level())
			add("wild", g.wild())
			if host < 2 {
				add("size", g.histograms(histogramKind{}))
				add("size_float", g.histograms(histogramKind{float: true}))
				add("size_custom", g.histograms(histogramKind{custom: true}))
				add("queue", g.histograms(histogramKind{gauge: true}))
				add("mixed", g.alternating(g.level(), g.histograms(histogramKind{}), g.histograms(histogramKind{float: true}), g.histograms(histogramKind{custom: true})))
			}
			for i, le := range []string{"0.1", "1", "10", "+Inf"} {
				bucket := testSeries{labels: named("latency_bucket", "le", le)}
				for _, at := range times {
					bucket.samples = append(bucket.samples, sample{at: at, number: column.FloatNumber(float64((i+1)*(host+1)) * float64(at-midnight+2*hour))})
				}
				all = append(all, bucket)
			}
		}
	}
	for _, s := range all {
		if s.labels.Get("host") == "0" && slices.Contains([]string{"seconds", "size_float"}, s.labels.Get("__name__")) {
			g.addStarts(s.samples)
		}
	}
	slices.SortFunc(all, func(a, b testSeries) int { return labels.Compare(a.labels, b.labels) })
	return all
}

func (g generator) times() (times []int64) {
	interval, jitter := pick[int64](g, 15_000, 30_000, minute, 4*minute), pick[int64](g, 1, 1, 20, 10_000)
	from, to := midnight-pick[int64](g, 90, 90, 60, 10)*minute, midnight+pick[int64](g, 90, 90, 60, 0)*minute
	for at := from; at <= to; at += interval {
		if g.IntN(80) == 0 {
			at += g.Int64N(30) * interval
		}
		times = append(times, at+g.Int64N(jitter))
	}
	return times
}

func (g generator) samples(times []int64, next process) []sample {
	samples := make([]sample, len(times))
	for i, at := range times {
		samples[i] = sample{number: column.Number{Bits: value.StaleNaN}}
		if g.IntN(60) > 0 {
			samples[i] = next()
		}
		samples[i].at = at
	}
	return samples
}

func (g generator) addStarts(samples []sample) {
	var start int64
	for i := range samples {
		if i == 0 || g.IntN(30) == 0 {
			start = samples[i].at - 1000
		}
		samples[i].start = start
	}
}

func (g generator) counter(rise func() float64) process {
	var v float64
	return func() sample {
		if g.IntN(40) == 0 {
			v = 0
		}
		v += rise()
		return sample{number: column.FloatNumber(v)}
	}
}

func (g generator) level() process {
	var v int64
	return func() sample {
		v += g.Int64N(5) - 2
		return sample{number: column.IntNumber(v)}
	}
}

func (g generator) wild() process {
	var v float64
	return func() sample {
		if v = pick(g, v, g.NormFloat64(), g.NormFloat64()*1e3); g.IntN(25) == 0 {
			v = pick(g, math.NaN(), math.Inf(1), math.Inf(-1), 0, 1e15, -1e15)
		}
		return sample{number: column.FloatNumber(v)}
	}
}

func (g generator) alternating(choices ...process) process {
	current := pick(g, choices...)
	return func() sample {
		if g.IntN(40) == 0 {
			current = pick(g, choices...)
		}
		return current()
	}
}

type histogramKind struct{ float, custom, gauge bool }

// histograms gains buckets, and now and then resets in one bucket or in all,
// changes its schema, or claims a reset that its counts do not show.
func (g generator) histograms(kind histogramKind) process {
	var counts [8]int64
	var schema int32
	return func() sample {
		h := &histogram.Histogram{CounterResetHint: pick(g, histogram.UnknownCounterReset, histogram.NotCounterReset)}
		switch g.IntN(100) {
		case 0:
			clear(counts[:])
		case 1:
			clear(counts[:])
			schema = g.Int32N(3)
		case 2:
			counts[0], counts[1] = 0, counts[0]+counts[1]+1
		case 3:
			h.CounterResetHint = histogram.CounterReset
			counts[0]++
		}
		counts[g.IntN(len(counts))] += g.Int64N(4)
		if kind.gauge {
			h.CounterResetHint, counts[g.IntN(len(counts))] = histogram.GaugeType, 0
		}
		if h.Schema = schema; kind.custom {
			h.Schema, h.CustomValues = histogram.CustomBucketsSchema, []float64{0.5, 1, 2, 4, 8, 16, 32}
		}
		setBuckets(h, counts[:])
		if kind.float {
			return sample{histogram: tsdb.Histogram{Float: h.ToFloat(nil).Mul(0.5)}}
		}
		return sample{histogram: tsdb.Histogram{Int: h}}
	}
}

// setBuckets gives h the positive buckets that are not empty.
func setBuckets(h *histogram.Histogram, counts []int64) {
	var previous int64
	for i, count := range counts {
		h.PositiveBuckets = append(h.PositiveBuckets, count-previous)
		h.Count, h.Sum, previous = h.Count+uint64(count), h.Sum+float64(count)*(float64(i)+0.25), count
	}
	h.PositiveSpans = []histogram.Span{{Length: uint32(len(counts))}}
	h.Compact(0)
}
