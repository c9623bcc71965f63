package remote_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

func schema(name string) colstore.TableSchema {
	return colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f", Versions: 3}, {Name: "g"}}}
}

// embed returns a store with the table "t", and the protected table "own".
func embed(t testing.TB) service.Service {
	store := servicetest.Store(t, colstore.Options{})
	for _, name := range []string{"t", "own"} {
		_, err := store.CreateTable(schema(name))
		require.NoError(t, err)
	}
	return service.Protect(service.Embed(store), "own")
}

func dial(t testing.TB, address string) *remote.Client {
	client, err := remote.Dial(address)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func serve(t testing.TB, svc service.Service) *remote.Client {
	return dial(t, httpkittest.Serve(t, remote.Routes(svc)...))
}

func put(row, value string) *colstore.Mutation {
	return colstore.NewMutation([]byte(row)).PutAt("f", []byte("q"), 1, []byte(value))
}

func show(c *colstore.Cell) string {
	return fmt.Sprintf("%s %s:%s @%d %s", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value)
}

func scanAll(t testing.TB, svc service.Service, table string, scan service.Scan) (cells []string) {
	t.Helper()
	scanner, err := svc.Scan(t.Context(), table, scan)
	require.NoError(t, err)
	defer scanner.Close()
	for scanner.Next() {
		cells = append(cells, show(scanner.Cell()))
	}
	require.NoError(t, scanner.Err())
	require.False(t, scanner.Next())
	return cells
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }
