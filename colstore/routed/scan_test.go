package routed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/service"
)

// longScan has more in each half of a table than a connection holds in flight.
func longScan(t *testing.T) *world {
	w := newWorld(t, 3, clustertest.Options{})
	require.NoError(t, w.doors[0].CreateTable(t.Context(), schema("t"), []byte("0400")))
	w.Move("t", []byte("0000"), w.Nodes[1])
	w.Move("t", []byte("0400"), w.Nodes[2])
	var mutations []*colstore.Mutation
	for i := range 800 {
		for _, q := range []string{"a", "b", "c"} {
			mutations = append(mutations, put(fmt.Sprintf("%04d", i), q, strings.Repeat(q, 10_000)))
		}
	}
	require.NoError(t, w.doors[0].Mutate(t.Context(), "t", mutations...))
	return w
}

func TestAScanGoesOnWhereItLostItsNode(t *testing.T) {
	for name, c := range map[string]struct {
		scan service.Scan
		rows int
	}{
		"limit": {service.Scan{Limit: 700}, 700},
		"reversed page": {service.Scan{Read: service.Read{
			Selection: colstore.Selection{Reversed: true}, Filter: "RowFilter(!=, 'regexstring:7$') AND PageFilter(650)",
		}}, 650},
	} {
		t.Run(name, func(t *testing.T) {
			w := longScan(t)
			want := scanAll(t, w.doors[0], "t", c.scan)
			require.Len(t, want, 3*c.rows)

			cells, err := w.doors[0].Scan(t.Context(), "t", c.scan)
			require.NoError(t, err)
			got, err := drain(cells, func(n int) {
				if n == 100 {
					w.Owner("t", cells.Cell().Row).Kill()
					w.Settle()
				}
				if n == 1500 {
					w.Move("t", cells.Cell().Row, w.Add())
				}
			})
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestAScanThatCannotGoOnFails(t *testing.T) {
	t.Run("within a wide row", func(t *testing.T) {
		w := newWorld(t, 2, clustertest.Options{})
		require.NoError(t, w.doors[0].CreateTable(t.Context(), schema("t")))
		w.Move("t", []byte("r"), w.Nodes[1])
		for i := range 24 {
			require.NoError(t, w.doors[0].Mutate(t.Context(), "t", put("r", fmt.Sprint(i), strings.Repeat("v", 1<<20))))
		}
		whole, err := w.doors[0].Get(t.Context(), "t", service.Read{}, []byte("r"))
		require.NoError(t, err)
		require.Len(t, whole[0], 24)
		require.Len(t, scanAll(t, w.doors[0], "t", service.Scan{}), 24)

		cells, err := w.doors[0].Scan(t.Context(), "t", service.Scan{})
		require.NoError(t, err)
		w.Nodes[1].Kill()
		_, err = drain(cells, nil)
		require.ErrorIs(t, err, colstore.ErrUnavailable)
	})
	t.Run("after a truncation", func(t *testing.T) {
		w, ctx := newWorld(t, 2, clustertest.Options{}), t.Context()
		require.NoError(t, w.doors[0].CreateTable(ctx, schema("t"), []byte("b")))
		w.Spread()
		require.NoError(t, w.doors[0].Mutate(ctx, "t", put("a", "q", "1"), put("b", "q", "2")))
		cells, err := w.doors[0].Scan(ctx, "t", service.Scan{})
		require.NoError(t, err)
		require.NoError(t, w.doors[1].Do(ctx, "t", service.Disable))
		require.NoError(t, w.doors[1].Do(ctx, "t", service.Truncate))
		_, err = drain(cells, nil)
		require.ErrorContains(t, err, "emptied or replaced")
	})
}
