package eval

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"unsafe"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/wire"
)

// Aggregator combines values: those of a group's series at one time, or those
// of one series in a bucket.
type Aggregator struct {
	method
	name      string
	gap       gapPolicy
	ordered   bool // the order of the series matters
	ungrouped bool // each series is a result of its own
}

var aggregators = func() map[string]*Aggregator {
	total := sumRule((*sum).total, sumOf)
	least, greatest := extremeRule(-1, slices.Min), extremeRule(+1, slices.Max)
	first := endsRule(func(e *ends) column.Number { return e.first }, func(vs []float64) float64 { return vs[0] })
	last := endsRule(func(e *ends) column.Number { return e.last }, func(vs []float64) float64 { return vs[len(vs)-1] })
	diff := endsRule(func(e *ends) column.Number { return Minus(e.last, e.first) }, nil)
	all := map[string]*Aggregator{
		"sum":       {method: total},
		"zimsum":    {method: total, gap: gapZero},
		"pfsum":     {method: total, gap: gapPrevious},
		"avg":       {method: sumRule((*sum).mean, meanOf)},
		"count":     {method: sumRule((*sum).count, countOf), gap: gapNothing},
		"squareSum": {method: squareSumRule, gap: gapZero},
		"mult":      {method: productRule},
		"dev":       {method: deviationRule},
		"min":       {method: least},
		"max":       {method: greatest},
		"mimmin":    {method: least, gap: gapNothing},
		"mimmax":    {method: greatest, gap: gapNothing},
		"first":     {method: first, gap: gapZero, ordered: true},
		"last":      {method: last, gap: gapZero, ordered: true},
		"diff":      {method: diff, ordered: true},
		"median":    {method: percentileRule(upperMiddle, 0)},
		"none":      {method: greatest, ungrouped: true},
	}
	for name, p := range map[int]int64{50: 500, 75: 750, 90: 900, 95: 950, 99: 990, 999: 999} {
		all[fmt.Sprintf("p%d", name)] = &Aggregator{method: percentileRule(estimateR6, p)}
		all[fmt.Sprintf("ep%dr3", name)] = &Aggregator{method: percentileRule(estimateR3, p)}
		all[fmt.Sprintf("ep%dr7", name)] = &Aggregator{method: percentileRule(estimateR7, p)}
	}
	for name, a := range all {
		a.name = name
	}
	return all
}()

// AggregatorNames lists the aggregators in order.
func AggregatorNames() []string { return slices.Sorted(maps.Keys(aggregators)) }

// ParseAggregator returns the aggregator of the given name.
func ParseAggregator(name string) (*Aggregator, error) {
	switch a := aggregators[name]; {
	case a != nil:
		return a, nil
	case name == "":
		return nil, Invalidf("Missing the aggregation function")
	}
	return nil, Invalidf("No such aggregation function: %s", name)
}

// method is a rule with its type of tally hidden.
type method interface {
	newTallies() tallies
	// holdsValues reports whether a tally grows by valueBytes with each value.
	holdsValues() bool
	// newReducer returns a function, for one goroutine, that combines one or
	// more values in time order. It may reorder them.
	newReducer() func([]float64) float64
}

// tallies is the running state of an aggregation at each of a group's times.
type tallies interface {
	// add takes one series' values for the tallies from at on. The rank is the
	// series' place in the group's order.
	add(at int, values *column.Run, rank int32)
	// merge takes in the tallies of other series, which line up from at on.
	merge(at int, other tallies)
	// pad adds empty tallies at either end.
	pad(before, after int)
	result(i int) column.Number
	bytes() int64
	// appendTo adds the wire form, which decode reads into as many empty tallies.
	appendTo(dst []byte) []byte
	decode(d *wire.Decoder)
}

// rule defines an aggregation by a tally T, whose zero value has seen nothing.
type rule[T any] struct {
	add    func(tally *T, n column.Number, rank int32) // never given NaN
	merge  func(tally, other *T)
	result func(tally *T) column.Number
	form   tallyForm[T]
	// keepsValues says that a tally grows with each value.
	keepsValues bool

	// Two optional short cuts for the loops over add. If reduce gives NaN, it
	// may just have met one, and the long way decides.
	addEach func(tallies []T, values *column.Run)
	reduce  func(values []float64) float64
}

const valueBytes = 8

func (r *rule[T]) holdsValues() bool { return r.keepsValues }

func (r *rule[T]) newTallies() tallies { return &talliesOf[T]{rule: r} }

func (r *rule[T]) newReducer() func([]float64) float64 {
	tally := new(T)
	return func(values []float64) float64 {
		if r.reduce != nil {
			if v := r.reduce(values); !math.IsNaN(v) {
				return v
			}
		}
		var empty T
		*tally = empty
		for i, v := range values {
			if !math.IsNaN(v) {
				r.add(tally, column.FloatNumber(v), int32(i))
			}
		}
		return r.result(tally).Float()
	}
}

type talliesOf[T any] struct {
	rule   *rule[T]
	each   []T
	values int64 // offered so far
}

func (ts *talliesOf[T]) add(at int, values *column.Run, rank int32) {
	each := ts.each[at : at+len(values.Values)]
	ts.values += int64(len(each))
	if ts.rule.addEach != nil {
		ts.rule.addEach(each, values)
		return
	}
	for i := range each {
		if n := values.At(i); !isNaN(n) {
			ts.rule.add(&each[i], n, rank)
		}
	}
}

func (ts *talliesOf[T]) merge(at int, other tallies) {
	from := other.(*talliesOf[T])
	ts.values += from.values
	for i := range from.each {
		ts.rule.merge(&ts.each[at+i], &from.each[i])
	}
}

func (ts *talliesOf[T]) pad(before, after int) {
	ts.each = append(slices.Insert(ts.each, 0, make([]T, before)...), make([]T, after)...)
}

func (ts *talliesOf[T]) result(i int) column.Number { return ts.rule.result(&ts.each[i]) }

func (ts *talliesOf[T]) bytes() int64 {
	size := int64(len(ts.each)) * int64(unsafe.Sizeof(*new(T)))
	if ts.rule.keepsValues {
		size += valueBytes * ts.values
	}
	return size
}
