package bench

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/internal/bench/workload"
)

// An answer sums up the reply to a query, whatever the order of its series.
type answer struct {
	series, points int
	names          uint64  // the sum of the hashes of the label sets, or of the label values
	sum            float64 // of all values
	weighted       float64 // likewise, each times a factor that its label set decides
}

var errEmpty = errors.New("the answer is empty")

// parseAnswer reads the reply of a Prometheus query, series or label API, or of OpenTSDB's /api/query.
func parseAnswer(parser *fastjson.Parser, body []byte) (a answer, err error) {
	reply, err := parser.ParseBytes(body)
	if err != nil {
		return a, err
	}
	for _, series := range reply.GetArray() {
		if points := series.GetObject("dps"); points != nil && points.Len() > 0 {
			a.series, a.points = a.series+1, a.points+points.Len()
		}
	}
	for _, item := range reply.GetArray("data") {
		a.series++
		a.names += xxhash.Sum64(item.GetStringBytes()) + hashLabels(item) + xxhash.Sum64(item.GetStringBytes("__name__"))
	}
	for _, series := range reply.GetArray("data", "result") {
		if err := a.addSeries(series); err != nil {
			return a, err
		}
	}
	if a.series == 0 {
		return a, errEmpty
	}
	return a, nil
}

func (a *answer) addSeries(series *fastjson.Value) error {
	points := series.GetArray("values")
	if point := series.Get("value"); point != nil {
		points = []*fastjson.Value{point}
	}
	if len(points) == 0 {
		return errors.New("a series has no points")
	}
	var sum float64
	for _, point := range points {
		v, err := strconv.ParseFloat(string(point.GetStringBytes("1")), 64)
		if err != nil {
			return err
		}
		sum += v
	}
	hash := hashLabels(series.Get("metric"))
	a.series, a.points, a.names = a.series+1, a.points+len(points), a.names+hash
	a.sum, a.weighted = a.sum+sum, a.weighted+sum*(1+float64(hash)/math.MaxUint64)
	return nil
}

// hashLabels leaves out the metric name, which MetricsQL keeps in some results where PromQL drops it.
func hashLabels(labels *fastjson.Value) (hash uint64) {
	labels.GetObject().Visit(func(name []byte, value *fastjson.Value) {
		if string(name) != "__name__" {
			hash += xxhash.Sum64(name) * (xxhash.Sum64(value.GetStringBytes()) | 1)
		}
	})
	hash ^= hash >> 32 // so that sums over series tell which labels go together
	return hash * 0x9e3779b97f4a7c15
}

// Relative tolerances for sums of values.
const (
	roundingTolerance = 1e-6 // VictoriaMetrics rounds what it stores
	rateTolerance     = 0.02
)

// differs says how two servers' answers to one request differ by more than they may, or returns nil.
func (a answer) differs(b answer, likeness workload.Likeness) error {
	tolerance := rateTolerance
	if likeness == workload.Exact {
		tolerance = roundingTolerance
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= tolerance*math.Abs(y) }
	sameSeries := likeness != workload.RankedRates
	switch {
	case sameSeries && a.series != b.series:
		return fmt.Errorf("%d series against %d", a.series, b.series)
	case sameSeries && a.names != b.names:
		return errors.New("the series have different labels")
	case a.points != b.points:
		return fmt.Errorf("%d points against %d", a.points, b.points)
	case !near(a.sum, b.sum):
		return fmt.Errorf("values that add up to %g against %g", a.sum, b.sum)
	case sameSeries && !near(a.weighted, b.weighted):
		return errors.New("the values belong to different series")
	}
	return nil
}
