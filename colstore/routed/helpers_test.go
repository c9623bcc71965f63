package routed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/colstore/service"
)

// world is a cluster whose nodes each have a Service.
type world struct {
	*clustertest.Cluster
	doors []*routed.Service // by node
}

func newWorld(t *testing.T, nodes int, options clustertest.Options) *world {
	w := new(world)
	options.Setup = func(n *clustertest.Node) { w.doors = append(w.doors, routed.New(n.Node)) }
	w.Cluster = clustertest.New(t, nodes, options)
	return w
}

func schema(table string) colstore.TableSchema {
	return colstore.TableSchema{Name: table, Families: []colstore.FamilySchema{{Name: "f", Versions: 3}, {Name: "g"}}}
}

func put(row, qualifier, value string) *colstore.Mutation {
	return colstore.NewMutation([]byte(row)).PutAt("f", []byte(qualifier), 1, []byte(value))
}

func show(c *colstore.Cell) string {
	return fmt.Sprintf("%q %s:%q @%d %.20q/%d %s", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value, len(c.Value), c.Visibility)
}

// drain reads a scan to its end, and calls meanwhile with the number of cells so far.
func drain(cells service.Scanner, meanwhile func(int)) (shown []string, _ error) {
	defer cells.Close()
	for cells.Next() {
		if shown = append(shown, show(cells.Cell())); meanwhile != nil {
			meanwhile(len(shown))
		}
	}
	return shown, cells.Err()
}

func scanAll(t *testing.T, svc service.Service, table string, scan service.Scan) []string {
	t.Helper()
	cells, err := svc.Scan(t.Context(), table, scan)
	require.NoError(t, err)
	shown, err := drain(cells, nil)
	require.NoError(t, err)
	return shown
}

func keys(texts ...string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}
