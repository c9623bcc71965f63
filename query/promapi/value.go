package promapi

import (
	"math"
	"sort"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/internal/jsontext"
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

func (e encoder) queryData(value parser.Value, statsJSON []byte) {
	e.Raw(`{"resultType":`)
	e.String(string(value.Type()))
	e.Raw(`,"result":`)
	switch v := value.(type) {
	case promql.Matrix:
		stamps := sharedStamps(v)
		jsontext.List(e.Writer, v, func(s promql.Series) { e.series(&s, stamps) })
	case promql.Vector:
		jsontext.List(e.Writer, v, e.sample)
	default:
		// Scalars and strings follow rules of their own, which their methods know.
		e.Buf = jsontext.AppendValue(e.Buf, v)
	}
	if statsJSON != nil {
		e.Raw(`,"stats":`)
		e.Buf = append(e.Buf, statsJSON...)
	}
	e.Raw("}")
}

func (e encoder) sample(s promql.Sample) {
	e.Raw(`{"metric":`)
	e.labels(s.Metric)
	if s.H != nil {
		e.Raw(`,"histogram":`)
		e.histogramPoint(promql.HPoint{T: s.T, H: s.H})
	} else {
		e.Raw(`,"value":`)
		e.Buf = append(jsontext.AppendFloat(appendPointStart(e.Buf, s.T), s.F), `"]`...)
	}
	e.Raw("}")
}

func (e encoder) series(s *promql.Series, stamps []stamp) {
	e.Raw(`{"metric":`)
	e.labels(s.Metric)
	if len(s.Floats) > 0 {
		e.Raw(`,"values":`)
		e.floatPoints(s.Floats, stamps)
	}
	if len(s.Histograms) > 0 {
		e.Raw(`,"histograms":`)
		jsontext.List(e.Writer, s.Histograms, e.histogramPoint)
	}
	e.Raw("}")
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
func (e encoder) floatPoints(points []promql.FPoint, stamps []stamp) {
	next := sort.Search(len(stamps), func(i int) bool { return stamps[i].t >= points[0].T })
	buf := append(e.Buf, '[')
	// Most series seldom change, so the last value's text is copied while it is still in buf.
	var lastBits uint64
	var lastText []byte
	for _, p := range points {
		if len(buf) >= e.FlushAt {
			if e.Buf = buf; !e.More() {
				return
			}
			buf, lastText = e.Buf, nil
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
			buf = jsontext.AppendFloat(buf, p.F)
			lastBits, lastText = bits, buf[start:]
		}
		buf = append(buf, `"],`...)
	}
	buf[len(buf)-1] = ']'
	e.Buf = buf
}

func (e encoder) quotedFloat(before string, v float64) {
	e.Raw(before)
	e.Buf = append(jsontext.AppendFloat(append(e.Buf, '"'), v), '"')
}

func (e encoder) histogramPoint(p promql.HPoint) {
	e.Buf = appendTime(append(e.Buf, '['), p.T)
	e.quotedFloat(`,{"count":`, p.H.Count)
	e.quotedFloat(`,"sum":`, p.H.Sum)
	before, after := `,"buckets":[`, "}]"
	for it := p.H.AllBucketIterator(); it.Next(); {
		if bucket := it.At(); bucket.Count != 0 {
			e.Raw(before)
			e.bucket(bucket)
			before, after = ",", "]}]"
		}
	}
	e.Raw(after)
}

// bucket writes a code for which bounds are inclusive, the bounds and the count.
func (e encoder) bucket(b histogram.Bucket[float64]) {
	switch {
	case b.LowerInclusive && b.UpperInclusive:
		e.Raw("[3")
	case b.LowerInclusive:
		e.Raw("[1")
	case b.UpperInclusive:
		e.Raw("[0")
	default:
		e.Raw("[2")
	}
	e.quotedFloat(",", b.Lower)
	e.quotedFloat(",", b.Upper)
	e.quotedFloat(",", b.Count)
	e.Raw("]")
}
