// Command embedder keeps a table and a time series of its own in the directory that it is given.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/tsdb"
)

func main() {
	ctx := context.Background()
	dir := must(storage.OpenDir(os.Args[1]))
	defer dir.Close()
	store := must(colstore.Open(colstore.Options{Storage: dir}))
	defer store.Close()
	db := must(tsdb.Open(store, tsdb.Options{}))
	defer db.Close()

	rooms := must(store.CreateTable(colstore.TableSchema{Name: "rooms", Families: []colstore.FamilySchema{{Name: "f"}}}))
	check(rooms.Mutate(ctx, colstore.NewMutation([]byte("attic")).Put("f", []byte("floor"), []byte("3"))))
	for _, c := range must(rooms.Get([]byte("attic"), colstore.Selection{})) {
		fmt.Printf("%s %s=%s\n", c.Row, c.Qualifier, c.Value)
	}

	app := db.Appender()
	defer app.Close()
	key := tsdb.FingerprintOf(tsdb.DoorTelnet, []byte("celsius room=attic"))
	ref := must(app.Resolve(key, []tsdb.Label{
		{Name: []byte("__name__"), Value: []byte("celsius")},
		{Name: []byte("room"), Value: []byte("attic")},
	}))
	check(app.Append(ref, 1000, column.FloatNumber(21.5)))
	check(app.Commit(ctx))

	span := column.Span{From: 0, To: 60_000}
	reader := must(db.NewReader(span))
	defer reader.Close()
	var samples tsdb.Samples
	for _, series := range must(db.Select(ctx, span, labels.MustNewMatcher(labels.MatchEqual, "room", "attic"))) {
		check(reader.Read(&series, &samples))
		fmt.Println(series.Labels, samples.Times, samples.Values)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
