package tsdb

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

func someHistograms() []Histogram {
	spans := []histogram.Span{{Offset: -3, Length: 2}, {Offset: 1, Length: 1}}
	counted := &histogram.Histogram{
		Schema: 3, ZeroThreshold: 0.001, ZeroCount: 1, Count: 13, Sum: math.Copysign(0, -1), CounterResetHint: histogram.NotCounterReset,
		PositiveSpans: spans, PositiveBuckets: []int64{1, 2, -1}, NegativeSpans: spans, NegativeBuckets: []int64{2, 0, 0},
	}
	custom := &histogram.FloatHistogram{
		Schema: histogram.CustomBucketsSchema, Count: 1.5, Sum: 7, CounterResetHint: histogram.GaugeType,
		PositiveSpans: []histogram.Span{{Length: 2}}, PositiveBuckets: []float64{1, 0.5}, CustomValues: []float64{0.1, 10},
	}
	return []Histogram{{Int: counted}, {Float: counted.ToFloat(nil)}, {Float: custom}, {Int: &histogram.Histogram{}}}
}

// commitTo commits what fill appends to one series.
func (db *testDB) commitTo(series labels.Labels, fill func(*Appender, Ref) error) {
	db.t.Helper()
	a := db.Appender()
	defer a.Close()
	ref, err := a.Resolve(fingerprintOf(series), labelsOf(series))
	check(db.t, errors.Join(err, fill(a, ref), a.Commit(db.t.Context())))
}

func TestHistogramsFloatsAndMarkersShareOneOrder(t *testing.T) {
	db, series, want := openTestDB(t, Options{}), named("h"), someHistograms()
	stale := Histogram{Float: &histogram.FloatHistogram{Sum: staleMarker.Float()}}
	db.commitTo(series, func(a *Appender, ref Ref) (err error) {
		for i, h := range want {
			at := midnight + int64(i)*day
			err = errors.Join(err, a.Append(ref, at, column.FloatNumber(1)), a.AppendHistogram(ref, at, h))
			a.AppendStart(ref, at, int64(i))
			err = errors.Join(err, a.AppendHistogram(ref, at, h), a.AppendHistogram(ref, at, stale)) // neither takes the start away
		}
		return errors.Join(err, a.AppendHistogram(ref, midnight+1, want[0]), a.Append(ref, midnight+1, column.FloatNumber(2)),
			a.AppendHistogram(ref, midnight+2, stale))
	})
	for range 2 {
		reader, err := db.NewReader(column.AllTime())
		check(t, err)
		s, samples := &db.selectSeries(column.AllTime(), "h")[0], new(Samples)
		check(t, reader.Read(s, samples))
		got, err := reader.Histograms(s, samples)
		check(t, err)
		starts, err := reader.Starts(s, samples, nil)
		check(t, err)
		reader.Close()
		if !reflect.DeepEqual(got, want) || !math.Signbit(got[0].Int.Sum) || samples.At(1).Float() != 2 || samples.At(2) != staleMarker {
			t.Errorf("got histograms %v among %v", got, samples)
		}
		if !slices.Equal(starts, []int64{0, 0, 0, 1, 2, 3}) {
			t.Errorf("got start timestamps %v", starts)
		}
		db.reopen()
	}
}

func TestExemplarsNeedNoSampleAndRepeatsChangeNothing(t *testing.T) {
	db := openTestDB(t, Options{})
	want := []exemplar.Exemplar{
		{Labels: labels.FromStrings("trace", "a"), Value: 1, Ts: midnight, HasTs: true},
		{Labels: labels.FromStrings("trace", "b"), Value: 1, Ts: midnight, HasTs: true},
		{Value: 2, Ts: midnight + 3*day, HasTs: true},
	}
	for range 2 {
		db.commitTo(named("m"), func(a *Appender, ref Ref) error {
			return errors.Join(a.AppendExemplar(ref, want[2]), a.AppendExemplar(ref, want[0]), a.AppendExemplar(ref, want[1]))
		})
		db.reopen()
	}
	reader, err := db.NewReader(column.AllTime())
	check(t, err)
	defer reader.Close()
	got, err := reader.Exemplars(&db.selectSeries(column.AllTime(), "m")[0])
	check(t, err)
	if len(got) != 3 || !got[2].Equals(want[2]) || !slices.ContainsFunc(got, want[0].Equals) || !slices.ContainsFunc(got, want[1].Equals) {
		t.Errorf("got %v", got)
	}
	if samples := db.read(column.AllTime(), "m")[`{__name__="m"}`]; len(samples) > 0 {
		t.Errorf("exemplars made samples: %v", samples)
	}
}

func TestBlankMetadataErasesNothing(t *testing.T) {
	db := openTestDB(t, Options{})
	set := func(metric, kind, help, unit string) (commits int64) {
		a, before := db.Appender(), db.store.Stats().Commits
		defer a.Close()
		check(t, errors.Join(a.SetMetadata([]byte(metric), []byte(kind), []byte(help), []byte(unit)), a.Commit(t.Context())))
		return db.store.Stats().Commits - before
	}
	set("m", "counter", "Old.", "seconds")
	set("blank", "unknown", "", "")
	db.reopen()
	if set("m", "unknown", "New.", "") != 1 || set("m", "counter", "New.", "seconds") != 0 {
		t.Error("metadata must be written on change, and only then")
	}
	got, err := db.Metadata(t.Context(), "")
	if want := []Metadata{{"m", "counter", "New.", "seconds"}}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzAttachedCells(f *testing.F) {
	for _, h := range someHistograms() {
		f.Add(appendHistogram(nil, h))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		_, _ = decodeExemplar(0, value)
		var decoder histogramDecoder
		h, err := decoder.decode(value)
		if err != nil {
			return
		}
		canonical := appendHistogram(nil, h)
		if again, err := decoder.decode(canonical); err != nil || !bytes.Equal(appendHistogram(nil, again), canonical) {
			t.Fatalf("%x does not survive a round trip: %v", canonical, err)
		}
	})
}
