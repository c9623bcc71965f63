package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
)

// The tests' table has a region for each bucket, which is a row's first byte. A row is its own value.
const (
	table   = "t"
	buckets = 16
)

func row(bucket, i int) []byte { return fmt.Appendf([]byte{byte(bucket)}, "%08d", i) }

func createTable(t testing.TB, n *clustertest.Node, name string) *colstore.Table {
	var splits [][]byte
	for b := 1; b < buckets; b++ {
		splits = append(splits, []byte{byte(b)})
	}
	created, err := n.Store().CreateTable(colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f"}}}, splits...)
	require.NoError(t, err)
	return created
}

// start returns a cluster whose nodes serve the table, which is spread over them.
func start(t testing.TB, nodes int, options cluster.Options) *clustertest.Cluster {
	c := clustertest.New(t, nodes, clustertest.Options{Node: options, Setup: serveRows})
	createTable(t, c.Nodes[0], table)
	c.Spread()
	return c
}

func serveRows(n *clustertest.Node) {
	n.Handle("put", func(ctx context.Context, row, _ []byte) ([]byte, error) { return nil, putHere(ctx, n, row) })
	n.Handle("get", func(_ context.Context, row, _ []byte) ([]byte, error) { return getHere(n, row) })
}

func putHere(ctx context.Context, n *clustertest.Node, row []byte) error {
	t, err := n.Store().Table(table)
	if err != nil {
		return err
	}
	return t.Mutate(ctx, colstore.NewMutation(row).Put("f", nil, row))
}

func getHere(n *clustertest.Node, row []byte) ([]byte, error) {
	t, err := n.Store().Table(table)
	if err != nil {
		return nil, err
	}
	cells, err := t.Get(row, colstore.Selection{})
	if len(cells) == 0 {
		return nil, err
	}
	return cells[0].Value, err
}

// route calls the owner of a row.
func route(via *clustertest.Node, method string, row []byte) (answer []byte, _ error) {
	ctx := context.Background()
	err := via.RetryIdempotent(ctx, func(p *colstore.Placement) (err error) {
		owner, _ := p.Owner(table, row)
		answer, err = via.Call(ctx, owner, method, row, nil)
		return err
	})
	return answer, err
}

// fill writes the rows numbered up to count to the buckets in turn.
func fill(t *testing.T, via *clustertest.Node, count int) {
	t.Helper()
	for i := range count {
		_, err := route(via, "put", row(i%buckets, i))
		require.NoError(t, err)
	}
}

// requireFilled reads back what fill wrote.
func requireFilled(t *testing.T, via *clustertest.Node, count int) {
	t.Helper()
	for i := range count {
		value, err := route(via, "get", row(i%buckets, i))
		require.NoError(t, err)
		require.True(t, bytes.Equal(row(i%buckets, i), value), "row %d is %q", i, value)
	}
}

// writer goes on as fill does, and counts the acknowledged rows.
type writer struct {
	written atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

func startWriter(t *testing.T, via *clustertest.Node) *writer {
	w := new(writer)
	w.running.Go(func() {
		for i := 0; !w.stopped.Load(); i++ {
			if _, err := route(via, "put", row(i%buckets, i)); !assert.NoError(t, err) {
				return
			}
			w.written.Add(1)
		}
	})
	t.Cleanup(func() { w.stop() })
	return w
}

// awaitRound returns once every bucket has taken another row.
func (w *writer) awaitRound(c *clustertest.Cluster) {
	from := w.written.Load()
	c.Await("more writes", func() bool { return w.written.Load() > from+buckets })
}

func (w *writer) stop() (written int) {
	w.stopped.Store(true)
	w.running.Wait()
	return int(w.written.Load())
}

func regionCounts(c *clustertest.Cluster) (counts []int) {
	for _, n := range c.Running() {
		counts = append(counts, n.Stats().Regions)
	}
	return counts
}
