// Package ingesttest gives the doors' tests a database to write to and look into.
package ingesttest

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// A Backend is all that lies behind a door, in memory.
type Backend struct {
	DB       *tsdb.DB
	Refusals *ingest.Refusals
	Storage  *storage.Memory

	t        testing.TB
	registry *prometheus.Registry
}

// New returns an empty Backend that lasts as long as the test.
func New(t testing.TB) *Backend { return open(t, storage.NewMemory()) }

func open(t testing.TB, files *storage.Memory) *Backend {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	store, err := colstore.Open(colstore.Options{Storage: files, Logger: logger})
	must(t, err)
	t.Cleanup(func() { _ = store.Close() }) // fails if the test broke the storage
	db, err := tsdb.Open(store, tsdb.Options{Logger: logger})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	registry := prometheus.NewRegistry()
	return &Backend{db, ingest.NewRefusals(registry, logger), files, t, registry}
}

// AfterCrash returns what a power cut at this moment would leave.
func (b *Backend) AfterCrash() *Backend {
	return open(b.t, b.Storage.Crash(rand.New(rand.NewPCG(1, 2))))
}

// OnSync has each sync of the log call fault, and fail with its error.
func (b *Backend) OnSync(fault func() error) {
	b.Storage.SetFault(func(op, _ string) error {
		if op == "sync" {
			return fault()
		}
		return nil
	})
}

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
	tags := labels.NewBuilder(series).Del(model.MetricNameLabel).Labels()
	return fmt.Sprintf("%s%s @%d %s", series.Get(model.MetricNameLabel), tags, t, value)
}

// Samples returns every stored sample, sorted as text.
func (b *Backend) Samples() (all []string) {
	b.t.Helper()
	always := column.Span{From: math.MinInt64, To: math.MaxInt64}
	found, err := b.DB.Select(b.t.Context(), always, labels.MustNewMatcher(labels.MatchNotEqual, model.MetricNameLabel, ""))
	must(b.t, err)
	reader, err := b.DB.NewReader(always)
	must(b.t, err)
	defer reader.Close()
	var samples tsdb.Samples
	for i := range found {
		must(b.t, reader.Read(&found[i], &samples))
		for j, t := range samples.Times {
			all = append(all, Sample(found[i].Labels, t, samples.At(j)))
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
		b.t.Errorf("stored samples (-want +got):\n%s", cmp.Diff(want[:min(len(want), 50)], got[:min(len(got), 50)], cmpopts.EquateEmpty()))
		b.t.Fatalf("%d samples are stored, want %d", len(got), len(want))
	}
}

// Refused returns the counts of refusals by "door/reason".
func (b *Backend) Refused() map[string]int {
	families, err := b.registry.Gather()
	must(b.t, err)
	counts := map[string]int{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			counts[m.GetLabel()[0].GetValue()+"/"+m.GetLabel()[1].GetValue()] = int(m.GetCounter().GetValue())
		}
	}
	return counts
}

// An Answer is a response to Post.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Post sends body with no headers but the given ones, as names and values.
func Post(t testing.TB, url string, body io.Reader, header ...string) Answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	must(t, err)
	request.Close = true
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return Answer{response.StatusCode, response.Header, string(text)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
