package eval

import (
	"math"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore/column"
)

// Fill says what an empty bucket holds.
type Fill uint8

// The fill policies. FillNaN and FillNull differ only in how NaN is printed.
const (
	FillNone Fill = iota
	FillZero
	FillNaN
	FillNull
)

var fills = map[string]Fill{"": FillNone, "none": FillNone, "zero": FillZero, "nan": FillNaN, "null": FillNull}

// Downsample reduces the points of each bucket of time to one.
type Downsample struct {
	// Interval is zero for a single bucket over the query's range.
	Interval Duration
	Function *Aggregator
	Fill     Fill
	// Calendar aligns buckets to the calendar of Zone instead of the epoch.
	Calendar bool
	Zone     *time.Location
}

// ParseDownsample reads INTERVAL-FUNCTION[-FILL]. The zone is UTC.
func ParseDownsample(text string) (*Downsample, error) {
	interval, rest, ok := strings.Cut(text, "-")
	if !ok {
		return nil, Invalidf("Invalid downsampling specifier '%s': expected INTERVAL-FUNCTION[-FILL], such as 1m-avg", text)
	}
	function, fill, _ := strings.Cut(rest, "-")
	d := &Downsample{Function: aggregators[function], Zone: time.UTC}
	switch {
	case d.Function == nil:
		return nil, Invalidf("No such downsampling function: %s", function)
	case d.Function.ungrouped:
		return nil, Invalidf("The aggregator %s cannot be used for downsampling", function)
	}
	if d.Fill, ok = fills[strings.ToLower(fill)]; !ok {
		return nil, Invalidf("Unrecognized fill policy: %s (there are none, zero, nan and null)", fill)
	}
	if strings.TrimLeft(interval, "0123456789") == "all" {
		return d, nil
	}
	interval, d.Calendar = strings.CutSuffix(interval, "c")
	var err error
	if d.Interval, err = ParseDuration(interval); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Downsample) wholeRange() bool { return d.Interval.Count == 0 }

func (d *Downsample) grid(within column.Span) grid {
	switch {
	case d.wholeRange():
		return grid{origin: within.From, width: max(1, within.To-within.From)}
	case d.Calendar:
		return calendarGrid(d.Interval, time.UnixMilli(within.From).In(d.Zone))
	}
	return grid{width: d.Interval.Millis()}
}

// downsampler applies a Downsample to one series after another.
type downsampler struct {
	grid   *grid
	reduce func([]float64) float64
	filler float64
}

func newDownsampler(d *Downsample, g *grid) *downsampler {
	s := &downsampler{grid: g, reduce: d.Function.newReducer()}
	if d.Fill != FillZero {
		s.filler = math.NaN()
	}
	return s
}

// apply puts into dst a point for each bucket in which src has any, and for
// each empty bucket from the one that holds filled.From, or an earlier point,
// to the one that holds filled.To. The values of src must be floats, and may be
// reordered within a bucket.
func (s *downsampler) apply(dst, src *column.Run, filled column.Span) {
	dst.Reset()
	fill := !filled.IsEmpty()
	ts, values := src.Times, src.Values
	first := filled.From
	if len(ts) > 0 {
		first = min(first, ts[0])
	} else if !fill {
		return
	}
	outTimes, outValues := dst.Times, dst.Values
	bucket := s.grid.bucket(first)
	start := s.grid.start(bucket)
	size := 0 // of the last bucket with points, and most likely of the next
	for i := 0; i < len(ts) || fill && start <= filled.To; {
		end := s.grid.start(bucket + 1)
		j := i
		if size > 0 && i+size <= len(ts) && ts[i+size-1] < end {
			j += size
		}
		for j < len(ts) && ts[j] < end {
			j++
		}
		switch {
		case j > i:
			outTimes, outValues = append(outTimes, start), append(outValues, s.reduce(values[i:j]))
			size = j - i
		case !fill:
			bucket = s.grid.bucket(ts[i])
			start = s.grid.start(bucket)
			continue
		case end > start: // a zone may have skipped a whole day
			outTimes, outValues = append(outTimes, start), append(outValues, s.filler)
		}
		i, bucket, start = j, bucket+1, end
	}
	dst.Times, dst.Values = outTimes, outValues
}
