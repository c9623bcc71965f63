package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/salted"
	"github.com/halitedb/halite/colstore/service"
)

const (
	plainTable  = "orders"
	saltedTable = "orders_salted"
	orderFamily = "order"

	orderStep     = 500 * time.Millisecond
	ordersPerStep = 50
	// Order numbers start again after a lap, of about a minute, so the tables stay small.
	ordersPerLap = 6400
	firstRegions = 8
	// orderSplitSize is less than a lap writes to one of the first regions.
	orderSplitSize = 128 << 10
	// splittingLaps keeps the regions few enough to tell apart on the heat map.
	splittingLaps = 3
)

// orders writes the same rows, whose keys count up, to a plain table and a salted one.
type orders struct {
	tables  service.Service
	salted  *salted.Table
	written int
}

func orderKey(n int) []byte { return fmt.Appendf(nil, "order-%04d", n%ordersPerLap) }

func createOrders(ctx context.Context, tables service.Service) (*orders, error) {
	families := []colstore.FamilySchema{{Name: orderFamily}}
	var splits [][]byte
	for region := 1; region < firstRegions; region++ {
		splits = append(splits, orderKey(region*ordersPerLap/firstRegions))
	}
	plain := colstore.TableSchema{Name: plainTable, Families: families, SplitSize: orderSplitSize, NoMerges: true}
	if err := tables.CreateTable(ctx, plain, splits...); err != nil {
		return nil, err
	}
	table, err := salted.Create(ctx, tables, colstore.TableSchema{Name: saltedTable, Families: families}, firstRegions)
	return &orders{tables: tables, salted: table}, err
}

// advance writes the next orders, and reads some of them back.
func (o *orders) advance(ctx context.Context) error {
	var mutations []*colstore.Mutation
	var toRead [][]byte
	for range ordersPerStep {
		n := o.written
		o.written++
		mutations = append(mutations, colstore.NewMutation(orderKey(n)).Put(orderFamily, []byte("json"), orderJSON(n)))
		if n%3 == 0 {
			toRead = append(toRead, orderKey(n))
		}
	}
	if err := o.tables.Mutate(ctx, plainTable, mutations...); err != nil {
		return err
	}
	if err := o.salted.Mutate(ctx, mutations...); err != nil {
		return err
	}
	if _, err := o.tables.Get(ctx, plainTable, service.Read{}, toRead...); err != nil {
		return err
	}
	if _, err := o.salted.Get(ctx, service.Read{}, toRead...); err != nil {
		return err
	}
	if o.written == splittingLaps*ordersPerLap {
		return o.stopSplits(ctx)
	}
	return nil
}

func (o *orders) stopSplits(ctx context.Context) error {
	return service.ChangeSchema(ctx, o.tables, plainTable, func(schema *colstore.TableSchema) error {
		schema.NoSplits = true
		return nil
	})
}

func orderJSON(n int) []byte {
	items := make([]string, 4)
	for i := range items {
		items[i] = fmt.Sprintf(`{"sku":"SKU-%05d","count":%d,"cents":%d}`, (n*7919+i*104729)%100_000, 1+(n+i)%3, 199+(n*31+i*577)%5000)
	}
	return fmt.Appendf(nil, `{"customer":%d,"status":"paid","items":[%s]}`, 10_000+n*613%9000, strings.Join(items, ","))
}
