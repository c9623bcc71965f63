package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

const maxAliasSize = 1024 // bytes

// A function checks its arguments and returns the work to do.
type function func(inputs int, parameters []string) (step, error)

var functions = map[string]function{
	"absolute":       plain(absolute),
	"firstDiff":      plain(firstDiff),
	"alias":          alias,
	"scale":          with("a factor", scale),
	"movingAverage":  with("a window", movingAverage),
	"highestMax":     with("a number of series", highest(math.Max)),
	"highestCurrent": with("a number of series", highest(func(_, later float64) float64 { return later })),
	"timeShift":      with("a duration", timeShift),
	"shift":          with("a duration", timeShift),
	"sumSeries":      arithmetic("+"),
	"sum":            arithmetic("+"),
	"diffSeries":     arithmetic("-"),
	"difference":     arithmetic("-"),
	"multiplySeries": arithmetic("*"),
	"multiply":       arithmetic("*"),
	"divideSeries":   arithmetic("/"),
	"divide":         arithmetic("/"),
}

// plain is a function of each series that takes no parameter.
func plain(change func(*Series)) function {
	return func(_ int, parameters []string) (step, error) {
		if len(parameters) > 0 {
			return step{}, fmt.Errorf("unexpected parameter '%s'", parameters[0])
		}
		return each(change), nil
	}
}

// with is a function of one parameter.
func with(what string, bind func(parameter string) (step, error)) function {
	return func(_ int, parameters []string) (step, error) {
		if len(parameters) != 1 {
			return step{}, fmt.Errorf("expected one parameter, %s, but got %d", what, len(parameters))
		}
		return bind(parameters[0])
	}
}

// all is a step on the series of all inputs together.
func all(change func([]Series) []Series) step {
	return step{apply: func(_ context.Context, inputs [][]Series, _ *Budget) ([]Series, error) {
		return change(slices.Concat(inputs...)), nil
	}}
}

func each(change func(*Series)) step {
	return all(func(series []Series) []Series {
		for i := range series {
			change(&series[i])
		}
		return series
	})
}

// mapValues replaces each value, in order of time.
func (s *Series) mapValues(change func(i int, n column.Number) column.Number) {
	changed := column.Run{Times: make([]int64, 0, s.Points.Len()), Values: make([]float64, 0, s.Points.Len())}
	for i, t := range s.Points.Times {
		changed.Append(t, change(i, s.Points.At(i)))
	}
	s.Points = changed
}

func absolute(s *Series) {
	s.mapValues(func(_ int, n column.Number) column.Number {
		if math.Signbit(n.Float()) {
			return eval.Times(n, column.IntNumber(-1))
		}
		return n
	})
}

func firstDiff(s *Series) {
	s.mapValues(func(i int, n column.Number) column.Number {
		if i == 0 {
			return column.FloatNumber(0)
		}
		return column.FloatNumber(eval.Minus(n, s.Points.At(i-1)).Float())
	})
}

func scale(parameter string) (step, error) {
	f, err := strconv.ParseFloat(parameter, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return step{}, fmt.Errorf("the factor '%s' is not a number", parameter)
	}
	factor := column.FloatNumber(f)
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		factor = column.IntNumber(int64(f))
	}
	return each(func(s *Series) {
		s.mapValues(func(_ int, n column.Number) column.Number { return eval.Times(n, factor) })
	}), nil
}

// alias names each series by a template in which @KEY stands for a tag's value.
func alias(_ int, parameters []string) (step, error) {
	template := strings.Join(parameters, ",")
	if template == "" || len(template) > maxAliasSize {
		return step{}, fmt.Errorf("expected an alias of 1 to %d bytes", maxAliasSize)
	}
	return each(func(s *Series) {
		longestFirst := func(a, b labels.Label) int { return len(b.Name) - len(a.Name) } // so @host leaves @hostname whole
		var pairs []string
		for _, tag := range slices.SortedFunc(slices.Values(s.Tags), longestFirst) {
			pairs = append(pairs, "@"+tag.Name, tag.Value)
		}
		s.Alias = strings.NewReplacer(pairs...).Replace(template)
	}), nil
}

// highest keeps the series that rank first by a fold of their values, NaN aside.
func highest(fold func(sofar, v float64) float64) func(string) (step, error) {
	return func(parameter string) (step, error) {
		n, err := strconv.Atoi(parameter)
		if err != nil || n < 1 {
			return step{}, fmt.Errorf("the number of series '%s' is not an integer greater than zero", parameter)
		}
		return all(func(series []Series) (top []Series) {
			ranks, order := make([]float64, len(series)), make([]int, len(series))
			for i := range series {
				ranks[i], order[i] = math.Inf(-1), i
				for j := range series[i].Points.Len() {
					if v := series[i].Points.At(j).Float(); !math.IsNaN(v) {
						ranks[i] = fold(ranks[i], v)
					}
				}
			}
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[b], ranks[a]) })
			for _, i := range order[:min(n, len(order))] {
				top = append(top, series[i])
			}
			return top
		}), nil
	}
}

func timeShift(parameter string) (step, error) {
	shift, err := parseDuration(parameter)
	if err == nil && shift%1000 != 0 {
		err = errors.New("the shift must be whole seconds")
	}
	shifted := all(func(series []Series) []Series { return series }) // the queries move the points
	shifted.shift = shift
	return shifted, err
}

var longUnits = map[string]string{"sec": "s", "min": "m", "hr": "h", "day": "d", "days": "d", "week": "w", "weeks": "w"}

// parseDuration reads 5min or 5m, and returns ms.
func parseDuration(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789")
	d, err := eval.ParseDuration(strings.TrimSuffix(text, unit) + cmp.Or(longUnits[strings.TrimSpace(unit)], unit))
	return d.Millis(), err
}

// arithmetic folds the series of equal tags from the left. A missing value is 0.
func arithmetic(symbol string) function {
	apply := operators[symbol].apply
	compute := func(values []float64) float64 {
		result := values[0]
		for _, v := range values[1:] {
			result = apply(result, v)
		}
		return result
	}
	return func(inputs int, parameters []string) (step, error) {
		if inputs < 2 || inputs > 26 || len(parameters) > 0 {
			return step{}, fmt.Errorf("expected 2 to 26 series and no parameter, but got %d and %d", inputs, len(parameters))
		}
		return step{apply: func(ctx context.Context, inputs [][]Series, budget *Budget) ([]Series, error) {
			operands := make([]Operand, len(inputs))
			for i, series := range inputs {
				operands[i] = Operand{Name: fmt.Sprint("argument ", i+1), Series: series}
			}
			return Join{IgnoreAggregateTags: true}.Apply(ctx, operands, compute, budget)
		}}, nil
	}
}
