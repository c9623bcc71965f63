package promengine

import (
	"math"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb/wire"
)

// A mathFunction returns what to do to each value, given the scalar arguments of a call.
type mathFunction func(a, b float64) func(float64) float64

var mathFunctions = map[string]mathFunction{
	"abs":   withoutArguments(math.Abs),
	"ceil":  withoutArguments(math.Ceil),
	"floor": withoutArguments(math.Floor),
	"sqrt":  withoutArguments(math.Sqrt),
	"exp":   withoutArguments(math.Exp),
	"ln":    withoutArguments(math.Log),
	"log2":  withoutArguments(math.Log2),
	"log10": withoutArguments(math.Log10),

	"round":     roundTo,
	"clamp":     clampTo,
	"clamp_min": func(least, _ float64) func(float64) float64 { return clampTo(least, math.Inf(1)) },
	"clamp_max": func(most, _ float64) func(float64) float64 { return clampTo(math.Inf(-1), most) },
}

func withoutArguments(f func(float64) float64) mathFunction {
	return func(_, _ float64) func(float64) float64 { return f }
}

// roundTo rounds ties up. Going by the inverse keeps decimal steps such as 0.1 tidy.
func roundTo(step, _ float64) func(float64) float64 {
	inverse := 1 / step
	return func(v float64) float64 { return math.Floor(v*inverse+0.5) / inverse }
}

func clampTo(least, most float64) func(float64) float64 {
	if most < least {
		return func(float64) float64 { return window.Absent() }
	}
	return func(v float64) float64 { return math.Max(least, math.Min(most, v)) }
}

// applyMath evaluates a call of one of mathFunctions.
func (ev *evaluation) applyMath(call *parser.Call, in *vector) (*vector, error) {
	s := mathCall{name: call.Func.Name, arguments: [2]float64{1}} // the step of round, if it has none
	for i, argument := range call.Args[1:] {
		var ok bool
		if s.arguments[i], ok = constant(argument); !ok {
			return nil, errDeclined
		}
	}
	out := in.then(s)
	return out, ev.dropName(out)
}

// mathCall is the stage for one of mathFunctions.
type mathCall struct {
	name      string
	arguments [2]float64
}

func (s mathCall) bind(*kernel) transform {
	return eachValue(mathFunctions[s.name](s.arguments[0], s.arguments[1]))
}

func (s mathCall) appendTo(dst []byte) []byte {
	dst = wire.AppendText(append(dst, mathCallTag), s.name)
	return wire.AppendFloat(wire.AppendFloat(dst, s.arguments[0]), s.arguments[1])
}

func decodeMathCall(d *wire.Decoder) mathCall {
	s := mathCall{d.Text(), [2]float64{d.Float(), d.Float()}}
	if mathFunctions[s.name] == nil {
		d.Fail()
	}
	return s
}
