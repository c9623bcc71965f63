package filter_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

// open returns a store with a table "t" of the families "f" and "g".
func open(t testing.TB, options colstore.Options) service.Service {
	store := servicetest.Store(t, options)
	svc := service.Embed(store)
	require.NoError(t, svc.CreateTable(t.Context(), colstore.TableSchema{
		Name: "t", Families: []colstore.FamilySchema{{Name: "f", Versions: 3}, {Name: "g", Versions: 3}},
	}))
	return svc
}

func visit(t testing.TB, svc service.Service, table string, scan service.Scan, each func(*colstore.Cell)) error {
	scanner, err := svc.Scan(t.Context(), table, scan)
	if err != nil {
		return err
	}
	defer scanner.Close()
	for scanner.Next() {
		each(scanner.Cell())
	}
	return scanner.Err()
}

func filtered(text string) service.Scan { return service.Scan{Read: service.Read{Filter: text}} }

func show(c *colstore.Cell) string {
	escape := func(b []byte) string {
		quoted := fmt.Sprintf("%q", b)
		return quoted[1 : len(quoted)-1]
	}
	return fmt.Sprintf("%s/%s:%s@%d=%s", escape(c.Row), c.Family, escape(c.Qualifier), c.Timestamp, escape(c.Value))
}
