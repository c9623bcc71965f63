package tsdb

import (
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

const (
	hour = hourMillis
	day  = 24 * hour
	// midnight is 2024-01-01T00:00:00Z.
	midnight = 1_704_067_200_000
)

// testDB is a DB that can be reopened, and whose methods fail the test.
type testDB struct {
	*DB
	t       testing.TB
	storage *storage.Memory
	options Options
}

func openTestDB(t testing.TB, opts Options) *testDB {
	db := &testDB{t: t, options: opts}
	db.open(storage.NewMemory())
	t.Cleanup(db.close)
	return db
}

func (db *testDB) open(memory *storage.Memory) {
	db.t.Helper()
	store, err := colstore.Open(colstore.Options{Storage: memory, Memory: 1 << 30})
	check(db.t, err)
	db.storage = memory
	db.DB, err = Open(store, db.options)
	check(db.t, err)
}

// close ignores errors, since a test may have broken the storage.
func (db *testDB) close() {
	_ = db.Close()
	_ = db.store.Close()
}

func (db *testDB) reopen() {
	db.t.Helper()
	check(db.t, db.Close())
	check(db.t, db.store.Close())
	db.open(db.storage)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type point struct {
	series labels.Labels
	time   int64
	value  column.Number
}

func at(series labels.Labels, time int64, value float64) point {
	return point{series, time, column.FloatNumber(value)}
}

func named(name string, pairs ...string) labels.Labels {
	return labels.FromStrings(append([]string{metricLabel, name}, pairs...)...)
}

func labelsOf(set labels.Labels) (list []Label) {
	set.Range(func(l labels.Label) { list = append(list, Label{[]byte(l.Name), []byte(l.Value)}) })
	return list
}

func fingerprintOf(set labels.Labels) Fingerprint { return FingerprintOf(DoorJSON, set.Bytes(nil)) }

// add appends points as a door does.
func add(a *Appender, points ...point) (err error) {
	for _, p := range points {
		key := fingerprintOf(p.series)
		ref := a.Lookup(nil, []Fingerprint{key})[0]
		if ref == NoRef {
			if ref, err = a.Resolve(key, labelsOf(p.series)); err != nil {
				return err
			}
		}
		if err := a.Append(ref, p.time, p.value); err != nil {
			return err
		}
	}
	return nil
}

func (db *testDB) tryWrite(points ...point) error {
	a := db.Appender()
	defer a.Close()
	if err := add(a, points...); err != nil {
		return err
	}
	return a.Commit(db.t.Context())
}

func (db *testDB) write(points ...point) {
	db.t.Helper()
	check(db.t, db.tryWrite(points...))
}

func matchersOf(t testing.TB, selector string) []*labels.Matcher {
	t.Helper()
	if selector == "" {
		return nil
	}
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector(selector)
	check(t, err)
	return matchers
}

func (db *testDB) selectSeries(span column.Span, selector string) []Series {
	db.t.Helper()
	series, err := db.Select(db.t.Context(), span, matchersOf(db.t, selector)...)
	check(db.t, err)
	return series
}

// read returns the samples that a selector finds, by series and time.
func (db *testDB) read(span column.Span, selector string) map[string]map[int64]column.Number {
	db.t.Helper()
	reader, err := db.NewReader(span)
	check(db.t, err)
	defer reader.Close()
	all := map[string]map[int64]column.Number{}
	var samples Samples
	for _, s := range db.selectSeries(span, selector) {
		name := s.Labels.String()
		if all[name] != nil {
			db.t.Fatalf("%s was selected twice", name)
		}
		check(db.t, reader.Read(&s, &samples))
		all[name] = map[int64]column.Number{}
		for i, t := range samples.Times {
			all[name][t] = samples.At(i)
		}
	}
	return all
}
