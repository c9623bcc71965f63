package tsdb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// model is the samples of each series, by its labels as text.
type model map[string]*modelSeries

type modelSeries struct {
	labels  labels.Labels
	samples map[int64]column.Number
}

func (m model) write(points []point) {
	for _, p := range points {
		name := p.series.String()
		if m[name] == nil {
			m[name] = &modelSeries{p.series, map[int64]column.Number{}}
		}
		if _, taken := m[name].samples[p.time]; !taken || p.value != staleMarker {
			m[name].samples[p.time] = p.value
		}
	}
}

// find returns the matching series that have a sample in a two-hour window that
// span touches.
func (m model) find(span column.Span, matchers []*labels.Matcher) (found []*modelSeries) {
	window := func(t int64) float64 { return math.Floor(float64(t) / (2 * hour)) }
	for _, s := range m {
		if slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(s.labels.Get(m.Name)) }) {
			continue
		}
		for t := range s.samples {
			if window(span.From) <= window(t) && window(t) <= window(span.To) {
				found = append(found, s)
				break
			}
		}
	}
	return found
}

type simulation struct {
	*testDB
	rng   *rand.Rand
	model model
	now   int64
	hosts int // grows, so that series come and go
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

func (s *simulation) randomPoint() point {
	host := s.hosts - s.rng.IntN(8)
	if s.rng.IntN(8) == 0 {
		host = s.rng.IntN(s.hosts)
	}
	pairs := []string{"host", fmt.Sprint("h", host)}
	if host%3 > 0 {
		pairs = append(pairs, "Zone", pick(s.rng, "east", "west\n", "ü\x00"))
	}
	p := point{series: named(pick(s.rng, "cpu", "cpu.idle", "mem", fmt.Sprint("m", host)), pairs...), time: s.now}
	if s.rng.IntN(6) == 0 {
		p.time -= s.rng.Int64N(pick[int64](s.rng, 3, 30, 300)) * hour
	}
	p.value = pick(s.rng, staleMarker, column.IntNumber(int64(s.rng.Uint64())), column.FloatNumber(float64(s.rng.IntN(9))),
		column.Number{Kind: column.Float, Bits: s.rng.Uint64()})
	return p
}

func (s *simulation) randomPoints() []point {
	s.now += pick[int64](s.rng, 0, 1, hour/2, hour, 5*hour)
	s.hosts += s.rng.IntN(3)
	points := make([]point, 1+s.rng.IntN(60))
	for i := range points {
		points[i] = s.randomPoint()
	}
	return points
}

func (s *simulation) randomMatchers() (matchers []*labels.Matcher) {
	for range s.rng.IntN(4) {
		host := fmt.Sprint("h", s.rng.IntN(s.hosts))
		choices := pick(s.rng,
			[]string{metricLabel, "cpu", "mem", "cpu.*", "cpu|mem|m7", "", ".+", "m[0-9]+"},
			[]string{"host", host, host + "|h3|" + host, host + ".*", "h.*[02468]", host + "|", ".*", "(?i)H1.?"},
			[]string{"Zone", "east", "", "west.", "e.*|", ".+", "ü\x00"},
			[]string{pick(s.rng, "absent", ""), "host", ""})
		kind := pick(s.rng, labels.MatchEqual, labels.MatchNotEqual, labels.MatchRegexp, labels.MatchRegexp, labels.MatchNotRegexp)
		matchers = append(matchers, labels.MustNewMatcher(kind, choices[0], pick(s.rng, choices[1:]...)))
	}
	return matchers
}

func (s *simulation) randomSpan() column.Span {
	to := s.now - s.rng.Int64N(pick[int64](s.rng, 1, 6*hour, 10*day))
	return pick(s.rng, column.AllTime(), column.Span{From: math.MinInt64, To: to}, column.Span{From: to, To: math.MaxInt64},
		column.Span{From: to - 300_000, To: to}, column.Span{From: to - s.rng.Int64N(4*day), To: to})
}

// crashDuringWrite cuts the power at some step of a write. The write is then
// sent again, as a sender would.
func (s *simulation) crashDuringWrite() {
	points := s.randomPoints()
	var steps atomic.Int32
	steps.Store(s.rng.Int32N(8))
	s.storage.SetFault(func(string, string) error {
		if steps.Add(-1) < 0 {
			return errors.New("power cut")
		}
		return nil
	})
	err := s.tryWrite(points...)
	steps.Store(0)
	s.close()
	s.open(s.storage.Crash(s.rng))
	if err != nil {
		s.write(points...)
	}
	s.model.write(points)
}

func (s *simulation) step() {
	switch s.rng.IntN(24) {
	case 0:
		s.reopen()
	case 1, 2:
		s.crashDuringWrite()
	case 3:
		check(s.t, s.store.Compact(s.t.Context()))
	case 4, 5, 6:
		for range idleSweepsIfScarce/2 + 1 {
			check(s.t, s.active.sweep(0))
		}
	default:
		points := s.randomPoints()
		s.write(points...)
		s.model.write(points)
	}
}

func compareKeys(a, b Series) int {
	return cmp.Or(cmp.Compare(a.Salt, b.Salt), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.ID, b.ID))
}

// disagreement compares every kind of query with the model.
func (s *simulation) disagreement(span column.Span, matchers []*labels.Matcher) error {
	t, ctx := s.t, s.t.Context()
	label := pick(s.rng, metricLabel, "host", "Zone", "absent")
	var wantSeries, gotSeries []string
	wantNames, wantValues := map[string]bool{}, map[string]bool{}
	for _, series := range s.model.find(span, matchers) {
		wantSeries = append(wantSeries, series.labels.String())
		series.labels.Range(func(l labels.Label) { wantNames[l.Name] = true })
		wantValues[series.labels.Get(label)] = true
	}
	delete(wantValues, "")

	selected, err := s.Select(ctx, span, matchers...)
	check(t, err)
	for _, series := range selected {
		gotSeries = append(gotSeries, series.Labels.String())
	}
	slices.Sort(gotSeries)
	if slices.Sort(wantSeries); !slices.Equal(gotSeries, wantSeries) {
		return fmt.Errorf("series = %q, want %q", gotSeries, wantSeries)
	}
	if !slices.IsSortedFunc(selected, compareKeys) {
		return fmt.Errorf("series are not in storage order: %v", selected)
	}
	limit := 1 + s.rng.IntN(20)
	some, err := s.SeriesIn(ctx, span, limit, matchers...)
	check(t, err)
	if len(some) != min(limit, len(selected)) {
		return fmt.Errorf("%d of %d series under a limit of %d", len(some), len(selected), limit)
	}
	names, err := s.LabelNames(ctx, span, matchers...)
	check(t, err)
	if want := slices.Sorted(maps.Keys(wantNames)); !slices.Equal(names, want) {
		return fmt.Errorf("label names = %q, want %q", names, want)
	}
	values, err := s.LabelValues(ctx, span, label, matchers...)
	check(t, err)
	if want := slices.Sorted(maps.Keys(wantValues)); !slices.Equal(values, want) {
		return fmt.Errorf("values of %s = %q, want %q", label, values, want)
	}
	return nil
}

func (s *simulation) checkSamples() {
	got := s.read(column.AllTime(), "")
	for name, want := range s.model {
		if !maps.Equal(got[name], want.samples) {
			s.t.Fatalf("%s holds %v, want %v", name, got[name], want.samples)
		}
	}
}

func TestDBMatchesModel(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			opts := Options{SaltBuckets: pick(rng, 1, 2, 16), Memory: pick[int64](rng, 100<<10, 1<<20, 0), pageSeries: pick(rng, 3, 9, 40, 0)}
			s := &simulation{openTestDB(t, opts), rng, model{}, pick[int64](rng, midnight, -3*day), 8}
			for step := range 60 {
				s.step()
				for range 2 {
					span, matchers := s.randomSpan(), s.randomMatchers()
					if err := s.disagreement(span, matchers); err != nil {
						t.Fatalf("step %d, %v in %v: %v", step, matchers, span, err)
					}
				}
			}
			s.checkSamples()
		})
	}
}
