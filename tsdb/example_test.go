package tsdb_test

import (
	"context"
	"fmt"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/tsdb"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	ctx := context.Background()
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	must(err)
	defer store.Close()
	db, err := tsdb.Open(store, tsdb.Options{})
	must(err)
	defer db.Close()

	// Look the series up by the bytes that spell it, and parse them only on a miss.
	app := db.Appender()
	defer app.Close()
	key := tsdb.FingerprintOf(tsdb.DoorTelnet, []byte("sys.cpu host=a"))
	ref := app.Lookup(nil, []tsdb.Fingerprint{key})[0]
	if ref == tsdb.NoRef {
		ref, err = app.Resolve(key, []tsdb.Label{
			{Name: []byte("__name__"), Value: []byte("sys.cpu")},
			{Name: []byte("host"), Value: []byte("a")},
		})
		must(err)
	}
	must(app.Append(ref, 2000, column.FloatNumber(0.7)))
	must(app.Append(ref, 1000, column.FloatNumber(0.5)))
	must(app.Commit(ctx))

	span := column.Span{From: 0, To: 60_000}
	found, err := db.Select(ctx, span, labels.MustNewMatcher(labels.MatchEqual, "host", "a"))
	must(err)
	reader, err := db.NewReader(span)
	must(err)
	defer reader.Close()
	var samples tsdb.Samples
	for _, series := range found {
		must(reader.Read(&series, &samples))
		fmt.Println(series.Labels, samples.Times, samples.Values)
	}
	// Output: {__name__="sys.cpu", host="a"} [1000 2000] [0.5 0.7]
}
