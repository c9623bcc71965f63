package promengine

import (
	"math"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

// cell is the partial result of one group at one step.
type cell struct {
	count float64
	value float64 // the sum, extreme or mean
	extra float64 // the sum's rounding error, or the summed squares around the mean
}

// reducer is an aggregation operator. The executor meets series in another
// order than Prometheus's engine, so a reducer declines where order would show.
type reducer struct {
	add    func(cells []cell, values []float64) error
	merge  func(c *cell, later cell) // neither is empty
	finish func(c cell) (float64, error)
	alone  transform // if not nil, the result for a group of one series
}

var reducers = map[parser.ItemType]*reducer{
	parser.SUM:    {add: addToSums, merge: mergeSums, finish: sum, alone: unsignZeros},
	parser.AVG:    {add: addToSums, merge: mergeSums, finish: mean, alone: unsignZeros},
	parser.COUNT:  {add: addToCounts, merge: mergeCounts, finish: func(c cell) (float64, error) { return c.count, nil }},
	parser.GROUP:  {add: addToCounts, merge: mergeCounts, finish: func(cell) (float64, error) { return 1, nil }},
	parser.MAX:    extremeReducer(1),
	parser.MIN:    extremeReducer(-1),
	parser.STDVAR: {add: addToMoments, merge: mergeMoments, finish: variance},
	parser.STDDEV: {add: addToMoments, merge: mergeMoments, finish: deviation},
}

// Finite values beyond these could overflow in one order and not in another.
const (
	hugeToSum    = 1e290
	hugeToSquare = 1e140
)

func addToSums(cells []cell, values []float64) error {
	cells = cells[:len(values)]
	for i, v := range values {
		if ordinary := math.Abs(v) < hugeToSum; !ordinary {
			if window.IsAbsent(v) {
				continue
			}
			if window.IsFinite(v) {
				return errDeclined
			}
		}
		cells[i].count++
		cells[i].addCompensated(v)
	}
	return nil
}

// addCompensated is Knuth's two-sum, which finds the same rounding error as
// Prometheus's Kahan-Neumaier step without a branch.
func (c *cell) addCompensated(v float64) {
	total := c.value + v
	added := total - c.value
	c.extra += (c.value - (total - added)) + (v - added)
	c.value = total
}

func mergeSums(c *cell, later cell) {
	c.count += later.count
	c.extra += later.extra
	c.addCompensated(later.value)
}

func sum(c cell) (float64, error) {
	if !window.IsFinite(c.value) {
		return c.value, nil
	}
	return c.value + c.extra, nil
}

func mean(c cell) (float64, error) {
	if !window.IsFinite(c.value) {
		return c.value, nil
	}
	return c.value/c.count + c.extra/c.count, nil
}

// unsignZeros is all that summing does to a single series.
func unsignZeros(_ int, row window.Row) window.Row {
	for i, v := range row.Values {
		if math.Float64bits(v) == 1<<63 {
			row.Values[i] = 0
		}
	}
	return row
}

func addToCounts(cells []cell, values []float64) error {
	for i, v := range values {
		if !window.IsAbsent(v) {
			cells[i].count++
		}
	}
	return nil
}

func mergeCounts(c *cell, later cell) { c.count += later.count }

// extremeReducer keeps the greatest of the values times sign. Any number wins over NaN.
func extremeReducer(sign float64) *reducer {
	return &reducer{
		add: func(cells []cell, values []float64) error {
			for i, v := range values {
				if !window.IsAbsent(v) {
					cells[i].keepGreater(v * sign)
				}
			}
			return nil
		},
		merge:  func(c *cell, later cell) { c.keepGreater(later.value) },
		finish: func(c cell) (float64, error) { return c.value * sign, nil },
		alone:  func(_ int, row window.Row) window.Row { return row },
	}
}

func (c *cell) keepGreater(v float64) {
	if v > c.value || c.count == 0 || math.IsNaN(c.value) {
		c.count, c.value = 1, v
	}
}

func addToMoments(cells []cell, values []float64) error {
	for i, v := range values {
		switch {
		case window.IsAbsent(v):
		case window.IsFinite(v) && math.Abs(v) > hugeToSquare:
			return errDeclined
		case cells[i].count == 0:
			cells[i] = cell{count: 1, value: v, extra: v * 0} // NaN unless v is finite
		default:
			mergeMoments(&cells[i], cell{count: 1, value: v, extra: v * 0})
		}
	}
	return nil
}

// mergeMoments is the update of Chan, Golub and LeVeque.
func mergeMoments(c *cell, later cell) {
	distance, share := later.value-c.value, later.count/(c.count+later.count)
	c.extra += later.extra + distance*distance*c.count*share
	c.value += distance * share
	c.count += later.count
}

// variance declines when the values differ by so little of their size that the
// engine's own rounding, which depends on their order, shows in its answer.
func variance(c cell) (float64, error) {
	const leastSpread = 1e-4
	v := c.extra / c.count
	if floor := c.value * leastSpread; v > 0 && v < floor*floor {
		return 0, errDeclined
	}
	return v, nil
}

func deviation(c cell) (float64, error) {
	v, err := variance(c)
	return math.Sqrt(v), err
}
