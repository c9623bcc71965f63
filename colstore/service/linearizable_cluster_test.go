package service_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/colstore/service"
)

// Clients use every node, also those that are paused or dying, while regions move.
func TestRowOperationsAreLinearizableInACluster(t *testing.T) {
	const clients, upsets, opsPerUpset = 5, 24, 60
	var (
		mu        sync.Mutex
		doors     = map[int]service.Service{} // by node
		histories = map[string][]porcupine.Operation{}
		clock     atomic.Int64
		answered  = make(chan struct{})
		stop      = make(chan struct{})
		running   sync.WaitGroup
	)
	c := clustertest.New(t, 3, clustertest.Options{Setup: func(n *clustertest.Node) {
		mu.Lock()
		defer mu.Unlock()
		doors[n.Index] = routed.New(n.Node)
	}})
	ctx, rows := t.Context(), []string{"a", "b", "c"}
	require.NoError(t, doors[0].CreateTable(ctx, colstore.TableSchema{
		Name: "t", Families: []colstore.FamilySchema{{Name: "count"}, {Name: "text", Versions: 3}},
	}, []byte("b"), []byte("c")))
	c.Spread()

	for client := range clients {
		running.Go(func() {
			rng, lastText := rand.New(rand.NewPCG(uint64(client), 0)), map[string]string{}
			for {
				var door service.Service
				for door == nil {
					mu.Lock()
					door = doors[rng.IntN(upsets)]
					mu.Unlock()
				}
				row, called := rows[rng.IntN(len(rows))], clock.Add(1)
				op := rowOp{rowOpKind(rng.IntN(int(rowOpKinds))), row, rowState{called, fmt.Sprint(called, ",")}, lastText[row]}
				outcome, err := op.run(ctx, door)
				entry := porcupine.Operation{ClientId: client, Input: op, Call: called, Output: outcome, Return: clock.Add(1)}
				if errors.Is(err, colstore.ErrInDoubt) {
					entry.Output, entry.Return = nil, math.MaxInt64
				}
				if err == nil || entry.Output == nil { // any other failure promises that nothing was done
					lastText[row] = outcome.seen.text
					mu.Lock()
					histories[row] = append(histories[row], entry)
					mu.Unlock()
				}
				if err != nil && entry.Output != nil && !assert.ErrorIs(t, err, colstore.ErrUnavailable) {
					err = nil // let the test run to its end
				}
				tell := answered
				if err != nil {
					tell = make(chan struct{}, 1)
				}
				select {
				case tell <- struct{}{}:
				case <-stop:
					return
				}
			}
		})
	}
	finish := sync.OnceFunc(func() {
		close(stop)
		running.Wait()
	})
	defer finish()

	rng, live := rand.New(rand.NewPCG(0, 1)), append([]*clustertest.Node{}, c.Nodes...)
	for upset := range upsets {
		var during sync.WaitGroup
		during.Go(func() {
			for range opsPerUpset {
				<-answered
			}
		})
		i := rng.IntN(len(live))
		switch gone := live[i]; upset % 8 {
		case 2, 5, 7:
			map[int]func(){2: gone.Kill, 5: gone.Pause, 7: gone.Stop}[upset%8]()
			if c.Settle(); upset%8 == 5 {
				gone.Resume()
			}
			live[i] = c.Add()
			during.Wait()
			mu.Lock()
			delete(doors, gone.Index)
			mu.Unlock()
		default:
			c.Move("t", []byte(rows[rng.IntN(len(rows))]), live[i])
			during.Wait()
		}
	}
	finish()

	require.Len(t, histories, len(rows))
	for row, history := range histories {
		require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(rowModel, history, time.Minute), "row %s", row)
	}
}
