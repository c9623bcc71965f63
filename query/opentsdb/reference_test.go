package opentsdb

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/internal/querytest"
)

// TestMatchesReference compares the API with an evaluator that holds every
// point and takes no short cut. Steps from milliseconds to hours put the edges
// everywhere, and make the executor use one shard or many.
func TestMatchesReference(t *testing.T) {
	s := newServer(t, Options{})
	var datasets []dataset
	for seed := range uint64(40) {
		d := randomDataset(rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("m", seed))
		for _, series := range d.series {
			s.write(fmt.Sprintf("%s dc=%s host=%s", d.metric, series.dc, series.host), &series.run)
		}
		datasets = append(datasets, d)
	}
	s.fromMemoryAndFiles(t, func(t *testing.T) {
		for seed, d := range datasets {
			rng := rand.New(rand.NewPCG(uint64(seed), uint64(len(t.Name()))))
			for range querytest.Fewer(60, 10) {
				q := randomQuery(rng, d)
				if diff := diffResults(t, q.evaluate(d), s.results(q.url(d.metric))); diff != "" {
					t.Fatalf("%s\n%s", q.url(d.metric), diff)
				}
			}
		}
	})
}

const hourMillis = 3_600_000

type dataset struct {
	metric string
	step   int64
	series []modelSeries // in label order
}

type modelSeries struct {
	dc, host string
	run      column.Run
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomDataset(rng *rand.Rand, metric string) dataset {
	d := dataset{metric: metric, step: pick[int64](rng, 300, 10_000, 70_000, 600_000, 2*hourMillis)}
	staggered, ragged, gaps := rng.IntN(3) == 0, rng.IntN(2) == 0, pick(rng, 0, 0, 0.05, 0.7)
	floats := pick(rng, 0, 0.5, 1)
	for i := range 1 + rng.IntN(12) {
		series := modelSeries{dc: strconv.Itoa(i / 5), host: string(rune('a' + i))}
		offset, first, last := int64(0), int64(0), int64(60)
		if staggered {
			offset = rng.Int64N(d.step)
		}
		if ragged {
			first = rng.Int64N(40)
			last = first + rng.Int64N(60-first)
		}
		for k := first; k <= last; k++ {
			n := column.IntNumber(rng.Int64N(17) - 8)
			if rng.Float64() < floats {
				n = column.FloatNumber(float64(rng.IntN(65)-32) / 4)
			}
			if k == first || rng.Float64() >= gaps {
				series.run.Append(t0*1000+k*d.step+offset, n)
			}
		}
		d.series = append(d.series, series)
	}
	return d
}

type modelQuery struct {
	start, end, interval       int64 // interval is 0 for raw points, and -1 for one bucket
	aggregator, function, fill string
	rate, groupBy              string
	ms                         bool
}

func randomQuery(rng *rand.Rand, d dataset) modelQuery {
	functions := strings.Fields(`sum zimsum pfsum avg count squareSum mult dev min max mimmin mimmax
		first last diff median p50 p90 p999 ep50r3 ep75r3 ep75r7 ep99r7`)
	q := modelQuery{
		aggregator: pick(rng, append(functions, "none", "sum", "avg")...),
		interval:   pick(rng, 0, 0, 0, -1, d.step/2, d.step, 3*d.step, 7*d.step),
		function:   pick(rng, functions...),
		fill:       pick(rng, "none", "none", "none", "zero", "nan", "null"),
		rate:       pick(rng, "", "", "", "", "rate", "rate{counter,20}", "rate{counter,20,0.1}", "rate{dropcounter}"),
		groupBy:    pick(rng, "", "", "dc", "host"),
		ms:         rng.IntN(2) == 0,
	}
	if strings.Contains(q.rate, "counter") { // rounding must not look like a fall
		q.function = pick(rng, "sum", "avg", "max", "last", "count", "median")
	}
	if d.step < 1000 && q.interval > 0 && q.fill != "none" {
		q.interval *= 10 // or the model, which fills whole hours, takes long
	}
	grain := pick(rng, 1, d.step)
	q.start = t0*1000 - 10*d.step + grain*rng.Int64N(70*d.step/grain)
	q.end = q.start + grain*rng.Int64N(pick[int64](rng, 3, 70, 70)*d.step/grain)
	return q
}

func (q modelQuery) url(metric string) string {
	url := fmt.Sprintf("start=%d&end=%d&m=%s:", q.start, q.end, q.aggregator)
	if q.interval > 0 {
		url += fmt.Sprintf("%dms-%s-%s:", q.interval, q.function, q.fill)
	} else if q.interval < 0 {
		url += "0all-" + q.function + ":"
	}
	if q.rate != "" {
		url += q.rate + ":"
	}
	if url += metric; q.groupBy != "" {
		url += "{" + q.groupBy + "=*}"
	}
	if q.ms {
		url += "&ms"
	}
	return url
}

type point struct {
	t int64
	v float64
}

func floorTo(t, unit int64) int64 { return t - t%unit }

// windows returns the half-open spans in which a point makes a series a member,
// and from which points are used.
func (q modelQuery) windows() (from, to, readFrom, readTo int64) {
	bucket := max(1, q.interval)
	from = floorTo(floorTo(q.start, bucket), hourMillis)
	to = floorTo(floorTo(q.end+1000, bucket)+bucket-1, hourMillis) + hourMillis
	return from, to, floorTo(min(from, q.start-hourMillis), bucket), floorTo(max(to-1, q.end+hourMillis), bucket) + bucket
}

func (q modelQuery) evaluate(d dataset) (results []result) {
	from, to, _, _ := q.windows()
	groups := map[string][]modelSeries{}
	for _, s := range d.series {
		key := map[string]string{"dc": s.dc, "host": s.host}[q.groupBy]
		if q.aggregator == "none" {
			key = s.host
		}
		if slices.ContainsFunc(s.run.Times, func(t int64) bool { return from <= t && t < to }) {
			groups[key] = append(groups[key], s)
		}
	}
	for _, group := range groups {
		first, last := group[0], group[len(group)-1]
		r := result{Metric: d.metric, Tags: map[string]string{}, DPS: q.aggregate(group)}
		for key, values := range map[string][2]string{"dc": {first.dc, last.dc}, "host": {first.host, last.host}} {
			if values[0] == values[1] {
				r.Tags[key] = values[0]
			} else {
				r.AggregateTags = append(r.AggregateTags, key)
			}
		}
		results = append(results, r)
	}
	return results
}

func (q modelQuery) aggregate(group []modelSeries) json.RawMessage {
	var curves [][]point
	times := map[int64]bool{}
	for _, s := range group {
		curve := q.rates(q.buckets(s))
		for _, p := range curve {
			if q.start <= p.t && p.t <= q.end {
				times[p.t] = true
			}
		}
		curves = append(curves, curve)
	}
	dps := map[int64]any{}
	for _, t := range slices.Sorted(maps.Keys(times)) {
		var values []float64
		for _, curve := range curves {
			values = append(values, q.valueAt(curve, t))
		}
		if !q.ms {
			t /= 1000
		}
		switch v := combine(q.aggregator, values); {
		case !math.IsNaN(v):
			dps[t] = json.Number(strconv.FormatFloat(v, 'e', -1, 64))
		case q.interval > 0 && q.fill == "null":
			dps[t] = nil
		default:
			dps[t] = "NaN"
		}
	}
	return jsontext.AppendValue(nil, dps)
}

func (q modelQuery) buckets(s modelSeries) (points []point) {
	from, to, readFrom, readTo := q.windows()
	buckets := map[int64][]float64{}
	for i, t := range s.run.Times {
		switch v := s.run.At(i).Float(); {
		case t < readFrom || t >= readTo:
		case q.interval == 0:
			points = append(points, point{t, v})
		case q.interval > 0:
			buckets[floorTo(t, q.interval)] = append(buckets[floorTo(t, q.interval)], v)
			from = min(from, t)
		case q.start <= t && t < q.end:
			buckets[q.start] = append(buckets[q.start], v)
		}
	}
	for t, values := range buckets {
		points = append(points, point{t, combine(q.function, values)})
	}
	if q.interval > 0 && q.fill != "none" {
		filler := map[string]float64{"nan": math.NaN(), "null": math.NaN()}[q.fill]
		for t := floorTo(from, q.interval); t < to; t += q.interval {
			if buckets[t] == nil {
				points = append(points, point{t, filler})
			}
		}
	}
	slices.SortFunc(points, func(a, b point) int { return int(a.t - b.t) })
	return points
}

func (q modelQuery) rates(points []point) (rates []point) {
	if q.rate == "" {
		return points
	}
	for i := 1; i < len(points); i++ {
		p, before := points[i], points[i-1]
		seconds := float64(p.t-before.t) / 1000
		rate := (p.v - before.v) / seconds
		if p.v < before.v && q.rate != "rate" {
			if q.rate == "rate{dropcounter}" {
				continue
			}
			if rate = (20 - before.v + p.v) / seconds; q.rate == "rate{counter,20,0.1}" && rate > 0.1 {
				rate = 0
			}
		}
		rates = append(rates, point{p.t, rate})
	}
	return rates
}

func (q modelQuery) valueAt(curve []point, t int64) float64 {
	i, found := slices.BinarySearchFunc(curve, t, func(p point, t int64) int { return int(p.t - t) })
	is := func(names ...string) bool { return slices.Contains(names, q.aggregator) }
	switch {
	case found:
		return curve[i].v
	case i == 0 || i == len(curve) || is("count"):
		return math.NaN()
	case q.rate != "" || is("pfsum"):
		return curve[i-1].v
	case is("mimmin", "mimmax"):
		return math.NaN()
	case is("zimsum", "squareSum", "first", "last"):
		return 0
	}
	a, b := curve[i-1], curve[i]
	return a.v + float64(t-a.t)*(b.v-a.v)/float64(b.t-a.t)
}

func combine(function string, values []float64) float64 {
	values = slices.DeleteFunc(values, math.IsNaN)
	n := float64(len(values))
	if function == "count" {
		return n
	} else if n == 0 {
		return math.NaN()
	}
	sum, squares, product := 0.0, 0.0, 1.0
	for _, v := range values {
		sum, squares, product = sum+v, squares+v*v, product*v
	}
	variance := 0.0
	for _, v := range values {
		variance += (v - sum/n) * (v - sum/n) / n
	}
	sorted := slices.Sorted(slices.Values(values))
	at := func(position float64) float64 {
		whole, fraction := math.Modf(min(max(position, 1), n) - 1)
		below := sorted[int(whole)]
		return below + fraction*(sorted[int(min(whole+1, n-1))]-below)
	}
	first, last := values[0], values[len(values)-1]
	return map[string]float64{
		"sum": sum, "zimsum": sum, "pfsum": sum, "none": sum, "avg": sum / n,
		"squareSum": squares, "mult": product, "dev": math.Sqrt(variance),
		"min": at(1), "mimmin": at(1), "max": at(n), "mimmax": at(n),
		"first": first, "last": last, "diff": last - first, "median": sorted[len(sorted)/2],
		"p50": at(0.5 * (n + 1)), "p90": at(0.9 * (n + 1)), "p999": at(0.999 * (n + 1)),
		"ep50r3": at(math.RoundToEven(0.5 * n)), "ep75r3": at(math.RoundToEven(0.75 * n)),
		"ep75r7": at(1 + 0.75*(n-1)), "ep99r7": at(1 + 0.99*(n-1)),
	}[function]
}
