package salted_test

import (
	"context"
	"fmt"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/keys"
	"github.com/halitedb/halite/colstore/salted"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
)

// Keys that rise with time send every write to the last region, however the table
// is split. With a salt all regions share them, and scans still come out in order.
func Example_hotSpot() {
	ctx := context.Background()
	store := must(colstore.Open(colstore.Options{Storage: storage.NewMemory()}))
	defer store.Close()
	svc, families := service.Embed(store), []colstore.FamilySchema{{Name: "e"}}

	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	keyAt := func(d time.Duration) []byte { return keys.Encode(keys.Time(noon.Add(d))) }
	check(svc.CreateTable(ctx, colstore.TableSchema{Name: "plain", Families: families},
		keyAt(-72*time.Hour), keyAt(-48*time.Hour), keyAt(-24*time.Hour)))
	events := must(salted.Create(ctx, svc, colstore.TableSchema{Name: "salted", Families: families}, 4))

	var batch []*colstore.Mutation
	for i := range 1000 {
		batch = append(batch, colstore.NewMutation(keyAt(time.Duration(i)*time.Second)).Put("e", nil, fmt.Append(nil, "event ", i)))
	}
	check(svc.Mutate(ctx, "plain", batch...))
	check(events.Mutate(ctx, batch...))

	for _, table := range []string{"plain", "salted"} {
		var writes []int64
		for _, region := range must(svc.Describe(ctx, table)).Regions {
			writes = append(writes, region.Writes)
		}
		fmt.Println(table, writes)
	}

	newest := service.Scan{Limit: 3}
	newest.Reversed = true
	scanner := must(events.Scan(ctx, newest))
	defer scanner.Close()
	for scanner.Next() {
		var at time.Time
		check(keys.Decode(scanner.Cell().Row, &at))
		fmt.Printf("%s %s\n", at.Format(time.TimeOnly), scanner.Cell().Value)
	}
	check(scanner.Err())
	// Output:
	// plain [0 0 0 1000]
	// salted [246 241 272 241]
	// 12:16:39 event 999
	// 12:16:38 event 998
	// 12:16:37 event 997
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
