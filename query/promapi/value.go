package promapi

import (
	"encoding/json"
	"math"
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// Typical sizes in JSON, in bytes.
const (
	floatPointSize     = 24
	histogramPointSize = 1024
)

func labelsSize(ls labels.Labels) int { return int(ls.ByteSize()) * 3 / 2 }

func valueSize(value parser.Value) int {
	size := 0
	switch v := value.(type) {
	case promql.Matrix:
		for i := range v {
			size += labelsSize(v[i].Metric) + len(v[i].Floats)*floatPointSize + len(v[i].Histograms)*histogramPointSize
		}
	case promql.Vector:
		for i := range v {
			size += labelsSize(v[i].Metric) + floatPointSize
			if v[i].H != nil {
				size += histogramPointSize
			}
		}
	}
	return size
}

func (e *encoder) queryData(value parser.Value, statsJSON []byte) {
	e.raw(`{"resultType":`)
	e.string(string(value.Type()))
	e.raw(`,"result":`)
	switch v := value.(type) {
	case promql.Matrix:
		stamps := sharedStamps(v)
		list(e, v, func(s promql.Series) { e.series(&s, stamps) })
	case promql.Vector:
		list(e, v, e.sample)
	default:
		// Scalars and strings follow rules of their own, which their methods know.
		pair, _ := json.Marshal(v) // a number and a string cannot fail
		e.buf = append(e.buf, pair...)
	}
	if statsJSON != nil {
		e.raw(`,"stats":`)
		e.buf = append(e.buf, statsJSON...)
	}
	e.raw("}")
}

func (e *encoder) sample(s promql.Sample) {
	e.raw(`{"metric":`)
	e.labels(s.Metric)
	if s.H != nil {
		e.raw(`,"histogram":`)
		e.histogramPoint(promql.HPoint{T: s.T, H: s.H})
	} else {
		e.raw(`,"value":`)
		e.buf = append(appendFloat(appendPointStart(e.buf, s.T), s.F), `"]`...)
	}
	e.raw("}")
}

func (e *encoder) series(s *promql.Series, stamps []stamp) {
	e.raw(`{"metric":`)
	e.labels(s.Metric)
	if len(s.Floats) > 0 {
		e.raw(`,"values":`)
		e.floatPoints(s.Floats, stamps)
	}
	if len(s.Histograms) > 0 {
		e.raw(`,"histograms":`)
		list(e, s.Histograms, e.histogramPoint)
	}
	e.raw("}")
}

// appendPointStart writes all of a float point that comes before its value.
func appendPointStart(dst []byte, t int64) []byte {
	return append(appendTime(append(dst, '['), t), `,"`...)
}

// stamp is the start of a point at time t, formatted once for a whole matrix.
type stamp struct {
	t    int64
	text [24]byte // room for `[-9223372036854775.808,"`
	size int
}

// sharedStamps formats the times of m's longest series. The others nearly
// always have the same ones: a range query's steps, or one target's scrapes.
func sharedStamps(m promql.Matrix) []stamp {
	if len(m) < 2 {
		return nil
	}
	var longest []promql.FPoint
	for i := range m {
		if len(m[i].Floats) > len(longest) {
			longest = m[i].Floats
		}
	}
	stamps := make([]stamp, min(len(longest), maxSteps+1))
	for i := range stamps {
		s := &stamps[i]
		s.t = longest[i].T
		s.size = len(appendPointStart(s.text[:0], s.t))
	}
	return stamps
}

// floatPoints is the inner loop of large answers. points is not empty.
func (e *encoder) floatPoints(points []promql.FPoint, stamps []stamp) {
	next := sort.Search(len(stamps), func(i int) bool { return stamps[i].t >= points[0].T })
	buf := append(e.buf, '[')
	// Most series seldom change, so the last value's text is copied while it is still in buf.
	var lastBits uint64
	var lastText []byte
	for _, p := range points {
		if len(buf) >= e.flushAt {
			if e.buf = buf; !e.more() {
				return
			}
			buf, lastText = e.buf, nil
		}
		for next < len(stamps) && stamps[next].t < p.T {
			next++
		}
		if next < len(stamps) && stamps[next].t == p.T {
			// Copying the whole array takes two moves; copying a part takes a call.
			s := &stamps[next]
			buf = append(buf, s.text[:]...)[:len(buf)+s.size]
		} else {
			buf = appendPointStart(buf, p.T)
		}
		if bits := math.Float64bits(p.F); bits == lastBits && lastText != nil {
			buf = append(buf, lastText...)
		} else {
			start := len(buf)
			buf = appendFloat(buf, p.F)
			lastBits, lastText = bits, buf[start:]
		}
		buf = append(buf, `"],`...)
	}
	buf[len(buf)-1] = ']'
	e.buf = buf
}

func (e *encoder) quotedFloat(before string, v float64) {
	e.raw(before)
	e.buf = append(appendFloat(append(e.buf, '"'), v), '"')
}

func (e *encoder) histogramPoint(p promql.HPoint) {
	e.buf = appendTime(append(e.buf, '['), p.T)
	e.quotedFloat(`,{"count":`, p.H.Count)
	e.quotedFloat(`,"sum":`, p.H.Sum)
	before, after := `,"buckets":[`, "}]"
	for it := p.H.AllBucketIterator(); it.Next(); {
		if bucket := it.At(); bucket.Count != 0 {
			e.raw(before)
			e.bucket(bucket)
			before, after = ",", "]}]"
		}
	}
	e.raw(after)
}

// bucket writes a code for which bounds are inclusive, the bounds and the count.
func (e *encoder) bucket(b histogram.Bucket[float64]) {
	switch {
	case b.LowerInclusive && b.UpperInclusive:
		e.raw("[3")
	case b.LowerInclusive:
		e.raw("[1")
	case b.UpperInclusive:
		e.raw("[0")
	default:
		e.raw("[2")
	}
	e.quotedFloat(",", b.Lower)
	e.quotedFloat(",", b.Upper)
	e.quotedFloat(",", b.Count)
	e.raw("]")
}
