//go:build unix

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

const (
	// hasty is how long a client of the load waits before it turns to another node.
	hasty = 3 * time.Second
	// pace leaves most of the machine to other tests.
	pace = 500 * time.Millisecond
)

// traffic is what a cluster has to bear while things go wrong: samples of old series and
// of new ones, queries of what was acknowledged, and reads and writes of rows.
type traffic struct {
	t       *testing.T
	cluster *harness.Cluster
	client  atomic.Pointer[harness.Client]
	samples *harness.Load
	points  int // acknowledged
	rows    rowHistory

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// startTraffic sends to the nodes that the cluster has now.
func startTraffic(t *testing.T, c *harness.Cluster) *traffic {
	tr := &traffic{t: t, cluster: c, samples: harness.NewLoad(48)}
	tr.sendTo(c.Site().Client)
	tr.running, tr.stop = context.WithCancel(t.Context())
	t.Cleanup(tr.workers.Wait)
	for i, n := range c.Nodes { // a table starts on the node that makes it
		schema := colstore.TableSchema{Name: fmt.Sprint("t", i), Families: []colstore.FamilySchema{{Name: "f"}}}
		require.NoError(t, n.Tables().CreateTable(t.Context(), schema))
		tr.rows.tables = append(tr.rows.tables, schema.Name)
	}
	require.NoError(t, tr.samples.Send(c.Site().Client, 1))

	tr.repeat(func() error { return tr.samples.Send(tr.client.Load(), tr.samples.Steps()+1) })
	tr.repeat(func() error { return tr.samples.Query(tr.client.Load()) })
	tr.repeat(func() error {
		err := pointLoad(&harness.Server{Client: tr.client.Load()}, "point", sendByHTTP).send(tr.points)
		if err == nil {
			tr.points++
		}
		return err
	})
	for _, n := range c.Nodes {
		for _, table := range tr.rows.tables {
			tables := n.Tables()
			tr.repeat(func() error {
				ctx, cancel := context.WithTimeout(tr.running, hasty)
				defer cancel()
				return errors.Join(tr.rows.write(ctx, tables, table), tr.rows.read(ctx, tables, table))
			})
		}
	}
	tr.goOn()
	return tr
}

// sendTo does a load balancer's part. The calls on rows stay with their nodes.
func (tr *traffic) sendTo(nodes *harness.Client) { tr.client.Store(nodes.Within(hasty)) }

// repeat lets work fail only in ways after which a client tries again.
func (tr *traffic) repeat(work func() error) {
	tr.workers.Go(func() {
		for ; tr.running.Err() == nil; time.Sleep(pace) {
			err := work()
			answer, answered := errors.AsType[*harness.StatusError](err)
			if errors.Is(err, harness.ErrWrongAnswer) || answered && answer.Status != http.StatusServiceUnavailable {
				tr.t.Error(err)
				return
			}
		}
	})
}

// goOn waits until some more of the load has been acknowledged.
func (tr *traffic) goOn() {
	tr.t.Helper()
	goal := tr.samples.Steps() + 3
	harness.Eventually(tr.t, func() error {
		if steps := tr.samples.Steps(); steps < goal {
			return fmt.Errorf("the load is stuck at step %d", steps)
		}
		return nil
	})
}

// awaitService waits until a node can write to and read from every region, and logs how long that took.
func (tr *traffic) awaitService(n *harness.Node, after string, since time.Time) {
	tr.t.Helper()
	tables := n.Tables()
	harness.Eventually(tr.t, func() error {
		err := errors.Join(writeEverywhere(n.Client), tr.samples.Query(n.Client))
		require.NotErrorIs(tr.t, err, harness.ErrWrongAnswer)
		for _, table := range tr.rows.tables {
			err = errors.Join(err, tr.rows.write(tr.running, tables, table))
		}
		return err
	})
	tr.t.Logf("service was back %v after %s", time.Since(since).Round(100*time.Millisecond), after)
}

// writeEverywhere sends enough series to reach every salt bucket.
func writeEverywhere(c *harness.Client) error {
	points := make([]string, 160)
	for i := range points {
		points[i] = fmt.Sprintf(`{"metric":"probe","timestamp":1700000000,"value":1,"tags":{"n":"%d"}}`, i)
	}
	_, err := c.TryOK("POST", "/api/put", "["+strings.Join(points, ",")+"]")
	return err
}

// verify ends the load, and requires every node to hold all that was acknowledged.
func (tr *traffic) verify() {
	t := tr.t
	t.Helper()
	tr.goOn()
	tr.stop()
	tr.workers.Wait()
	for _, n := range tr.cluster.Nodes {
		tr.samples.Verify(n.Client)
		points := pointLoad(&n.Server, "point", nil)
		points.acked = tr.points
		points.verify(t)
	}
	for _, table := range tr.rows.tables {
		for _, n := range tr.cluster.Nodes {
			require.NoError(t, tr.rows.read(t.Context(), n.Tables(), table))
		}
		tr.rows.verify(t, table)
	}
	t.Logf("%d samples and %d calls on rows were checked", tr.samples.Steps()*tr.samples.Series()+tr.points, tr.rows.clock.Load()/2)
}

// rowHistory records the calls on one row of each table. A write appends a word of its
// own, so the last read tells whether one that failed took effect, and when.
type rowHistory struct {
	tables []string
	clock  atomic.Int64

	mu    sync.Mutex
	calls map[string][]rowCall
}

type rowCall struct {
	word             string // empty for a read
	seen             string
	failed           bool
	called, returned int64
}

var historyRow = []byte("row")

func (h *rowHistory) write(ctx context.Context, tables service.Service, table string) error {
	call := rowCall{called: h.clock.Add(1)}
	call.word = fmt.Sprintf("(%d)", call.called)
	result, err := tables.Apply(ctx, table, nil, colstore.NewMutation(historyRow).Append("f", nil, []byte(call.word)))
	h.record(table, call, result.Cells, err)
	return err
}

func (h *rowHistory) read(ctx context.Context, tables service.Service, table string) error {
	call := rowCall{called: h.clock.Add(1)}
	rows, err := tables.Get(ctx, table, service.Read{}, historyRow)
	if err != nil {
		h.clock.Add(1)
		return err
	}
	h.record(table, call, rows[0], nil)
	return nil
}

func (h *rowHistory) record(table string, call rowCall, cells []colstore.Cell, err error) {
	call.returned, call.failed = h.clock.Add(1), err != nil
	if len(cells) > 0 {
		call.seen = string(cells[0].Value)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls == nil {
		h.calls = map[string][]rowCall{}
	}
	h.calls[table] = append(h.calls[table], call)
}

// verify needs a history that ends with a read.
func (h *rowHistory) verify(t *testing.T, table string) {
	t.Helper()
	calls := h.calls[table]
	last := calls[len(calls)-1]
	require.NotEmpty(t, last.seen)
	var history []porcupine.Operation
	for _, call := range calls {
		if call.failed {
			before, _, tookEffect := strings.Cut(last.seen, call.word)
			if !tookEffect {
				continue
			}
			call.seen, call.returned = before+call.word, last.returned
		}
		history = append(history, porcupine.Operation{Input: call.word, Output: call.seen, Call: call.called, Return: call.returned})
	}
	model := porcupine.Model{
		Init: func() any { return "" },
		Step: func(text, word, seen any) (bool, any) {
			next := text.(string) + word.(string)
			return seen == next, next
		},
	}
	assert.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(model, history, harness.Patience), "table %s ends as %s", table, last.seen)
}
