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
	"github.com/halitedb/halite/tsdb/retention"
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

func (m model) delete(span column.Span, matchers []*labels.Matcher) {
	for _, s := range m {
		if retention.Selector(matchers).Matches(s.labels) {
			maps.DeleteFunc(s.samples, func(t int64, _ column.Number) bool { return span.Contains(t) })
		}
	}
}

// find returns the matching series that have a sample in a two-hour window that
// span touches, unless all of span has expired for them.
func (m model) find(span column.Span, matchers []*labels.Matcher, keepFrom func(labels.Labels) int64) (found []*modelSeries) {
	window := func(t int64) float64 { return math.Floor(float64(t) / (2 * hour)) }
	for _, s := range m {
		if !retention.Selector(matchers).Matches(s.labels) || span.To < keepFrom(s.labels) {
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

	clock   *atomic.Int64 // now, as the database reads it
	policy  retention.Policy
	deleted bool // whether anything ever was
}

// keepFrom works out a series' cut-off the long way.
func (s *simulation) keepFrom(series labels.Labels) int64 {
	var periods []retention.Period
	for _, rule := range s.policy.Rules {
		if rule.Selector.Matches(series) {
			periods = append(periods, rule.Period)
		}
	}
	if len(periods) == 0 {
		return s.policy.Default.KeepFrom(s.now)
	}
	return slices.Max(periods).KeepFrom(s.now)
}

// expire takes from the model what has expired, and returns how many samples.
func (s *simulation) expire() (count int64) {
	for _, series := range s.model {
		before, keepFrom := len(series.samples), s.keepFrom(series.labels)
		maps.DeleteFunc(series.samples, func(t int64, _ column.Number) bool { return t < keepFrom })
		count += int64(before - len(series.samples))
	}
	return count
}

func (s *simulation) randomChange() (change retention.Change) {
	period := func() retention.Period {
		return pick(s.rng, retention.Forever, hours(1), hours(5), hours(26), hours(72))
	}
	if s.rng.IntN(3) > 0 {
		change.Default = period()
	}
	if s.rng.IntN(3) > 0 {
		change.Rules = []retention.Rule{}
		for range s.rng.IntN(4) {
			selector := pick(s.rng, `cpu`, `{Zone=""}`, `{Zone="ü\x00"}`, `{__name__=~"m.*",host=~".*[0-4]"}`)
			change.Rules = append(change.Rules, retention.Rule{Selector: matchersOf(s.t, selector), Period: period()})
		}
	}
	return change
}

// changeRetention requires a refusal exactly when the model loses samples.
func (s *simulation) changeRetention() {
	change := s.randomChange()
	s.policy = s.policy.With(change)
	lost := s.expire()
	var loss *LossError
	if err := s.restart(change, false); errors.As(err, &loss) && loss.Samples == lost {
		check(s.t, s.restart(change, true))
	} else if err != nil || lost > 0 {
		s.t.Fatalf("a change that loses %d samples gave: %v", lost, err)
	}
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
	s.clock.Store(s.now)
	s.expire()
	s.hosts += s.rng.IntN(3)
	points := make([]point, 1+s.rng.IntN(60))
	for i := range points {
		points[i] = s.randomPoint()
	}
	return slices.DeleteFunc(points, func(p point) bool {
		expired := p.time < s.keepFrom(p.series)
		if refusal := new(Refusal); expired && (!errors.As(s.tryWrite(p), &refusal) || refusal.Reason != ReasonExpired) {
			s.t.Fatalf("%v has expired but was not refused", p)
		}
		return expired
	})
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

// crashDuring cuts the power at some step of an operation. If that failed it is
// then tried again, as a client would.
func (s *simulation) crashDuring(maxSteps int32, operation func() error) {
	var steps atomic.Int32
	steps.Store(s.rng.Int32N(maxSteps))
	s.storage.SetFault(func(string, string) error {
		if steps.Add(-1) < 0 {
			return errors.New("power cut")
		}
		return nil
	})
	err := operation()
	steps.Store(0)
	s.close()
	s.open(s.storage.Crash(s.rng))
	if err != nil {
		check(s.t, operation())
	}
}

// deleteSome removes random samples from the model, and returns the operation
// that does the same to the database.
func (s *simulation) deleteSome() func() error {
	span, matchers := s.randomSpan(), s.randomMatchers()
	s.model.delete(span, matchers)
	s.deleted = true
	return func() error {
		if err := s.Delete(s.t.Context(), span, matchers...); err != nil {
			return err
		}
		if left, err := s.Select(s.t.Context(), span, matchers...); err != nil || len(left) == 0 {
			return err
		}
		return fmt.Errorf("%v is still listed in %v", matchers, span)
	}
}

func (s *simulation) believeClock() {
	check(s.t, s.withCleaner(func(c *cleaner) error { c.state.Clock = s.now; return nil }))
}

// cleanUp does not doubt the clock, which here moves by days at a time.
func (s *simulation) cleanUp() error {
	s.believeClock()
	if s.rng.IntN(2) == 0 {
		return s.DB.cleanUp(s.t.Context(), byTheDay)
	}
	return s.Compact(s.t.Context())
}

// writeAround commits points that were looked up before an operation.
func (s *simulation) writeAround(operation func() error) {
	a, points := s.Appender(), s.randomPoints()
	defer a.Close()
	check(s.t, add(a, points...))
	check(s.t, operation())
	check(s.t, a.Commit(s.t.Context()))
	s.model.write(points)
}

func (s *simulation) step() {
	switch s.rng.IntN(32) {
	case 0:
		s.reopen()
	case 1, 2:
		points := s.randomPoints()
		s.crashDuring(8, func() error { return s.tryWrite(points...) })
		s.model.write(points)
	case 7:
		check(s.t, s.deleteSome()())
	case 8:
		s.crashDuring(12, s.deleteSome())
	case 9:
		s.writeAround(func() error { return s.deleteSome()() })
	case 10:
		s.writeAround(s.cleanUp)
	case 11:
		s.crashDuring(60, s.cleanUp)
	case 12, 13:
		s.believeClock()
		check(s.t, s.storeRetention(s.t.Context(), s.cleaner.state))
		s.changeRetention()
	case 14:
		s.checkSamples()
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
	selected, err := s.Select(ctx, span, matchers...)
	check(t, err)
	for _, series := range selected {
		gotSeries = append(gotSeries, series.Labels.String())
	}
	wantNames, wantValues := map[string]bool{}, map[string]bool{}
	for _, series := range s.model.find(span, matchers, s.keepFrom) {
		// Near a deletion, a series whose samples are just outside the span is left out.
		isInSpan := slices.ContainsFunc(slices.Collect(maps.Keys(series.samples)), span.Contains)
		if s.deleted && !isInSpan && !slices.Contains(gotSeries, series.labels.String()) {
			continue
		}
		wantSeries = append(wantSeries, series.labels.String())
		series.labels.Range(func(l labels.Label) { wantNames[l.Name] = true })
		wantValues[series.labels.Get(label)] = true
	}
	delete(wantValues, "")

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
			now := pick[int64](rng, midnight, -3*day)
			clock := setClock(&opts, now)
			s := &simulation{openTestDB(t, opts), rng, model{}, now, 8, clock, retention.KeepAll(), false}
			for step := range 80 {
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
