package eval

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// oneOfEachTally names an aggregator for each type of tally.
var oneOfEachTally = []string{"sum", "max", "diff", "dev", "p99"}

var wholePart = &executor.Part{Series: []int32{0, 1}, Groups: []int32{0}}

func exampleTask(recipe []byte) *executor.Task {
	return &executor.Task{
		Series: make([]tsdb.Series, 2), Groups: &executor.Groups{Of: []int32{0, 0}, First: []int32{0}}, Recipe: wire.NewDecoder(recipe),
	}
}

// examplePass has two series of a group of three.
func examplePass(t testing.TB, aggregator string) *pass {
	q := &Query{Range: column.Span{From: 60_000, To: 240_000}, Aggregator: aggregators[aggregator], Rate: NewRate()}
	var err error
	q.Downsample, err = ParseDownsample("1mc-avg")
	require.NoError(t, err)
	w, err := newWindow(q)
	require.NoError(t, err)
	e := newEvaluation(nil, q, NewBudget(1000), w, make([]tsdb.Series, 2))
	e.sizes = []int{3}
	if q.Aggregator.ordered {
		e.ranks = []int32{2, 0}
	}
	return &pass{evaluation: e, subset: []int{0, 1}, times: []axis{{60_000, 120_000}}}
}

// exampleFold returns the wire form of a fold that has taken in some series.
func exampleFold(t testing.TB, aggregator string, series int) []byte {
	f := examplePass(t, aggregator).newFold(3, nil)
	for rank := range int32(series) {
		c := curve{rank: rank, scratch: new(scratch)}
		c.points.Append(60_000, column.IntNumber(-7))
		c.points.Append(120_000, column.FloatNumber(0.5))
		require.NoError(t, f.Add(0, c))
	}
	return f.AppendTo(nil)
}

func TestWireForm(t *testing.T) {
	messages := []executortest.Message{
		{Name: "recipe", Bytes: examplePass(t, "last").AppendRecipe(nil, wholePart)},
		{Name: "finished", Bytes: exampleFold(t, "sum", 3)},
	}
	for _, name := range oneOfEachTally {
		messages = append(messages, executortest.Message{Name: name, Bytes: exampleFold(t, name, 2)})
	}
	executortest.RequireGolden(t, messages...)
}

func FuzzRecipe(f *testing.F) {
	f.Add(examplePass(f, "last").AppendRecipe(nil, wholePart))
	f.Fuzz(func(t *testing.T, recipe []byte) {
		if p, err := decodePass(nil, exampleTask(recipe)); err == nil {
			again, err := decodePass(nil, exampleTask(p.AppendRecipe(nil, wholePart)))
			require.NoError(t, err)
			require.Equal(t, p.AppendRecipe(nil, wholePart), again.AppendRecipe(nil, wholePart))
		}
	})
}

func FuzzFold(f *testing.F) {
	for kind, name := range oneOfEachTally {
		f.Add(uint8(kind), exampleFold(f, name, 2))
		f.Add(uint8(kind), exampleFold(f, name, 3))
	}
	f.Fuzz(func(t *testing.T, kind uint8, message []byte) {
		recode := func(message []byte) []byte {
			fold, d := examplePass(t, oneOfEachTally[int(kind)%len(oneOfEachTally)]).newFold(3, nil), wire.NewDecoder(message)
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
