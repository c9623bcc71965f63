package ingesttest

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Sample spells a sample as Samples does, such as `up{job="a"} @1000 1.0`. A
// float always has a point, an exponent or, as a NaN, its bits.
func Sample(series labels.Labels, t int64, n column.Number) string {
	value := strconv.AppendInt(nil, int64(n.Bits), 10)
	if f := n.Float(); math.IsNaN(f) {
		value = fmt.Appendf(nil, "NaN(%#x)", n.Bits)
	} else if n.Kind == column.Float {
		if value = strconv.AppendFloat(nil, f, 'g', -1, 64); !bytes.ContainsAny(value, ".eI") {
			value = append(value, ".0"...)
		}
	}
	return line(series, t, string(value))
}

// Histogram spells a native histogram, with every field.
func Histogram(series labels.Labels, t int64, h tsdb.Histogram) string {
	if h.Int != nil {
		return line(series, t, fmt.Sprintf("int %v", *h.Int))
	}
	return line(series, t, fmt.Sprintf("float %v", *h.Float))
}

// Start spells the start timestamp of a sample, such as `up{} @1000 since 5`.
func Start(series labels.Labels, t, start int64) string {
	return line(series, t, fmt.Sprint("since ", start))
}

// Exemplar spells an exemplar, such as `up{} @1000 # {trace="a"} 0.5`.
func Exemplar(series labels.Labels, e exemplar.Exemplar) string {
	return line(series, e.Ts, fmt.Sprint("# ", e.Labels, " ", e.Value))
}

func line(series labels.Labels, t int64, text string) string {
	tags := labels.NewBuilder(series).Del(model.MetricNameLabel).Labels()
	return fmt.Sprintf("%s%s @%d %s", series.Get(model.MetricNameLabel), tags, t, text)
}

// Samples returns every stored sample, start timestamp and exemplar, sorted as text.
func (b *Backend) Samples() (all []string) {
	b.t.Helper()
	always := column.Span{From: math.MinInt64, To: math.MaxInt64}
	found, err := b.DB.Select(b.t.Context(), always, labels.MustNewMatcher(labels.MatchNotEqual, model.MetricNameLabel, ""))
	must(b.t, err)
	reader, err := b.DB.NewReader(always)
	must(b.t, err)
	defer reader.Close()
	var samples tsdb.Samples
	for _, series := range found {
		must(b.t, reader.Read(&series, &samples))
		histograms, err := reader.Histograms(&series, &samples)
		must(b.t, err)
		starts, err := reader.Starts(&series, &samples, nil)
		must(b.t, err)
		for i, t := range samples.Times {
			if n := samples.At(i); n.Kind == column.Empty {
				all, histograms = append(all, Histogram(series.Labels, t, histograms[0])), histograms[1:]
			} else {
				all = append(all, Sample(series.Labels, t, n))
			}
			if len(starts) > 0 && starts[i] != 0 {
				all = append(all, Start(series.Labels, t, starts[i]))
			}
		}
		exemplars, err := reader.Exemplars(&series)
		must(b.t, err)
		for _, e := range exemplars {
			all = append(all, Exemplar(series.Labels, e))
		}
	}
	slices.Sort(all)
	return all
}

// Expect fails the test unless exactly these samples are stored.
func (b *Backend) Expect(samples ...string) {
	b.t.Helper()
	want, got := slices.Sorted(slices.Values(samples)), b.Samples()
	if !slices.Equal(want, got) {
		same := 0
		for same < min(len(want), len(got)) && want[same] == got[same] {
			same++
		}
		excerpt := func(all []string) []string { return all[same:min(len(all), same+50)] }
		b.t.Errorf("stored samples, from the first that differs (-want +got):\n%s", cmp.Diff(excerpt(want), excerpt(got), cmpopts.EquateEmpty()))
		b.t.Fatalf("%d samples are stored, want %d", len(got), len(want))
	}
}

// ExpectMetadata fails the test unless exactly this metadata is stored, in order of name.
func (b *Backend) ExpectMetadata(want ...tsdb.Metadata) {
	b.t.Helper()
	got, err := b.DB.Metadata(b.t.Context(), "")
	must(b.t, err)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		b.t.Fatalf("stored metadata (-want +got):\n%s", diff)
	}
}
