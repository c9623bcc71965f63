package colstore_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

const hour = 60 * 60 * 1000

// samples is a packed family whose row keys are: group (1), hour (4), series (4).
var samples = colstore.FamilySchema{Name: "s", Packing: &colstore.Packing{RowKeyLen: 9, PeriodOffset: 1, Period: hour}}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// open opens a store, in memory unless options say otherwise, with a table "t"
// of the families "f" and samples.
func open(t testing.TB, options colstore.Options, splits ...[]byte) (*colstore.Store, *colstore.Table) {
	if options.Storage == nil {
		options.Storage = storage.NewMemory()
	}
	store := must(colstore.Open(options))
	t.Cleanup(func() { _ = store.Close() })
	if table, err := store.Table("t"); err == nil {
		return store, table
	}
	return store, must(store.CreateTable(colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}, samples}}, splits...))
}

func trackKey(group, series int) []byte {
	return []byte{byte(group), byte(series >> 24), byte(series >> 16), byte(series >> 8), byte(series)}
}

func handles(table *colstore.Table, groups, series int) []colstore.Handle {
	family := must(table.Family("s"))
	all := make([]colstore.Handle, series)
	for i := range all {
		all[i] = must(family.Handle(trackKey(i%groups, i)))
	}
	return all
}

func dump(table *colstore.Table, selection colstore.Selection) ([]string, error) {
	scanner, err := table.Scan(selection)
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	var cells []string
	for scanner.Next() {
		c := scanner.Cell()
		text := fmt.Sprintf("%q %s:%q @%d %q", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value)
		if c.Visibility != "" {
			text += " " + c.Visibility
		}
		cells = append(cells, text)
	}
	return cells, scanner.Err()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw that", what)
		}
	}
}
