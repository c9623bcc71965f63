package promengine

import (
	"math"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/query/promengine/internal/native"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// examplePass is a sum of two series, through every kind of stage.
func examplePass() *pass {
	ev := &evaluation{memory: new(memory)}
	ev.memory.init(1000, nil)
	grid := window.Grid{Start: 60_000, Step: 15_000, Len: 4}
	call := window.Call{Function: window.RangeFunction("rate"), Grid: grid, Offset: -1, Width: 300_000}
	p := ev.newPass(&vector{grid: grid, stored: &selection{series: make([]tsdb.Series, 2), call: call}, stages: []stage{
		observation{make([]bool, 2)}, negation{}, scalarOperation{operator{parser.GTR, true, false}, 0.5},
		loneMember{parser.MAX}, subqueryCall{grid, call}, repetition{grid}, mathCall{"clamp", [2]float64{0, 1}},
	}}, reducing)
	p.op = parser.SUM
	return p
}

// emptyFolds returns one of each kind, in the order of their purposes.
func emptyFolds() (*rowCopy, *groupFold, *histogramFold) {
	p := examplePass()
	return &rowCopy{pass: p}, &groupFold{pass: p, reducer: reducers[p.op]}, &histogramFold{pass: p, sums: map[int64]*native.Sum{}}
}

func exampleFolds(t testing.TB) []executortest.Message {
	rows, cells, histograms := emptyFolds()
	for series := range 2 {
		row := window.Row{First: 1, Values: []float64{0.1, window.Absent(), math.Inf(1)}}
		require.NoError(t, rows.Add(series, row))
		cells.cells = []cell{{2, 0.25, 0x1p-60}, {}, {1, -3, 0}}
		require.NoError(t, histograms.Add(series, []promql.HPoint{{T: 60_000, H: &histogram.FloatHistogram{
			CounterResetHint: histogram.GaugeType, Schema: -1, Count: 3, Sum: 7,
			PositiveSpans: []histogram.Span{{Offset: -2, Length: 2}}, PositiveBuckets: []float64{1, 2},
		}}}))
	}
	return []executortest.Message{
		{Name: "row", Bytes: rows.AppendTo(nil)}, {Name: "cells", Bytes: cells.AppendTo(nil)}, {Name: "histograms", Bytes: histograms.AppendTo(nil)},
	}
}

func TestWireForm(t *testing.T) {
	executortest.RequireGolden(t, append(exampleFolds(t), executortest.Message{Name: "recipe", Bytes: examplePass().AppendRecipe(nil, nil)})...)
}

func TestEveryOperatorTravels(t *testing.T) {
	for op := range arithmetic {
		require.Contains(t, arithmeticAndComparisons, op)
	}
	for op := range comparisons {
		require.Contains(t, arithmeticAndComparisons, op)
	}
	for op := range reducers {
		require.Contains(t, aggregations, op)
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add(examplePass().AppendRecipe(nil, nil))
	decode := func(t *testing.T, recipe []byte) (*pass, error) {
		return decodePass(t.Context(), nil, &executor.Task{Series: make([]tsdb.Series, 2), Recipe: wire.NewDecoder(recipe)})
	}
	f.Fuzz(func(t *testing.T, recipe []byte) {
		if p, err := decode(t, recipe); err == nil {
			again, err := decode(t, p.AppendRecipe(nil, nil))
			require.NoError(t, err)
			require.Equal(t, p.AppendRecipe(nil, nil), again.AppendRecipe(nil, nil))
			newKernel(t.Context(), p.in).Close()
		}
	})
}

func FuzzFolds(f *testing.F) {
	for kind, m := range exampleFolds(f) {
		f.Add(uint8(kind), m.Bytes)
	}
	f.Fuzz(func(t *testing.T, kind uint8, message []byte) {
		recode := func(message []byte) []byte {
			rows, cells, histograms := emptyFolds()
			fold, d := []executor.WireFold{rows, cells, histograms}[kind%3], wire.NewDecoder(message)
			if fold.Decode(d) != nil || d.Finish() != nil {
				return nil
			}
			return fold.AppendTo(nil)
		}
		if once := recode(message); once != nil {
			require.Equal(t, once, recode(once))
		}
	})
}
