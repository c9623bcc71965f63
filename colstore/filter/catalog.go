package filter

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/halitedb/halite/colstore"
)

const singleColumnParameters = "'family', 'qualifier', op, 'comparator'[, filterIfMissing, latestOnly]"

// catalog has every filter by name. Its parameters are for error messages.
var catalog = map[string]struct {
	reach      Reach
	parameters string
	build      func(*arguments) node
}{
	"RowFilter": {RowKey, "op, 'comparator'", func(a *arguments) node { return a.keyTest(a.comparison()) }},
	"PrefixFilter": {RowKey, "'prefix'", func(a *arguments) node {
		return a.keyTest(within(colstore.Prefix(a.bytes())))
	}},
	"InclusiveStopFilter": {RowKey, "'row'", func(a *arguments) node {
		stop := a.bytes()
		if a.reversed || len(stop) == 0 {
			return a.keyTest(within(colstore.KeyRange{Start: stop}))
		}
		return a.keyTest(within(colstore.KeyRange{End: colstore.Row(stop).End}))
	}},
	"MultiRowRangeFilter": {RowKey, "'start', inclusive, 'stop', inclusive, ...", func(a *arguments) node {
		return a.keyTest(within(repeated(a, a.interval)...))
	}},
	"FuzzyRowFilter": {RowKey, "'pattern', 'mask', ...", func(a *arguments) node {
		return a.keyTest(anyOf(repeated(a, a.fuzzyKey)))
	}},
	"RandomRowFilter": {cellsOnly, "'chance'", func(a *arguments) node {
		chance := a.chance()
		return a.keyTest(unbounded(func([]byte) bool { return rand.Float64() < chance }))
	}},

	"FamilyFilter": {cellsOnly, "op, 'comparator'", func(a *arguments) node {
		test, family := a.comparison(), []byte(nil)
		return &cellTest{passes: func(c *cell) bool {
			family = append(family[:0], c.Family...)
			return test.passes(family)
		}}
	}},
	"QualifierFilter": {cellsOnly, "op, 'comparator'", func(a *arguments) node { return &qualifierTest{predicate: a.comparison()} }},
	"ColumnPrefixFilter": {cellsOnly, "'prefix'", func(a *arguments) node {
		return &qualifierTest{predicate: within(colstore.Prefix(a.bytes()))}
	}},
	"MultipleColumnPrefixFilter": {cellsOnly, "'prefix', ...", func(a *arguments) node {
		return &qualifierTest{predicate: within(repeated(a, func() colstore.KeyRange { return colstore.Prefix(a.bytes()) })...)}
	}},
	"ColumnRangeFilter": {cellsOnly, "'min', inclusive, 'max', inclusive", func(a *arguments) node {
		return &qualifierTest{predicate: within(a.interval())}
	}},
	"ValueFilter": {cellsOnly, "op, 'comparator'", func(a *arguments) node {
		test := a.comparison()
		return &cellTest{passes: func(c *cell) bool { return test.passes(c.Value) }}
	}},
	"ColumnValueFilter": {cellsOnly, "'family', 'qualifier', op, 'comparator'", func(a *arguments) node {
		column, test := a.column(), a.comparison()
		return &cellTest{passes: func(c *cell) bool { return column.holds(c) && test.passes(c.Value) }}
	}},
	"TimestampsFilter": {cellsOnly, "timestamp, ...", func(a *arguments) node {
		timestamps := map[int64]bool{}
		for a.more() {
			timestamps[a.integer()] = true
		}
		return &cellTest{passes: func(c *cell) bool { return timestamps[c.Timestamp] }}
	}},
	"KeyOnlyFilter": {cellsOnly, "[lengthAsValue]", func(a *arguments) node {
		if a.more() && a.boolean() {
			return &keyOnly{form: lengthOfValue}
		}
		return &keyOnly{form: noValue}
	}},

	"PageFilter":         {EarlierRows, "rows", func(a *arguments) node { return &page{size: a.integer(), rows: a.counter()} }},
	"FirstKeyOnlyFilter": {cellsOnly, "", func(*arguments) node { return &columnPage{limit: 1} }},
	"ColumnPaginationFilter": {cellsOnly, "limit, offset", func(a *arguments) node {
		return &columnPage{limit: a.integer(), offset: a.integer()}
	}},
	"ColumnCountGetFilter": {EarlierRows, "columns", func(a *arguments) node {
		return &columnCount{limit: a.integer(), wideRows: a.counter()}
	}},

	"SingleColumnValueFilter":        {cellsOnly, singleColumnParameters, func(a *arguments) node { return a.singleColumn(false) }},
	"SingleColumnValueExcludeFilter": {cellsOnly, singleColumnParameters, func(a *arguments) node { return a.singleColumn(true) }},
	"DependentColumnFilter": {cellsOnly, "'family', 'qualifier'[, drop[, op, 'comparator']]", func(a *arguments) node {
		n := &dependentColumn{column: a.testedColumn(), test: within(colstore.KeyRange{}), timestamps: map[int64]bool{}}
		if n.exclude = a.more() && a.boolean(); a.more() {
			n.test = a.comparison()
		}
		return n
	}},
}

func (a *arguments) keyTest(test predicate) node {
	return &keyTest{predicate: test, reversed: a.reversed}
}

func (a *arguments) singleColumn(exclude bool) node {
	n := &singleColumn{column: a.testedColumn(), test: a.comparison(), latestOnly: true, exclude: exclude}
	if a.more() {
		n.dropIfMissing, n.latestOnly = a.boolean(), a.boolean()
	}
	return n
}

// fuzzyKey reads a pattern and its mask, in which 0 fixes a byte and 1 frees it.
// The mask may be typed as digits.
func (a *arguments) fuzzyKey() predicate {
	pattern, at := a.bytes(), a.quoted()
	mask := []byte(at.text)
	if len(mask) != len(pattern) || len(bytes.Trim(mask, "\x00\x0101")) > 0 {
		a.reject(at, "a mask with a 0 or 1 for each byte of the pattern")
		return predicate{}
	}
	isFree := func(m byte) bool { return m&1 == 1 }
	fixed := pattern
	if i := slices.IndexFunc(mask, isFree); i >= 0 {
		fixed = pattern[:i]
	}
	return predicate{keySet{colstore.Prefix(fixed)}, func(key []byte) bool {
		for i, m := range mask {
			if i == len(key) || !isFree(m) && key[i] != pattern[i] {
				return false
			}
		}
		return true
	}}
}
