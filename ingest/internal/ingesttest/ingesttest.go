// Package ingesttest gives the doors' tests a database to write to and look into.
package ingesttest

import (
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// A Backend is all that lies behind a door, in memory.
type Backend struct {
	DB       *tsdb.DB
	Refusals *ingest.Refusals
	Store    *colstore.Store
	Storage  *storage.Memory

	t        testing.TB
	registry *prometheus.Registry
}

// New returns an empty Backend that lasts as long as the test.
func New(t testing.TB) *Backend { return NewWith(t, tsdb.Options{}) }

// NewWith is New with options.
func NewWith(t testing.TB, opts tsdb.Options) *Backend { return open(t, storage.NewMemory(), opts) }

func open(t testing.TB, files *storage.Memory, opts tsdb.Options) *Backend {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	store, err := colstore.Open(colstore.Options{Storage: files, Logger: logger})
	must(t, err)
	t.Cleanup(func() { _ = store.Close() }) // fails if the test broke the storage
	db, err := tsdb.Open(store, opts)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	registry := prometheus.NewRegistry()
	return &Backend{db, ingest.NewRefusals(registry, logger), store, files, t, registry}
}

// AfterCrash returns what a power cut at this moment would leave.
func (b *Backend) AfterCrash() *Backend {
	return open(b.t, b.Storage.Crash(rand.New(rand.NewPCG(1, 2))), tsdb.Options{})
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
