package trackfile

import (
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/halitedb/halite/colstore/column"
)

const (
	startTime = 1_700_000_000_000
	hour      = 3_600_000
	buckets   = 16
)

// seriesSet hands out keys as tsdb does: a random bucket, and IDs dense in each.
type seriesSet struct {
	rng    *rand.Rand
	nextID [buckets]int
	tracks []track
}

func newSeriesSet() *seriesSet { return &seriesSet{rng: rand.New(rand.NewPCG(1, 2))} }

func (s *seriesSet) add(metric int, times []int64, value func(i int) column.Number) {
	bucket := s.rng.IntN(buckets)
	s.nextID[bucket]++
	tr := track{key: seriesKey(bucket, metric, s.nextID[bucket])}
	for i, t := range times {
		tr.run.Append(t, value(i))
	}
	tr.run.Times = times
	s.tracks = append(s.tracks, tr)
}

// walk is TSBS's gauge: a normal random walk within 0..100, cut to whole numbers.
func (s *seriesSet) walk(kind column.Kind) func(int) column.Number {
	level := s.rng.Float64() * 100
	return func(int) column.Number {
		if level = min(max(level+s.rng.NormFloat64(), 0), 100); kind == column.Int {
			return column.IntNumber(int64(level))
		}
		return column.FloatNumber(float64(int64(level)))
	}
}

// scrapeTimes are a target's own: one in five is a few milliseconds late.
func (s *seriesSet) scrapeTimes(n int) []int64 {
	times := regularTimes(startTime+s.rng.Int64N(10_000), 10_000, n)
	for i := range times {
		if s.rng.IntN(5) == 0 {
			times[i] += 2 + s.rng.Int64N(5)
		}
	}
	return times
}

func regularTimes(first, step int64, n int) []int64 {
	times := make([]int64, n)
	for i := range times {
		times[i] = first + step*int64(i)
	}
	return times
}

func constant(v float64) func(int) column.Number {
	return func(int) column.Number { return column.FloatNumber(v) }
}

func walks(series int, kind column.Kind, times []int64) []track {
	s := newSeriesSet()
	for i := range series {
		s.add(i%10, times, s.walk(kind))
	}
	return sortTracks(s.tracks)
}

// shortTracks have from 1 to 30 samples of one constant.
func shortTracks(series int) []track {
	s, times := newSeriesSet(), regularTimes(startTime, 10_000, 30)
	for i := range series {
		s.add(i%500, times[s.rng.IntN(len(times)):], constant(float64(i%500%3)))
	}
	return sortTracks(s.tracks)
}

// fleet has 100 series for each target, a fifth of them walks and the rest
// constant. With churn, one in four lives for a random part of the time.
func fleet(targets, scrapes int, churn bool) []track {
	s := newSeriesSet()
	for range targets {
		all := s.scrapeTimes(scrapes)
		for metric := range 100 {
			times, value := all, constant(0)
			if a, b := s.rng.IntN(scrapes), s.rng.IntN(scrapes); churn && s.rng.IntN(4) == 0 {
				times = all[min(a, b) : max(a, b)+1]
			}
			if metric%5 == 0 {
				value = s.walk(column.Float)
			}
			s.add(metric, times, value)
		}
	}
	return sortTracks(s.tracks)
}

func realScrapes(t testing.TB) []track {
	file, err := os.Open("../../../testdata/scrapes.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	s := newSeriesSet()
	var names []string
	for lines := json.NewDecoder(text); lines.More(); {
		var line struct {
			Metric     map[string]string
			Timestamps []int64
			Values     []string
		}
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		name := line.Metric["__name__"]
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		s.add(slices.Index(names, name), line.Timestamps, func(i int) column.Number {
			v, err := strconv.ParseFloat(line.Values[i], 64)
			if err != nil {
				t.Fatal(err)
			}
			return column.FloatNumber(v)
		})
	}
	return sortTracks(s.tracks)
}

// workloads are the shapes of data that the format is made for, each with the
// most bytes a sample that its whole file may take.
var workloads = []struct {
	name    string
	maxSize float64
	tracks  func(testing.TB) []track
}{
	{"devops", 0.285, func(testing.TB) []track { return walks(500, column.Float, regularTimes(startTime, 10_000, 4320)) }},
	{"devops-int", 0.285, func(testing.TB) []track { return walks(500, column.Int, regularTimes(startTime, 10_000, 4320)) }},
	{"real", 0.13, realScrapes},
	{"sparse", 0.285, func(testing.TB) []track { return walks(200, column.Float, regularTimes(startTime, 300_000, 9216)) }},
	{"short", 0.2, func(testing.TB) []track { return shortTracks(100_000) }},
	{"fleet", 0.25, func(testing.TB) []track { return fleet(1000, 30, false) }},
	{"churn", 0.09, func(testing.TB) []track { return fleet(50, 720, true) }},
}

func countSamples(tracks []track) (n int) {
	for i := range tracks {
		n += tracks[i].run.Len()
	}
	return n
}

func TestWorkloadsStaySmall(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			tracks := w.tracks(t)
			data := encode(t, tracks)
			checkFile(t, open(t, data), tracks)
			if size := float64(len(data)) / float64(countSamples(tracks)); size > w.maxSize {
				t.Errorf("%.4f bytes a sample, want at most %v", size, w.maxSize)
			}
		})
	}
}
