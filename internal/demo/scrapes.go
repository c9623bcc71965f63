package demo

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
)

// scrapes gathers samples as Prometheus would: a series that a scrape leaves out is marked stale.
type scrapes struct {
	now     time.Time
	elapsed float64 // seconds since the scrape before
	series  map[string]*series
	key     []byte // scratch
}

type series struct {
	prompb.TimeSeries
	total float64 // of a counter, with its fraction
	seen  time.Time
	stale bool
}

// scrape records what report says about the given time.
func (s *scrapes) scrape(now time.Time, report func(*scrapes)) {
	if !s.now.IsZero() {
		s.elapsed = now.Sub(s.now).Seconds()
	}
	s.now = now
	report(s)
	for _, one := range s.series {
		if !one.stale && !one.seen.Equal(now) {
			s.record(one, math.Float64frombits(value.StaleNaN))
			one.stale = true
		}
	}
}

// gauge records v, to three decimals. Labels alternate between name and value.
func (s *scrapes) gauge(name string, v float64, labels ...string) {
	s.record(s.find(name, labels), math.Round(v*1000)/1000)
}

// count advances a counter of whole things, at a rate per second.
func (s *scrapes) count(name string, rate float64, labels ...string) {
	one := s.find(name, labels)
	one.total += rate * s.elapsed
	s.record(one, math.Floor(one.total))
}

// spend advances a counter of seconds, which has two decimals.
func (s *scrapes) spend(name string, rate float64, labels ...string) {
	one := s.find(name, labels)
	one.total += rate * s.elapsed
	s.record(one, math.Floor(one.total*100)/100)
}

func (s *scrapes) record(one *series, v float64) {
	one.Samples = append(one.Samples, prompb.Sample{Timestamp: s.now.UnixMilli(), Value: v})
	one.seen, one.stale = s.now, false
}

func (s *scrapes) find(name string, labels []string) *series {
	s.key = append(s.key[:0], name...)
	for _, text := range labels {
		s.key = append(append(s.key, 0), text...)
	}
	one := s.series[string(s.key)]
	if one == nil {
		one = &series{TimeSeries: prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: name}}}}
		for pair := range slices.Chunk(labels, 2) {
			one.Labels = append(one.Labels, prompb.Label{Name: pair[0], Value: pair[1]})
		}
		slices.SortFunc(one.Labels, func(a, b prompb.Label) int { return strings.Compare(a.Name, b.Name) })
		s.series[string(s.key)] = one
	}
	return one
}

// take returns the samples recorded since the last call, and forgets the series that have ended.
func (s *scrapes) take() (taken []prompb.TimeSeries) {
	for key, one := range s.series {
		taken = append(taken, one.TimeSeries)
		if one.Samples = nil; one.stale {
			delete(s.series, key)
		}
	}
	return taken
}
