package service_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

// rowState is a row of two columns, in two families: a counter and a text. Each
// is zero when absent.
type rowState struct {
	count int64
	text  string
}

type rowOpKind int

const (
	opGet rowOpKind = iota
	opFilteredGet
	opPut
	opDelete
	opIncrement
	opAppend
	opCheckAndPut
	rowOpKinds
)

type rowOp struct {
	kind     rowOpKind
	row      string
	operand  rowState
	expected string // the text that opCheckAndPut needs
}

type rowOutcome struct {
	seen    rowState
	applied bool
}

// step says what the operation does to a row, and what it answers.
func (op rowOp) step(s rowState) (rowState, rowOutcome) {
	switch op.kind {
	case opGet, opFilteredGet:
		return s, rowOutcome{seen: s}
	case opDelete:
		return rowState{}, rowOutcome{applied: true}
	case opIncrement:
		s.count += op.operand.count
		return s, rowOutcome{rowState{count: s.count}, true}
	case opAppend:
		s.text += op.operand.text
		return s, rowOutcome{rowState{text: s.text}, true}
	case opCheckAndPut:
		if s.text != op.expected {
			return s, rowOutcome{}
		}
	}
	return op.operand, rowOutcome{applied: true}
}

func (op rowOp) run(ctx context.Context, svc service.Service) (rowOutcome, error) {
	m, text := colstore.NewMutation([]byte(op.row)), []byte(op.operand.text)
	var check *colstore.Check
	switch op.kind {
	case opGet, opFilteredGet:
		rows, err := svc.Get(ctx, "t", service.Read{Filter: map[rowOpKind]string{opFilteredGet: "SKIP ValueFilter(!=, 'binary:')"}[op.kind]}, m.Row)
		if err != nil {
			return rowOutcome{}, err
		}
		return rowOutcome{seen: stateOf(rows[0])}, nil
	case opDelete:
		return rowOutcome{applied: true}, svc.Mutate(ctx, "t", m.DeleteRow())
	case opIncrement:
		m.Increment("count", nil, op.operand.count)
	case opAppend:
		m.Append("text", nil, text)
	case opCheckAndPut:
		if check = (&colstore.Check{Family: "text", Value: []byte(op.expected)}); op.expected == "" {
			check.Is = colstore.Absent
		}
		fallthrough
	default:
		m.Put("count", nil, binary.BigEndian.AppendUint64(nil, uint64(op.operand.count))).Put("text", nil, text)
	}
	result, err := svc.Apply(ctx, "t", check, m)
	return rowOutcome{stateOf(result.Cells), result.Applied}, err
}

func stateOf(cells []colstore.Cell) (s rowState) {
	for _, c := range cells {
		if c.Family == "count" {
			s.count = int64(binary.BigEndian.Uint64(c.Value))
		} else {
			s.text = string(c.Value)
		}
	}
	return s
}

var rowModel = porcupine.Model{
	Init: func() any { return rowState{} },
	Step: func(state, op, outcome any) (bool, any) {
		next, want := op.(rowOp).step(state.(rowState))
		return outcome == want || outcome == nil, next // nil is an answer that was lost
	},
}

func TestRowOperationsAreLinearizable(t *testing.T) {
	const clients, reshapes, opsPerReshape = 6, 120, 100
	rows := []string{"a", "b", "c"}
	store := servicetest.Store(t, colstore.Options{})
	svc, ctx := service.Embed(store), t.Context()
	require.NoError(t, svc.CreateTable(ctx, colstore.TableSchema{
		Name: "t", Families: []colstore.FamilySchema{{Name: "count"}, {Name: "text", Versions: 3}},
	}))

	// Whichever client draws a turn to reshape the table does so while the others go on.
	var (
		turns, clock atomic.Int64
		mu           sync.Mutex
		histories    = map[string][]porcupine.Operation{}
		running      sync.WaitGroup
	)
	reshaper := reshaper{svc: svc, rng: rand.New(rand.NewPCG(0, 1)), keys: rows[1:], isSplit: map[string]bool{}}
	for client := range clients {
		running.Go(func() {
			rng, lastText := rand.New(rand.NewPCG(uint64(client), 0)), map[string]string{}
			for turn := turns.Add(1); turn <= reshapes*opsPerReshape; turn = turns.Add(1) {
				if turn%opsPerReshape == 0 {
					assert.NoError(t, reshaper.reshape(ctx))
				}
				row := rows[rng.IntN(len(rows))]
				op := rowOp{rowOpKind(rng.IntN(int(rowOpKinds))), row, rowState{turn, fmt.Sprint(turn, ",")}, lastText[row]}
				called := clock.Add(1)
				outcome, err := op.run(ctx, svc)
				returned := clock.Add(1)
				assert.NoError(t, err)
				lastText[row] = outcome.seen.text
				mu.Lock()
				histories[row] = append(histories[row], porcupine.Operation{ClientId: client, Input: op, Call: called, Output: outcome, Return: returned})
				mu.Unlock()
			}
		})
	}
	running.Wait()

	for row, history := range histories {
		require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(rowModel, history, time.Minute), "row %s", row)
		require.True(t, slices.ContainsFunc(history, func(o porcupine.Operation) bool {
			return o.Input.(rowOp).kind == opCheckAndPut && o.Output.(rowOutcome).applied
		}), "no check ever held in row %s", row)
	}
}

// reshaper splits, merges, flushes and compacts a table.
type reshaper struct {
	mu      sync.Mutex
	svc     service.Service
	rng     *rand.Rand
	keys    []string
	isSplit map[string]bool
}

func (r *reshaper) reshape(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, move := r.keys[r.rng.IntN(len(r.keys))], r.svc.Split
	if r.isSplit[key] {
		move = r.svc.Merge
	}
	r.isSplit[key] = !r.isSplit[key]
	action := []service.Action{service.Flush, service.Flush, service.Compact}[r.rng.IntN(3)]
	return errors.Join(move(ctx, "t", []byte(key)), r.svc.Do(ctx, "t", action))
}
