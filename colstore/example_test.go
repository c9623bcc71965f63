package colstore_test

import (
	"context"
	"fmt"
	"os"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

// In these examples must and check panic on an error.

func Example() {
	ctx, path := context.Background(), must(os.MkdirTemp("", "colstore"))
	defer os.RemoveAll(path)
	dir := must(storage.OpenDir(path))
	defer dir.Close()
	store := must(colstore.Open(colstore.Options{Storage: dir}))
	defer store.Close()

	pages := must(store.CreateTable(colstore.TableSchema{
		Name:     "pages",
		Families: []colstore.FamilySchema{{Name: "contents", Versions: 2}, {Name: "anchor"}},
	}))
	for i, html := range []string{"<p>one", "<p>two", "<p>three"} {
		check(pages.Mutate(ctx, colstore.NewMutation([]byte("org.example/")).
			PutAt("contents", []byte("html"), int64(i), []byte(html)).
			PutAt("anchor", []byte("example.net"), int64(i), []byte("Example"))))
	}

	scanner := must(pages.Scan(colstore.Selection{Versions: 10}, colstore.Prefix([]byte("org."))))
	defer scanner.Close()
	for scanner.Next() {
		c := scanner.Cell()
		fmt.Printf("%s %s:%s @%d %s\n", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value)
	}
	check(scanner.Err())
	// Output:
	// org.example/ anchor:example.net @2 Example
	// org.example/ contents:html @2 <p>three
	// org.example/ contents:html @1 <p>two
}

func ExampleTable_CheckAndMutate() {
	ctx := context.Background()
	store := must(colstore.Open(colstore.Options{Storage: storage.NewMemory()}))
	defer store.Close()
	jobs := must(store.CreateTable(colstore.TableSchema{Name: "jobs", Families: []colstore.FamilySchema{{Name: "j"}}}))

	row, unowned := []byte("backup"), colstore.Check{Family: "j", Qualifier: []byte("owner"), Is: colstore.Absent}
	for _, worker := range []string{"a", "b"} {
		won := must(jobs.CheckAndMutate(ctx, unowned, colstore.NewMutation(row).Put("j", []byte("owner"), []byte(worker))))
		attempts := must(jobs.Increment(ctx, row, "j", []byte("attempts"), 1))
		fmt.Println(worker, won, attempts)
	}
	// Output:
	// a true 1
	// b false 2
}

func ExamplePacking() {
	store := must(colstore.Open(colstore.Options{Storage: storage.NewMemory()}))
	defer store.Close()
	// A row key is a site (1 byte), an hour (4) and a sensor (1).
	packing := &colstore.Packing{RowKeyLen: 6, PeriodOffset: 1, Period: 3_600_000}
	table := must(store.CreateTable(colstore.TableSchema{
		Name: "weather", Families: []colstore.FamilySchema{{Name: "celsius", Packing: packing}},
	}))
	celsius := must(table.Family("celsius"))

	track := []byte{0x0a, 0x07}
	sensor, batch := must(celsius.Handle(track)), store.NewBatch()
	batch.Append(&sensor, 1_000, column.FloatNumber(19.5))
	batch.Append(&sensor, 3_602_000, column.FloatNumber(21))
	check(batch.Commit(context.Background()))

	reader := must(celsius.NewColumnReader(column.AllTime()))
	defer reader.Close()
	var run column.Run
	check(reader.Read(track, &run))
	fmt.Println(run.Times, run.Values)

	// The same data, as the rows that it is.
	scanner := must(table.Scan(colstore.Selection{}))
	defer scanner.Close()
	for scanner.Next() {
		c := scanner.Cell()
		n, _ := colstore.ParseNumber(c.Value)
		fmt.Printf("%x %x @%d %v\n", c.Row, c.Qualifier, c.Timestamp, n.Float())
	}
	// Output:
	// [1000 3602000] [19.5 21]
	// 0a8000000007 000003e8 @1000 19.5
	// 0a8000000107 000007d0 @3602000 21
}
