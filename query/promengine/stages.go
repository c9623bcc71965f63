package promengine

import (
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb/wire"
)

// stage is one thing that is done to each row of a vector by itself. It is plain
// data, so that it can be sent to the nodes that have the samples.
type stage interface {
	// bind returns the stage's transform for one worker.
	bind(k *kernel) transform
	// appendTo adds the stage's tag, and then what decodeStage reads after that.
	appendTo(dst []byte) []byte
}

// transform maps a row, which is not empty and which it may overwrite, to a
// trimmed one. It belongs to one worker.
type transform func(series int, row window.Row) window.Row

const (
	negationTag = iota
	scalarOperationTag
	loneMemberTag
	repetitionTag
	subqueryCallTag
	observationTag
	mathCallTag
)

// decodeStage reads a stage for a vector of so many series.
func decodeStage(d *wire.Decoder, series int) stage {
	switch d.Int(mathCallTag) {
	case scalarOperationTag:
		return scalarOperation{operator{decodeOp(d, arithmeticAndComparisons), d.Bool(), d.Bool()}, d.Float()}
	case loneMemberTag:
		s := loneMember{decodeOp(d, aggregations)}
		if reducers[s.op].alone == nil {
			d.Fail()
		}
		return s
	case repetitionTag:
		return repetition{window.DecodeGrid(d)}
	case subqueryCallTag:
		return subqueryCall{window.DecodeGrid(d), window.DecodeCall(d)}
	case observationTag:
		return observation{make([]bool, series)}
	case mathCallTag:
		return decodeMathCall(d)
	}
	return negation{}
}

// scratchSteps returns how many steps a kernel has buffers for, in all the stages.
func scratchSteps(stages []stage) (steps int) {
	for _, s := range stages {
		switch s := s.(type) {
		case repetition:
			steps += s.grid.Len
		case subqueryCall:
			steps += s.inner.Len + s.call.Grid.Len
		}
	}
	return steps
}

// eachValue returns a transform that applies f, which may return Absent, to each value.
func eachValue(f func(float64) float64) transform {
	return func(_ int, row window.Row) window.Row {
		for i, x := range row.Values {
			if !window.IsAbsent(x) {
				row.Values[i] = f(x)
			}
		}
		return row.Trim()
	}
}

// negation is the unary minus.
type negation struct{}

func (negation) bind(*kernel) transform { return eachValue(func(v float64) float64 { return -v }) }

func (negation) appendTo(dst []byte) []byte { return append(dst, negationTag) }

// scalarOperation is a binary operator with a constant on one side.
type scalarOperation struct {
	operator
	scalar float64
}

func (s scalarOperation) bind(*kernel) transform {
	op, scalar := s.function(), s.scalar
	if s.scalarOnLeft {
		return eachValue(func(v float64) float64 { return op(scalar, v) })
	}
	return eachValue(func(v float64) float64 { return op(v, scalar) })
}

func (s scalarOperation) appendTo(dst []byte) []byte {
	dst = appendOp(append(dst, scalarOperationTag), s.op, arithmeticAndComparisons)
	return wire.AppendFloat(wire.AppendBool(wire.AppendBool(dst, s.returnBool), s.scalarOnLeft), s.scalar)
}

// loneMember is an aggregation in which every series is alone in its group.
type loneMember struct{ op parser.ItemType }

func (s loneMember) bind(*kernel) transform { return reducers[s.op].alone }

func (s loneMember) appendTo(dst []byte) []byte {
	return appendOp(append(dst, loneMemberTag), s.op, aggregations)
}

// repetition puts the value of a single step at every step of a grid.
type repetition struct{ grid window.Grid }

func (s repetition) bind(*kernel) transform {
	values := make([]float64, s.grid.Len)
	return func(_ int, row window.Row) window.Row {
		fill(values, row.Values[0])
		return window.Row{Values: values}
	}
}

func (s repetition) appendTo(dst []byte) []byte { return s.grid.AppendTo(append(dst, repetitionTag)) }

// subqueryCall is a range function of the values on a subquery's grid.
type subqueryCall struct {
	inner window.Grid
	call  window.Call
}

func (s subqueryCall) bind(k *kernel) transform {
	evaluator := k.newEvaluator(s.call)
	return func(_ int, row window.Row) window.Row { return evaluator.ApplyToRow(s.inner, row) }
}

func (s subqueryCall) appendTo(dst []byte) []byte {
	return s.call.AppendTo(s.inner.AppendTo(append(dst, subqueryCallTag)))
}

// observation changes nothing, and marks the series that come so far with a value.
type observation struct{ seen []bool }

func (s observation) bind(*kernel) transform {
	return func(series int, row window.Row) window.Row {
		s.seen[series] = true
		return row
	}
}

func (observation) appendTo(dst []byte) []byte { return append(dst, observationTag) }
